"""What the specification leaves to each sender: paths, timeouts and congestion (spec/paths.md)."""

from host import MS, PATHS, US, Timers


class Paths:
    """Round robin over the source ports, in which one that loses packets misses turns."""

    # Enough to starve a dead path (SRD-PATH-6), few enough to notice it heal (SRD-PATH-7).
    MAX_PENALTY = 16

    def __init__(self, start: int) -> None:
        self._last = start
        self._penalty = [0] * PATHS
        self._turns_to_miss = [0] * PATHS

    def pick(self, avoid: int | None = None) -> int:
        """Neither the last path (SRD-PATH-1) nor the one to avoid (SRD-PATH-4)."""
        path = self._last
        while True:
            path = (path + 1) % PATHS
            if self._turns_to_miss[path]:
                self._turns_to_miss[path] -= 1
            elif path not in (self._last, avoid):
                self._last = path
                return path

    def on_answer(self, path: int) -> None:
        self._penalty[path] = self._turns_to_miss[path] = 0

    def on_loss(self, path: int) -> None:
        self._penalty[path] = min(2 * self._penalty[path] + 1, self.MAX_PENALTY)
        self._turns_to_miss[path] = self._penalty[path]


class RoundTrip:
    """A smoothed round trip, and the retransmission timeout that follows from it."""

    INITIAL_RTO = 10 * MS
    MIN_MARGIN = 100 * US

    def __init__(self, first_sample: int, ack_delay: int) -> None:
        self._smoothed = first_sample
        self._variation = first_sample // 2
        self._ack_delay = ack_delay

    def add(self, sample: int) -> None:
        self._variation += (abs(sample - self._smoothed) - self._variation) // 4
        self._smoothed += (sample - self._smoothed) // 8

    @property
    def rto(self) -> int:
        # A steady round trip has no variation, yet a queue may build up at any time.
        margin = max(4 * self._variation, self._smoothed, self.MIN_MARGIN)
        return self._smoothed + margin + self._ack_delay


def back_off(rto: int, retransmissions: int, timers: Timers) -> int:
    timeout = min(rto << min(retransmissions, 32), timers.rto_max)
    # With half of the routes dead each way, three tries in four fail, so SRD-WR-10 takes 33.
    return min(timeout, timers.deadline // 40) if retransmissions else timeout


class CongestionWindow:
    """A limit on unresolved PSNs: slow start, additive increase, halving on loss (SRD-CC-3)."""

    INITIAL = 32  # Of the largest packets, this is still under 512 KiB (SRD-CC-1).
    MINIMUM = 4
    MAXIMUM = 1024

    def __init__(self) -> None:
        self.cwnd: float = self.INITIAL
        self._last_reduction: int | None = None

    def on_verdict(self) -> None:
        step = 1 if self._last_reduction is None else 1 / self.cwnd
        self.cwnd = min(self.cwnd + step, self.MAXIMUM)

    def on_loss(self, sent_at: int, now: int) -> None:
        # A packet that was sent before the last reduction says nothing about the new window.
        if self._last_reduction is None or sent_at > self._last_reduction:
            self.cwnd = max(self.cwnd / 2, self.MINIMUM)
            self._last_reduction = now
