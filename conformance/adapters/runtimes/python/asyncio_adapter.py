#!/usr/bin/env python3
"""The adapter and the example protocol on asyncio, with one thread."""
import asyncio
import json
import sys
from typing import Any

from adapter import HELLO, Events, Json, parse_address
from protocol import NEVER, PATHS, Address, Host, Protocol

MAX_LINE = 64 << 20
US_PER_S = 1_000_000


class Stack(asyncio.DatagramProtocol):
    """Socket errors go to `error_received`, which ignores them."""

    def __init__(self, port: int, mtu: int, events: Events) -> None:
        self._loop = asyncio.get_running_loop()
        self._opened_at = self._loop.time()
        host = Host(self._transmit, events.received, events.completed)
        self._protocol = Protocol(host, port, mtu)
        self._transports: list[asyncio.DatagramTransport] = []
        self._timer: asyncio.TimerHandle | None = None
        self._wake_at = NEVER

    async def open(self, ip: str, port: int) -> None:
        for path in range(PATHS):
            transport, _ = await self._loop.create_datagram_endpoint(
                lambda: self, local_addr=(ip, 0 if path else port))
            self._transports.append(transport)

    def send(self, peer: Address, id: int, data: bytes) -> bool:
        has_room = self._protocol.send(peer, id, data, self._now())
        self._hasten_timer()
        return has_room

    async def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        for transport in self._transports:
            transport.abort()
        await asyncio.sleep(0)  # the loop closes the sockets in its next turn

    def datagram_received(self, data: bytes, addr: tuple[Any, ...]) -> None:
        if len(self._transports) == PATHS:  # a reply may leave from any of them
            self._protocol.on_datagram(addr[0], data, self._now())
            self._hasten_timer()

    def _now(self) -> int:
        return round((self._loop.time() - self._opened_at) * US_PER_S)

    def _transmit(self, path: int, to: Address, datagram: bytes) -> None:
        self._transports[path].sendto(datagram, to)

    def _hasten_timer(self) -> None:
        deadline = self._protocol.deadline()
        if deadline >= self._wake_at:
            return
        if self._timer:
            self._timer.cancel()
        self._wake_at = deadline
        self._timer = self._loop.call_at(self._opened_at + deadline / US_PER_S, self._on_timer)

    def _on_timer(self) -> None:
        self._wake_at = NEVER
        self._protocol.on_timer(self._now())
        self._hasten_timer()


class Adapter:
    def __init__(self) -> None:
        self.events = Events()
        self.stack: Stack | None = None
        self.peers: dict[int, Address] = {}

    async def carry_out(self, request: Json) -> Json:
        match request["op"], self.stack:
            case "hello", _:
                return {**HELLO, "name": "example in Python, on asyncio"}
            case "configure", None:
                ip, port = parse_address(request["address"])
                self.stack = Stack(port, request["mtu"], self.events)
                await self.stack.open(ip, port)
                return {"number": 0}
            case "connect", _:
                self.peers[request["peer"]] = parse_address(request["address"])
                return {}
            case "send", Stack() as running:
                data = bytes.fromhex(request["data"])
                return {"again": not running.send(self.peers[request["peer"]], request["id"], data)}
            case "advance", _:
                return {"now": request["now"]}
            case "reset", _:
                if self.stack:
                    await self.stack.close()
                self.stack = None
                self.peers.clear()
                return {}
        return {"error": "unexpected op"}


async def main() -> None:
    adapter = Adapter()
    requests = asyncio.StreamReader(MAX_LINE)
    await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(requests), sys.stdin)
    async for line in requests:
        try:
            reply = await adapter.carry_out(json.loads(line))
        except OSError as error:
            reply = {"error": str(error)}
        adapter.events.print_with(reply)


if __name__ == "__main__":
    asyncio.run(main())
