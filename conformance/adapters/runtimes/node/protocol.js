// The example protocol: reliable, unordered messages over UDP. It has no sockets and no clock.
// Times are in microseconds.
'use strict';

const crypto = require('node:crypto');

const PATHS = 16; // source ports, which the network hashes to routes
const MAX_MESSAGE = 1 << 20;
const IP_AND_UDP = 48;
const WINDOW = 1024; // messages, from the oldest that is unresolved
const MIN_CWND = 8; // packets
const MAX_CWND = 128;
const MAX_BACKOFF = 5;
const MILLISECOND = 1000;
const DEADLINE = 2000 * MILLISECOND;
const MAX_RTO = 100 * MILLISECOND;
const RTO_MARGIN = 5 * MILLISECOND;
const PATH_REST = 200 * MILLISECOND; // how long a path is avoided after a loss
const SESSION_LIFETIME = 60_000 * MILLISECOND; // how long a receiver keeps an unused session

// A reply repeats the header of the DATA that it answers.
const DATA = 0;
const ACK = 1;
const GRANT = 2; // the DATA was refused, and has to come with this token

// On the wire a packet is a CRC-32 of the rest, fields at these offsets, and the payload.
const AT = {
  kind: 4,
  path: 5, // which of the sender's sockets the DATA left from
  port: 6, // where the sender takes replies
  session: 8, // the sender's random number
  token: 16, // the receiver's random number, or 0
  sentAt: 24,
  message: 32,
  index: 40, // of this fragment
  count: 42, // of the message's fragments
  payload: 44,
};

const CRC_POLYNOMIAL = 0xedb88320;
const CRC_TABLE = Int32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) {
    crc = (crc >>> 1) ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
  }
  return crc;
});

function crcOf(datagram) {
  let crc = ~0;
  for (let i = AT.kind; i < datagram.length; i++) {
    crc = (crc >>> 8) ^ CRC_TABLE[(crc ^ datagram[i]) & 0xff];
  }
  return ~crc;
}

function encode(packet) {
  const datagram = Buffer.allocUnsafe(AT.payload + packet.payload.length);
  datagram.writeUInt8(packet.kind, AT.kind);
  datagram.writeUInt8(packet.path, AT.path);
  datagram.writeUInt16BE(packet.port, AT.port);
  datagram.writeBigUInt64BE(packet.session, AT.session);
  datagram.writeBigUInt64BE(packet.token, AT.token);
  datagram.writeBigUInt64BE(BigInt(packet.sentAt), AT.sentAt);
  datagram.writeBigUInt64BE(BigInt(packet.message), AT.message);
  datagram.writeUInt16BE(packet.index, AT.index);
  datagram.writeUInt16BE(packet.count, AT.count);
  datagram.set(packet.payload, AT.payload);
  datagram.writeInt32BE(crcOf(datagram));
  return datagram;
}

function decode(datagram) {
  if (datagram.length < AT.payload || datagram.readInt32BE() !== crcOf(datagram)) {
    return null;
  }
  return {
    kind: datagram.readUInt8(AT.kind),
    path: datagram.readUInt8(AT.path),
    port: datagram.readUInt16BE(AT.port),
    session: datagram.readBigUInt64BE(AT.session),
    token: datagram.readBigUInt64BE(AT.token),
    sentAt: Number(datagram.readBigUInt64BE(AT.sentAt)),
    message: Number(datagram.readBigUInt64BE(AT.message)),
    index: datagram.readUInt16BE(AT.index),
    count: datagram.readUInt16BE(AT.count),
    payload: datagram.subarray(AT.payload),
  };
}

function randomNumber() {
  return crypto.randomBytes(BigUint64Array.BYTES_PER_ELEMENT).readBigUInt64BE();
}

// A queue of packets is a Set, which keeps the order of insertion.
function first(queue) {
  return queue.values().next().value;
}

// A packet's queue is null once it is resolved.
function moveTo(queue, packet) {
  packet.queue?.delete(packet);
  packet.queue = queue;
  queue?.add(packet);
}

