// Runs the example protocol on Node's event loop.
'use strict';

const dgram = require('node:dgram');
const { once } = require('node:events');
const net = require('node:net');
const { PATHS, Protocol } = require('./protocol.js');

const NS_PER_US = 1000n;
const US_PER_MS = 1000;

class Stack {
  #address;
  #protocol;
  #sockets = []; // only the first, which has the service port, receives
  #openedAt = process.hrtime.bigint();
  #timer = null;
  #wakeAt = Infinity;

  constructor(address, mtu, received, completed) {
    const transmit = (path, to, datagram) => this.#sockets[path].send(datagram, to.port, to.ip);
    this.#address = address;
    this.#protocol = new Protocol({ transmit, received, completed }, address.port, mtu);
  }

  async open() {
    const { ip, port } = this.#address;
    for (let path = 0; path < PATHS; path++) {
      const socket = dgram.createSocket(net.isIPv6(ip) ? 'udp6' : 'udp4');
      this.#sockets.push(socket);
      socket.bind(path ? 0 : port, ip);
      await once(socket, 'listening');
      socket.on('error', () => {}); // an error of a UDP socket passes
    }
    this.#sockets[0].on('message', (datagram, source) => {
      this.#protocol.onDatagram(source.address, datagram, this.#now());
      this.#hastenTimer();
    });
  }

  // Returns false if the stack has no room for the message now.
  send(peer, id, data) {
    const hasRoom = this.#protocol.send(peer, id, data, this.#now());
    this.#hastenTimer();
    return hasRoom;
  }

  async close() {
    clearTimeout(this.#timer);
    await Promise.all(this.#sockets.map((socket) => once(socket.close(), 'close')));
  }

  #now() {
    return Number((process.hrtime.bigint() - this.#openedAt) / NS_PER_US);
  }

  #hastenTimer() {
    const deadline = this.#protocol.deadline();
    if (deadline >= this.#wakeAt) {
      return;
    }
    clearTimeout(this.#timer);
    this.#wakeAt = deadline;
    const timeout = Math.max(Math.ceil((deadline - this.#now()) / US_PER_MS), 0);
    this.#timer = setTimeout(() => this.#onTimer(), timeout);
  }

  #onTimer() {
    this.#wakeAt = Infinity;
    this.#protocol.onTimer(this.#now());
    this.#hastenTimer();
  }
}

module.exports = { Stack };
