"""The sender's side of one context: PSNs, retransmission and verdicts (spec/reliability.md)."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from host import MS, PATHS, US, Address, Host
from policy import CongestionWindow, Paths, RoundTrip, back_off
from wire import IMMEDIATE, SEND_OVERHEAD, VERDICTS, Packet, Range, Status, Type
from work import Selector, SendWr


@dataclass
class SentPacket:
    """A packet whose PSN is not yet resolved."""

    psn: int
    wr: SendWr
    sent_at: list[int] = field(default_factory=list)  # One entry for each transmission.
    path: int = -1  # The path of the latest transmission.
    rto_alarm: int = 0
    deadline_alarm: int = 0


class Context:
    """Tells `on_resolved` how each WR ended, and calls `on_alarm` when it wants a `resend`."""

    PROBES_PER_RTO_MAX = 8  # SRD-CC-2 allows 16.

    def __init__(self, host: Host, peer: Address, grant: Packet, open_sent_at: int,
                 on_resolved: Callable[[SendWr, Status], None],
                 on_alarm: Callable[[], None]) -> None:
        self._host = host
        self._clock = host.clock
        self._peer = peer
        self._grant = grant
        self._on_resolved = on_resolved
        self._on_alarm = on_alarm

        self._floor = self._next_psn = grant.psn
        self._in_flight: dict[int, SentPacket] = {}
        self._lost: deque[SentPacket] = deque()
        self._last_answered = open_sent_at
        self._last_sent = open_sent_at
        self._silent_since: int | None = None
        self._probe_alarm = 0

        self._paths = Paths(host.random.randrange(PATHS))
        self._round_trip = RoundTrip(host.clock.now - open_sent_at, grant.ack_delay_us * US)
        self._congestion = CongestionWindow()

    @property
    def drained(self) -> bool:
        return not self._in_flight

    @property
    def stale(self) -> bool:
        """Whether it is too late to assign a PSN (SRD-CTX-8)."""
        return self._clock.now - self._last_answered >= self._grant.idle_ms * MS // 2

    def has_room(self) -> bool:
        return (self._next_psn < self._floor + self._grant.window  # SRD-SEQ-5
                and len(self._in_flight) < self._congestion.cwnd
                and self._may_transmit())

    def send(self, wr: SendWr) -> None:
        if len(wr.data) + SEND_OVERHEAD > self._grant.max_packet:  # SRD-WR-9
            self._on_resolved(wr, Status.TOO_LONG)
            return
        sent = self._in_flight[self._next_psn] = SentPacket(self._next_psn, wr)  # SRD-SEQ-1
        self._next_psn += 1
        sent.deadline_alarm = self._clock.after(self._host.timers.deadline,
                                                lambda: self._on_deadline(sent))
        self._transmit(sent)

    def resend(self) -> None:
        """Retransmit what was lost. It has its place in the congestion window already."""
        while self._lost and self._may_transmit():
            sent = self._lost.popleft()
            if sent.psn in self._in_flight:  # SRD-SEQ-6
                self._transmit(sent)

    def give_up(self, selected: Selector, status: Status) -> None:
        for sent in [each for each in self._in_flight.values() if selected(each.wr)]:
            self._resolve(sent, status)

    def on_ack(self, ack: Packet) -> None:
        spans = [Range(ack.psn, ack.psn, ack.verdict)]
        spans += [Range(ack.floor + r.first, ack.floor + r.last, r.verdict) for r in ack.ranges]
        named = (ack.psn, ack.floor, spans[-1].last)
        if min(named) < self._grant.psn or max(named) >= self._next_psn:  # SRD-SEQ-9
            return
        self._silent_since = None
        self._measure(ack)
        for first, last, verdict in spans:  # SRD-SEQ-10
            status = Status(verdict) if verdict in VERDICTS else Status.BAD_RESPONSE  # SRD-EXT-5
            for psn in range(max(first, self._floor), last + 1):
                if sent := self._in_flight.get(psn):
                    # A range does not say which transmission arrived, so assume the oldest.
                    self._last_answered = max(self._last_answered, sent.sent_at[0])
                    self._congestion.on_verdict()
                    self._resolve(sent, status)

    def _measure(self, ack: Packet) -> None:
        sent = self._in_flight.get(ack.psn)
        if sent and (sent_at := sending_time(sent.sent_at, ack.attempt)) is not None:
            self._round_trip.add(max(self._clock.now - sent_at - ack.hold_ns, 0))
            if sent_at == sent.sent_at[-1]:
                self._paths.on_answer(sent.path)

    def _may_transmit(self) -> bool:
        """Space out packets to a silent peer (SRD-CC-2). A refusal sets an alarm for the next."""
        now, rto_max = self._clock.now, self._host.timers.rto_max
        if self._silent_since is None or now - self._silent_since < 2 * rto_max:
            return True
        wait = self._last_sent + rto_max // self.PROBES_PER_RTO_MAX - now
        if wait > 0:
            self._clock.cancel(self._probe_alarm)
            self._probe_alarm = self._clock.after(wait, self._on_alarm)
        return wait <= 0

    def _transmit(self, sent: SentPacket) -> None:
        wr, attempt = sent.wr, len(sent.sent_at)
        sent.path = self._paths.pick(avoid=sent.path)
        sent.sent_at.append(self._clock.now)
        timeout = back_off(self._round_trip.rto, attempt, self._host.timers)
        if attempt:
            # Retries at a steady beat can find the same queue full every time (SRD-CC-7).
            timeout -= self._host.random.randrange(timeout // 4)
        sent.rto_alarm = self._clock.after(timeout, lambda: self._on_timeout(sent))
        self._last_sent = self._clock.now
        if self._silent_since is None:
            self._silent_since = self._clock.now
        packet = Packet(Type.SEND, token=self._grant.token, psn=sent.psn, path=sent.path,
                        attempt=attempt % 256, lag=sent.psn - self._floor,  # SRD-SEQ-4
                        dest_qp=wr.dest_qp, src_qp=wr.src_qp, qkey=wr.qkey, body=wr.data)
        if wr.immediate is not None:
            packet.flags, packet.immediate = IMMEDIATE, wr.immediate
        self._host.transmit(packet, self._peer, sent.path)

    def _on_timeout(self, sent: SentPacket) -> None:
        # Only time says that a packet is lost: under spraying, gaps are normal (SRD-SEQ-11).
        self._paths.on_loss(sent.path)
        self._congestion.on_loss(sent.sent_at[-1], self._clock.now)
        self._lost.append(sent)
        self._on_alarm()

    def _on_deadline(self, sent: SentPacket) -> None:
        self._resolve(sent, Status.UNRESPONSIVE)  # SRD-SEQ-8
        self._on_alarm()

    def _resolve(self, sent: SentPacket, status: Status) -> None:
        self._clock.cancel(sent.rto_alarm)
        self._clock.cancel(sent.deadline_alarm)
        del self._in_flight[sent.psn]
        while self._floor < self._next_psn and self._floor not in self._in_flight:  # SRD-SEQ-3
            self._floor += 1
        self._on_resolved(sent.wr, status)


def sending_time(sent_at: list[int], attempt: int) -> int | None:
    """When the transmission with this `attempt` left. After 256, the latest that fits."""
    times = sent_at[attempt::256]
    return times[-1] if times else None
