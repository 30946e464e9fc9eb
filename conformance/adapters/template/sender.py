"""Everything that a device sends to one peer: opens, feeds and ends contexts (spec/contexts.md)."""

from dataclasses import dataclass, field

from context import Context, sending_time
from host import PATHS, Address, Host
from policy import RoundTrip, back_off
from wire import Packet, Status, Type
from work import Backlog, Selector, SendWr


@dataclass
class Opening:
    nonce: int
    first_path: int
    deadline_alarm: int
    repeat_alarm: int = 0
    sent_at: list[int] = field(default_factory=list)


class Sender:
    def __init__(self, host: Host, peer: Address) -> None:
        self._host = host
        self._peer = peer
        self._backlog = Backlog(host, self._pump)
        self._opening: Opening | None = None
        self._contexts: dict[int, Context] = {}  # By token. All but the active one are retired.
        self._active: Context | None = None
        self._ever_granted = False

    def post(self, wr: SendWr) -> None:
        self._backlog.add(wr)
        self._pump()

    def flush(self, selected: Selector) -> None:
        """Complete these WRs with `flushed`, sent or not (SRD-WR-8)."""
        self._backlog.fail(selected, Status.FLUSHED)
        for context in self._contexts.values():
            context.give_up(selected, Status.FLUSHED)
        self._pump()

    def on_reply(self, packet: Packet) -> None:
        """Take a reply from this peer. No RESPONSE counts, as no READ is sent (SRD-RDMA-8)."""
        if packet.type == Type.GRANT:
            self._on_grant(packet)
        elif context := self._contexts.get(packet.token):  # SRD-CTX-5
            if packet.type == Type.ACK:
                context.on_ack(packet)
            elif packet.type == Type.RESET:
                # The backlog is spared, and goes on a new context (SRD-CTX-6, SRD-CTX-7).
                context.give_up(lambda wr: True, Status.RESET)
                if context is self._active:
                    self._active = None
        self._pump()

    def _pump(self) -> None:
        """Send whatever may be sent now. Every change of state ends here."""
        if self._active and self._active.stale:
            self._active = None
        for token, context in list(self._contexts.items()):
            context.resend()
            if context.drained and context is not self._active:
                del self._contexts[token]
        if self._active:
            while self._backlog.ready and self._active.has_room():
                self._active.send(self._backlog.take())
        elif self._backlog.empty:
            self._end_opening()
        elif self._backlog.ready and not self._opening:
            self._open(self._host.clock.after(self._host.timers.deadline,
                                              self._on_opening_deadline))

    def _on_resolved(self, wr: SendWr, status: Status) -> None:
        if status == Status.RNR:
            self._backlog.on_rnr(wr)
            return
        if status == Status.SUCCESS:
            self._backlog.on_accepted(wr.dest_qp)
        wr.complete(status)

    def _open(self, deadline_alarm: int) -> None:
        host = self._host
        self._opening = Opening(
            nonce=host.random.getrandbits(64),  # SRD-CTX-2
            first_path=host.random.randrange(PATHS),
            deadline_alarm=deadline_alarm)
        self._send_open(self._opening)

    def _send_open(self, opening: Opening) -> None:
        host, attempt = self._host, len(opening.sent_at)
        path = (opening.first_path + attempt) % PATHS  # SRD-PATH-4
        opening.sent_at.append(host.clock.now)
        timeout = back_off(RoundTrip.INITIAL_RTO, attempt, host.timers)  # SRD-CTX-3
        opening.repeat_alarm = host.clock.after(timeout, lambda: self._send_open(opening))
        packet = Packet(Type.OPEN, nonce=opening.nonce, path=path, attempt=attempt % 256)
        host.transmit(packet, self._peer, path)

    def _on_grant(self, grant: Packet) -> None:
        opening = self._opening
        if not opening or grant.nonce != opening.nonce:  # SRD-CTX-1, SRD-CTX-4
            return
        sent_at = sending_time(opening.sent_at, grant.attempt)
        context = Context(
            self._host, self._peer, grant, opening.sent_at[0] if sent_at is None else sent_at,
            self._on_resolved, self._pump)
        if context.stale or grant.token in self._contexts:
            # The GRANT is of no use: start again with a new nonce, under the same deadline.
            self._host.clock.cancel(opening.repeat_alarm)
            self._open(opening.deadline_alarm)
            return
        self._end_opening()
        self._ever_granted = True
        self._active = self._contexts[grant.token] = context

    def _on_opening_deadline(self) -> None:
        self._end_opening()  # SRD-SEQ-8
        status = Status.UNRESPONSIVE if self._ever_granted else Status.UNREACHABLE  # SRD-WR-6
        self._backlog.fail(lambda wr: True, status)

    def _end_opening(self) -> None:
        if self._opening:
            self._host.clock.cancel(self._opening.deadline_alarm)
            self._host.clock.cancel(self._opening.repeat_alarm)
            self._opening = None
