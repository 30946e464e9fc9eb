#!/usr/bin/env python3
"""Puts naive.py behind the adapter protocol. Copy it, and replace the calls on `stack`."""
import json
import select
import sys
from typing import Any

from naive import Transport

MS = 1_000_000
HELLO = {
    "protocol": 1, "name": "naive", "profile": "service", "clock": "wall", "completions": "none",
    "max_message": 1400, "max_peers": 1, "ipv4_only": True,
    "timers": {"deadline": 1900 * MS, "idle": 4000 * MS, "rto_max": 20 * MS, "latency": 5 * MS,
               "ack_delay": 0, "rnr_min": 0, "rnr_max": 0},
}


def address(text: str) -> tuple[str, int]:
    ip, port = text.rsplit(":", 1)
    return ip, int(port)


def main() -> None:
    stack: Transport | None = None
    events: list[dict[str, Any]] = []
    while True:
        # The stack works until a request comes.
        ready, _, _ = select.select([sys.stdin, *([stack.socket] if stack else [])], [], [], 0.005)
        for message in stack.work() if stack else []:
            events.append({"event": "received", "qp": 0, "status": 0, "data": message.hex()})
        if sys.stdin not in ready:
            continue
        if not (line := sys.stdin.readline()):
            return
        request = json.loads(line)
        reply: dict[str, Any] = {"now": request.get("now")}
        if request["op"] == "hello":
            reply = HELLO
        elif request["op"] == "configure":
            stack = Transport(address(request["address"]))
            reply["number"] = 0
        elif request["op"] == "reset" and stack:
            stack.socket.close()
            stack, events = None, []
        elif request["op"] == "connect" and stack:
            stack.peer = address(request["address"])
        elif request["op"] == "send" and stack:
            reply["again"] = not stack.send(bytes.fromhex(request["data"]))
        print(json.dumps({**reply, "events": events}), flush=True)
        events = []


if __name__ == "__main__":
    main()
