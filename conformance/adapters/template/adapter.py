#!/usr/bin/env python3
"""Lets srdlab drive a Device with JSON Lines on standard input and output (spec/adapter.md)."""

import json
import sys
from dataclasses import asdict, replace
from functools import lru_cache
from ipaddress import ip_address
from random import Random
from typing import Any

from device import Device, Message, QueuePair, ReceiveWr, Refused
from host import Address, Clock, Host, Timers
from wire import Status
from work import UNLIMITED_RETRIES, SendWr

Json = dict[str, Any]

NAME = "python-template"
CAPABILITIES = ["immediate", "receives", "qps", "ahs"]
SETTABLE_TIMERS = ["deadline", "idle", "rto_max", "rnr_min", "rnr_max"]
NEVER = 2**53 - 1


@lru_cache(maxsize=4096)  # Most packets come from a few addresses.
def parse_address(text: str) -> Address:
    ip, _, port = text.rpartition(":")
    return Address(str(ip_address(ip.strip("[]"))), int(port))  # One spelling for each address.


def format_address(address: Address) -> str:
    ip, port = address
    return f"[{ip}]:{port}" if ":" in ip else f"{ip}:{port}"


class Session:
    """One device, from `configure` to `reset`. Each `op_` method is the operation of that name."""

    def __init__(self, configure: Json) -> None:
        wanted = configure["timers"]
        timers = replace(Timers(), **{name: wanted[name] for name in SETTABLE_TIMERS})
        self._timers = timers if timers.in_bounds else Timers()
        self._clock = Clock(configure["now"])
        self._device = Device(Host(parse_address(configure["address"]), configure["mtu"],
                                   self._timers, self._clock, Random(configure["seed"]),
                                   self._on_sent))
        self._qps: dict[int, QueuePair] = {}  # By the runner's handle, which is not the QP number.
        self._events: list[Json] = []

    def handle(self, request: Json) -> Json:
        operation = getattr(self, "op_" + request["op"], None)
        if operation is None:
            return {"error": f"unknown op {request['op']}"}
        self._clock.now = request["now"]
        try:
            reply: Json = operation(request) or {}
        except Refused as refusal:
            return {"error": str(refusal)}
        self._clock.run_due()
        if self._events:
            reply["events"], self._events = self._events, []
        due = self._clock.next_alarm()
        reply["next"] = NEVER if due is None else due
        return reply

    def op_configure(self, request: Json) -> Json:
        self._qps[0] = self._device.create_qp(request["qkey"], UNLIMITED_RETRIES)
        return {"number": self._qps[0].number, "timers": asdict(self._timers)}

    def op_advance(self, request: Json) -> Json:
        clock, until = self._clock, request["until"]
        clock.run_due()
        while not self._events and clock.now < until:
            due = clock.next_alarm()
            clock.now = until if due is None else min(due, until)
            clock.run_due()
        return {"now": clock.now}

    def op_packet(self, request: Json) -> None:
        source = parse_address(request["address"])
        self._device.on_datagram(source.ip, bytes.fromhex(request["data"]))

    def op_connect(self, request: Json) -> None:
        self._device.create_ah(request["peer"], parse_address(request["address"]))

    def op_disconnect(self, request: Json) -> None:
        self._device.destroy_ah(request["peer"])

    def op_create_qp(self, request: Json) -> Json:
        qp = self._device.create_qp(request["qkey"], request["rnr_retry"], request.get("number"))
        self._qps[request["qp"]] = qp
        return {"number": qp.number}

    def op_fail_qp(self, request: Json) -> None:
        self._device.fail_qp(self._qps[request["qp"]])

    def op_destroy_qp(self, request: Json) -> None:
        self._device.destroy_qp(self._qps.pop(request["qp"]))

    def op_send(self, request: Json) -> None:
        def complete(status: Status) -> None:
            self._events.append({"event": "completed", "id": request["id"], "qp": request["qp"],
                                 "status": status})

        qp = self._qps[request["qp"]]
        self._device.post_send(SendWr(
            ah=request["peer"], src_qp=qp.number, dest_qp=request["dest_qp"], qkey=request["qkey"],
            data=bytes.fromhex(request["data"]), immediate=request.get("immediate"),
            retries_left=qp.rnr_retry, complete=complete))

    def op_recv(self, request: Json) -> None:
        def complete(status: Status, message: Message | None) -> None:
            event = {"event": "received", "id": request["id"], "qp": request["qp"],
                     "status": status}
            if message:  # A member that is None counts as absent.
                event.update(address=format_address(message.address), peer=message.ah,
                             src_qp=message.src_qp, data=message.data.hex(),
                             immediate=message.immediate)
            self._events.append(event)

        self._device.post_receive(self._qps[request["qp"]], ReceiveWr(request["length"], complete))

    def _on_sent(self, address: Address, source_port: int, data: bytes) -> None:
        self._events.append({"event": "sent", "address": format_address(address),
                             "source_port": source_port, "data": data.hex()})


def main() -> None:
    session: Session | None = None
    for line in sys.stdin:
        request = json.loads(line)
        reply: Json
        if request["op"] == "hello":
            reply = {"protocol": 1, "name": NAME, "capabilities": CAPABILITIES,
                     "timers": asdict(Timers())}
        elif request["op"] == "reset":
            session, reply = None, {}
        else:
            if request["op"] == "configure":
                session = Session(request)
            reply = session.handle(request) if session else {"error": "not configured"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
