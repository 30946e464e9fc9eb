#!/usr/bin/env python3
"""srdlab's adapter protocol: one JSON request on each line of the standard input, and one reply on
each line of the standard output. The stack under test is in stack.py."""
import json
import sys
from collections import deque
from typing import Any

import stack

Json = dict[str, Any]

STATUS_SUCCESS = 0
STATUS_FAILED = 13
NS_PER_MS = 1_000_000
HELLO = {
    "protocol": 1, "profile": "service", "clock": "wall", "name": stack.NAME,
    "max_message": stack.MAX_MESSAGE, "max_peers": stack.MAX_PEERS,
    "ipv4_only": stack.IS_IPV4_ONLY, "completions": "each" if stack.HAS_COMPLETIONS else "none",
    "timers": {
        "deadline": stack.DEADLINE_MS * NS_PER_MS, "idle": stack.IDLE_MS * NS_PER_MS,
        "rto_max": stack.RTO_MAX_MS * NS_PER_MS, "latency": stack.LATENCY_MS * NS_PER_MS,
        "ack_delay": 0, "rnr_min": 0, "rnr_max": 0,
    },
}


def parse_address(text: str) -> tuple[str, int]:
    """Reads 192.0.2.1:7373 or [2001:db8::1]:7373."""
    ip, port = text.rsplit(":", 1)
    return ip.strip("[]"), int(port)


class Events:
    """Those for the next reply. Any thread may add one."""

    def __init__(self) -> None:
        self._queue: deque[Json] = deque()

    def received(self, data: bytes) -> None:
        self._queue.append(
            {"event": "received", "qp": 0, "status": STATUS_SUCCESS, "data": data.hex()})

    def completed(self, id: int, has_arrived: bool) -> None:
        status = STATUS_SUCCESS if has_arrived else STATUS_FAILED
        self._queue.append({"event": "completed", "qp": 0, "id": id, "status": status})

    def print_with(self, reply: Json) -> None:
        events = [self._queue.popleft() for _ in range(len(self._queue))]
        print(json.dumps({**reply, "events": events}), flush=True)


class Adapter:
    def __init__(self) -> None:
        self.events = Events()
        self.stack: stack.Stack | None = None
        self.peers: dict[int, tuple[str, int]] = {}

    def carry_out(self, request: Json) -> Json:
        match request["op"], self.stack:
            case "hello", _:
                return HELLO
            case "configure", None:
                self.stack = stack.Stack(parse_address(request["address"]), request["mtu"],
                                         self.events.received, self.events.completed)
                return {"number": 0}
            case "connect", _:
                self.peers[request["peer"]] = parse_address(request["address"])
                return {}
            case "send", stack.Stack() as running:
                data = bytes.fromhex(request["data"])
                return {"again": not running.send(self.peers[request["peer"]], request["id"], data)}
            case "advance", _:
                return {"now": request["now"]}
            case "reset", _:
                if self.stack:
                    self.stack.close()
                self.stack = None
                self.peers.clear()
                return {}
        return {"error": "unexpected op"}


def main() -> None:
    adapter = Adapter()
    for line in sys.stdin:
        try:
            reply = adapter.carry_out(json.loads(line))
        except OSError as error:
            reply = {"error": str(error)}
        adapter.events.print_with(reply)


if __name__ == "__main__":
    main()
