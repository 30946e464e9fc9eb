"""Exchanges of correct RoCE devices in which it is hard to tell which packets belong together.

Each comes with the number of requests, responses and accepted bytes of each of its connections."""
import dataclasses

from roce_endpoints import ACK, POSITIVE, READ, REQUESTER, RESPONDER, Packet, reth, split

SEND_ONLY, READ_RESPONSE_MIDDLE = 4, 14
SECOND = 10**6


def aeth(msn):
    return bytes([POSITIVE]) + msn.to_bytes(3, "big")


def send(time, psn, qp=1017):
    return time, REQUESTER, Packet(SEND_ONLY, psn, b"", bytes([psn % 256]) * 64, qp=qp)


def ack(time, psn, msn):
    return time, RESPONDER, Packet(ACK, psn, aeth(msn), qp=2017)


def reads(count, size):
    """All are asked for at once, but only the first two responses of each are captured."""
    packets = size // 1024
    seen = [(i, REQUESTER, Packet(READ, 9 + i * packets, reth(0, size), qp=1017))
            for i in range(count)]
    for i in range(count):
        for opcode, psn, part in list(split("response", 9 + i * packets, bytes(3072), 1024))[:2]:
            header = aeth(i + 1) * (opcode != READ_RESPONSE_MIDDLE)
            seen.append((len(seen), RESPONDER, Packet(opcode, psn, header, part, qp=2017)))
    return seen


def with_another_responder(seen, start):
    return [(time + start, end, dataclasses.replace(packet, qp=packet.qp + (end == REQUESTER)))
            for time, end, packet in seen]


SHORT = [send(0, 1), ack(5, 1, 1), send(10, 2), ack(15, 2, 2)]
HISTORIES = {
    "a dead peer": ([send(4 * SECOND * i, 500) for i in range(8)], [(8, 0, 0)]),
    "a lost ACK": (SHORT + [send(4 * SECOND, 2), ack(4 * SECOND + 5, 2, 2)], [(3, 3, 128)]),
    "the same program again": (SHORT + [(time + 4 * SECOND, *rest) for time, *rest in SHORT],
                               [(2, 2, 128)] * 2),
    "the requester's QP again": (SHORT + with_another_responder(SHORT, 60 * SECOND),
                                 [(2, 2, 128)] * 2),
    "an overtaken start": ([send(0, 9), send(1, 5), ack(2, 5, 1), send(3, 6), send(4, 7),
                            send(5, 8), ack(6, 9, 5)], [(5, 2, 320)]),
    "one late ACK": ([send(i, 1 + i) for i in range(3000)] + [ack(3000, 3000, 3000)],
                     [(3000, 1, 3000 * 64)]),
    "long READs": (reads(16, 8 << 20), [(16, 32, 32 * 1024)]),
}
