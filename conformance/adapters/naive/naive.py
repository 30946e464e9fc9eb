"""A reliable transport over UDP, as one might write it in an afternoon. Every numbered remark is a
mistake that the service profile finds; docs/your-stack.md names the tests."""
import socket
import struct
import time
from dataclasses import dataclass

DATA, ACK = 0, 1
HEADER = struct.Struct("!BH")  # 1: no checksum. 2: 16 bits of sequence. 3: no session's name.
WINDOW = 256  # 4: whatever the network can take
TIMEOUT = 0.02  # 5: it never grows
TRIES = 100


@dataclass
class Unanswered:
    packet: bytes
    sent_at: float = 0.0
    tries: int = 0


class Transport:
    def __init__(self, address: tuple[str, int]) -> None:
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)  # 6: one port, so one route
        self.socket.bind(address)
        self.socket.setblocking(False)
        self.peer = ("", 0)
        self.unanswered: dict[int, Unanswered] = {}
        self.early: dict[int, bytes] = {}
        self.next_to_send = self.next_to_deliver = 0

    def send(self, message: bytes) -> bool:
        """False if the window is full."""
        if (self.next_to_send - WINDOW) % 65536 in self.unanswered:
            return False
        self.unanswered[self.next_to_send] = Unanswered(
            HEADER.pack(DATA, self.next_to_send) + message)
        self._transmit(self.unanswered[self.next_to_send])
        self.next_to_send = (self.next_to_send + 1) % 65536
        return True

    def work(self) -> list[bytes]:
        """Call it often. Returns the messages that have come."""
        try:
            while True:
                self._take(*self.socket.recvfrom(65535))
        except BlockingIOError:
            pass
        for number, waiting in list(self.unanswered.items()):
            if waiting.tries == TRIES:
                del self.unanswered[number]  # 7: and nobody is told
            elif time.monotonic() >= waiting.sent_at + TIMEOUT:
                self._transmit(waiting)
        messages = []
        while self.next_to_deliver in self.early:  # 8: each waits for those before it
            messages.append(self.early.pop(self.next_to_deliver))
            self.next_to_deliver = (self.next_to_deliver + 1) % 65536
        return messages

    def _transmit(self, waiting: Unanswered) -> None:
        self.socket.sendto(waiting.packet, self.peer)
        waiting.sent_at = time.monotonic()
        waiting.tries += 1

    def _take(self, packet: bytes, source: tuple[str, int]) -> None:
        kind, number = HEADER.unpack_from(packet)
        if kind == ACK:
            self.unanswered.pop(number, None)
            return
        self.socket.sendto(HEADER.pack(ACK, number), source)
        if (number - self.next_to_deliver) % 65536 < WINDOW:
            self.early.setdefault(number, packet[HEADER.size:])