class Sender {
  session = randomNumber();
  token = 0n;
  grantedAt = 0;
  progressAt = 0; // of the oldest message
  oldest = 0;
  next = 0;
  messages = new Map();
  unsent = new Set();
  inFlight = new Set();
  lost = new Set();
  srtt = 0; // 0 before the first sample
  rttvar = 0;
  backoff = 0;
  cwnd = MIN_CWND;
  ssthresh = MAX_CWND;
  recoveryAt = 0;
  path = 0;
  avoidUntil = new Array(PATHS).fill(0);

  constructor(host, peer) {
    this.host = host;
    this.peer = peer;
  }

  send(port, id, data, step, now) {
    if (this.next - this.oldest === WINDOW) {
      return false;
    }
    // The receiver may soon forget the session, so ask for its token again.
    if (this.messages.size === 0 && now - this.progressAt > SESSION_LIFETIME / 2) {
      this.token = 0n;
    }
    const count = Math.max(Math.ceil(data.length / step), 1);
    const packets = Array.from({ length: count }, (_, index) => ({
      kind: DATA, port, session: this.session, message: this.next, index, count,
      payload: data.subarray(index * step, (index + 1) * step),
    }));
    packets.forEach((packet) => moveTo(this.unsent, packet));
    this.messages.set(this.next++, { id, postedAt: now, packets, unacknowledged: count });
    this.#fillCwnd(now);
    return true;
  }

  onReply(reply, now) {
    if (reply.kind === ACK) {
      this.#onAck(reply, now);
    } else if (reply.kind === GRANT) {
      this.#onGrant(reply, now);
    }
    this.#fillCwnd(now);
  }

  deadline() {
    return Math.min(this.#giveUpTime(), this.#lossTime());
  }

  onTimer(now) {
    while (this.#giveUpTime() <= now) {
      this.#complete(this.oldest, false);
    }
    while (this.#lossTime() <= now) {
      this.#onLoss(first(this.inFlight), now);
    }
    this.#fillCwnd(now);
  }

  #nextPath(now) {
    // If all are to be avoided, this ends on the one after the last that was used.
    for (let i = 0; i <= PATHS; i++) {
      this.path = (this.path + 1) % PATHS;
      if (this.avoidUntil[this.path] <= now) {
        break;
      }
    }
    return this.path;
  }

  #fillCwnd(now) {
    while (this.inFlight.size < Math.floor(this.cwnd) && this.lost.size + this.unsent.size > 0) {
      const packet = first(this.lost) ?? first(this.unsent);
      packet.path = this.#nextPath(now);
      packet.token = this.token;
      packet.sentAt = now;
      moveTo(this.inFlight, packet);
      this.host.transmit(packet.path, this.peer, encode(packet));
    }
  }

  #complete(number, hasArrived) {
    const message = this.messages.get(number);
    message.packets.forEach((packet) => moveTo(null, packet));
    this.messages.delete(number);
    this.host.completed(message.id, hasArrived);
    while (this.oldest < this.next && !this.messages.has(this.oldest)) {
      this.oldest++;
    }
  }

  // The estimator is that of RFC 6298.
  #measure(reply, now) {
    const rtt = Math.max(now - reply.sentAt, 1);
    if (this.srtt === 0) {
      this.srtt = rtt;
      this.rttvar = rtt / 2;
    }
    this.rttvar = (3 * this.rttvar + Math.abs(this.srtt - rtt)) / 4;
    this.srtt = (7 * this.srtt + rtt) / 8;
    this.backoff = 0;
    this.avoidUntil[reply.path % PATHS] = 0;
  }

  #onGrant(grant, now) {
    if (grant.token === this.token || grant.sentAt < this.grantedAt) {
      return;
    }
    // A second token means that the receiver has forgotten what it delivered.
    while (this.token && this.messages.size > 0) {
      this.#complete(this.oldest, false);
    }
    this.inFlight.forEach((packet) => moveTo(this.lost, packet));
    this.token = grant.token;
    this.grantedAt = now;
    this.progressAt = now;
    this.#measure(grant, now);
  }

  #onAck(ack, now) {
    const message = this.messages.get(ack.message);
    const packet = message?.packets[ack.index];
    if (!packet?.queue) {
      return;
    }
    this.#measure(ack, now);
    this.cwnd += this.cwnd < this.ssthresh ? 1 : 1 / this.cwnd;
    this.cwnd = Math.min(this.cwnd, MAX_CWND);
    if (ack.message === this.oldest) {
      this.progressAt = now;
    }
    moveTo(null, packet);
    if (--message.unacknowledged === 0) {
      this.#complete(ack.message, true);
    }
  }

  // The window halves once in a round trip, and collapses if no reply came since the last time.
  #onLoss(packet, now) {
    moveTo(this.lost, packet);
    this.avoidUntil[packet.path] = now + PATH_REST;
    if (packet.sentAt < this.recoveryAt) {
      return;
    }
    this.recoveryAt = now;
    this.ssthresh = Math.max(this.cwnd / 2, MIN_CWND);
    this.cwnd = this.backoff > 0 ? MIN_CWND : this.ssthresh;
    this.backoff = Math.min(this.backoff + 1, MAX_BACKOFF);
  }

  #lossTime() {
    if (this.inFlight.size === 0) {
      return Infinity;
    }
    const rto = this.srtt > 0 ? Math.ceil(this.srtt + 4 * this.rttvar) + RTO_MARGIN : MAX_RTO;
    return first(this.inFlight).sentAt + Math.max(rto, Math.min(rto * 2 ** this.backoff, MAX_RTO));
  }

  // The time that a message spends behind others that make progress does not count.
  #giveUpTime() {
    const oldest = this.messages.get(this.oldest);
    return oldest ? Math.max(oldest.postedAt, this.progressAt) + DEADLINE : Infinity;
  }
}

