// srdlab's adapter protocol: one JSON request on each line of the standard input, and one reply on
// each line of the standard output.
'use strict';

const readline = require('node:readline');
const { DEADLINE, MAX_MESSAGE, MAX_RTO } = require('./protocol.js');
const { Stack } = require('./stack.js');

const STATUS_SUCCESS = 0;
const STATUS_FAILED = 13;
const NS_PER_US = 1000;
const LATENCY = 5000;
const HELLO = {
  protocol: 1, profile: 'service', clock: 'wall', name: 'example in Node.js',
  max_message: MAX_MESSAGE,
  timers: {
    deadline: DEADLINE * NS_PER_US, idle: 2 * DEADLINE * NS_PER_US, rto_max: MAX_RTO * NS_PER_US,
    latency: LATENCY * NS_PER_US, ack_delay: 0, rnr_min: 0, rnr_max: 0,
  },
};

const events = [];
const peers = new Map();
let stack = null;

// Reads 192.0.2.1:7373 or [2001:db8::1]:7373.
function parseAddress(text) {
  const [, ip, port] = text.match(/^\[?(.*?)\]?:(\d+)$/);
  return { ip, port: Number(port) };
}

function received(data) {
  events.push({ event: 'received', qp: 0, status: STATUS_SUCCESS, data: data.toString('hex') });
}

function completed(id, hasArrived) {
  const status = hasArrived ? STATUS_SUCCESS : STATUS_FAILED;
  events.push({ event: 'completed', qp: 0, id, status });
}

async function reset() {
  await stack?.close();
  stack = null;
  peers.clear();
}

async function carryOut(request) {
  switch (request.op) {
    case 'hello':
      return HELLO;
    case 'configure':
      stack = new Stack(parseAddress(request.address), request.mtu, received, completed);
      await stack.open();
      return { number: 0 };
    case 'connect':
      peers.set(request.peer, parseAddress(request.address));
      return {};
    case 'send': {
      const data = Buffer.from(request.data, 'hex');
      return { again: !stack.send(peers.get(request.peer), request.id, data) };
    }
    case 'advance':
      return { now: request.now };
    case 'reset':
      await reset();
      return {};
    default:
      return { error: 'unexpected op' };
  }
}

async function main() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const reply = await carryOut(JSON.parse(line)).catch((error) => ({ error: error.message }));
    process.stdout.write(`${JSON.stringify({ ...reply, events: events.splice(0) })}\n`);
  }
  await reset();
}

main();