class Receiver {
  token = randomNumber() | 1n;
  usedAt = 0;
  // The latest message in each slot of the window. It stays after delivery, to detect duplicates.
  slots = new Array(WINDOW);

  // Returns the message that this packet completes, or null.
  reassemble({ message, index, count, payload }) {
    let slot = this.slots[message % WINDOW];
    if (!slot || slot.message < message) {
      slot = { message, missing: count, pieces: new Array(count).fill(null) };
      this.slots[message % WINDOW] = slot;
    }
    if (slot.message !== message || slot.pieces[index] !== null) {
      return null;
    }
    slot.pieces[index] = payload;
    return --slot.missing === 0 ? Buffer.concat(slot.pieces.splice(0)) : null;
  }
}

class Protocol {
  #replyPath = 0;
  #senders = [];
  #receivers = new Map();

  // The host has transmit(path, to, datagram), received(data) and completed(id, hasArrived).
  constructor(host, port, mtu) {
    this.host = host;
    this.port = port;
    this.fragmentSize = mtu - IP_AND_UDP - AT.payload;
  }

  // Returns false if the window to that peer is full.
  send(to, id, data, now) {
    let sender = this.#senders.find(({ peer }) => peer.ip === to.ip && peer.port === to.port);
    if (!sender) {
      sender = new Sender(this.host, to);
      this.#senders.push(sender);
    }
    return sender.send(this.port, id, data, this.fragmentSize, now);
  }

  onDatagram(ip, datagram, now) {
    const packet = decode(datagram);
    if (packet?.kind === DATA) {
      this.#onData(ip, packet, now);
    } else if (packet) {
      this.#senders.find(({ session }) => session === packet.session)?.onReply(packet, now);
    }
  }

  // Returns when onTimer is next due, or Infinity.
  deadline() {
    return Math.min(...this.#senders.map((sender) => sender.deadline()));
  }

  onTimer(now) {
    this.#senders.forEach((sender) => sender.onTimer(now));
  }

  // The token keeps out packets that were meant for an earlier life of this receiver.
  #onData(ip, packet, now) {
    if (!this.#receivers.has(packet.session)) {
      const isAlive = ([, receiver]) => now - receiver.usedAt <= SESSION_LIFETIME;
      this.#receivers = new Map([...this.#receivers].filter(isAlive));
      this.#receivers.set(packet.session, new Receiver());
    }
    const receiver = this.#receivers.get(packet.session);
    receiver.usedAt = now;
    const kind = packet.token === receiver.token ? ACK : GRANT;
    const message = kind === ACK && receiver.reassemble(packet);
    if (message) {
      this.host.received(message);
    }
    const reply = { ...packet, kind, token: receiver.token, payload: [] };
    this.host.transmit(this.#replyPath, { ip, port: packet.port }, encode(reply));
    this.#replyPath = (this.#replyPath + 1) % PATHS;
  }
}

module.exports = { DEADLINE, MAX_MESSAGE, MAX_RTO, PATHS, Protocol };
