"""Send WRs, and the order in which those for one peer get a PSN (spec/work-requests.md)."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from host import Host
from wire import Status

UNLIMITED_RETRIES = 7


@dataclass(eq=False)
class SendWr:
    ah: int
    src_qp: int
    dest_qp: int
    qkey: int
    data: bytes
    immediate: int | None
    retries_left: int
    complete: Callable[[Status], None]
    retry_at: int = 0


Selector = Callable[[SendWr], bool]


@dataclass
class RnrWait:
    """The WRs that one destination QP has turned away. They back off together (SRD-RNR-3)."""

    delay: int
    wrs: deque[SendWr] = field(default_factory=deque)
    alarm: int = 0


class Backlog:
    """The WRs for one peer that have no PSN.

    Those that are ready wait in queues, which are served round robin (SRD-WR-11): one for the new
    WRs of each local QP, and one for the retries to each destination QP (SRD-RNR-4, SRD-RNR-5)."""

    RETRY_BATCH = 8

    def __init__(self, host: Host, on_ready: Callable[[], None]) -> None:
        self._host = host
        self._on_ready = on_ready
        self._ready_queues: dict[tuple[str, int], deque[SendWr]] = {}  # No queue is empty.
        self._waits: dict[int, RnrWait] = {}

    @property
    def ready(self) -> bool:
        return bool(self._ready_queues)

    @property
    def empty(self) -> bool:
        return not self._ready_queues and not any(wait.wrs for wait in self._waits.values())

    def add(self, wr: SendWr) -> None:
        self._ready_queues.setdefault(("new", wr.src_qp), deque()).append(wr)

    def take(self) -> SendWr:
        key = next(iter(self._ready_queues))
        queue = self._ready_queues.pop(key)
        wr = queue.popleft()
        if queue:
            self._ready_queues[key] = queue  # Now last in turn.
        return wr

    def fail(self, selected: Selector, status: Status) -> None:
        for queue in [*self._ready_queues.values(), *(wait.wrs for wait in self._waits.values())]:
            for _ in range(len(queue)):
                wr = queue.popleft()
                if selected(wr):
                    wr.complete(status)
                else:
                    queue.append(wr)
        self._ready_queues = {key: queue for key, queue in self._ready_queues.items() if queue}

    def on_rnr(self, wr: SendWr) -> None:
        if wr.retries_left == 0:  # SRD-RNR-1
            wr.complete(Status.RNR)
            return
        if wr.retries_left != UNLIMITED_RETRIES:
            wr.retries_left -= 1
        rnr_min = self._host.timers.rnr_min
        wr.retry_at = self._host.clock.now + rnr_min  # SRD-RNR-2
        wait = self._waits.setdefault(wr.dest_qp, RnrWait(rnr_min))
        wait.wrs.append(wr)
        self._arm(wr.dest_qp, wait)

    def on_accepted(self, dest_qp: int) -> None:
        """That QP has buffers again, so its back-off starts over."""
        if wait := self._waits.get(dest_qp):
            self._host.clock.cancel(wait.alarm)
            wait.alarm, wait.delay = 0, self._host.timers.rnr_min
            self._release(dest_qp, wait)

    def _arm(self, dest_qp: int, wait: RnrWait) -> None:
        def on_alarm() -> None:
            wait.alarm, wait.delay = 0, min(2 * wait.delay, self._host.timers.rnr_max)
            self._release(dest_qp, wait)
            self._on_ready()

        if wait.wrs and not wait.alarm:
            wait.alarm = self._host.clock.after(wait.delay, on_alarm)

    def _release(self, dest_qp: int, wait: RnrWait) -> None:
        # Only top the queue up: retries that piled up behind a full window would leave in a burst.
        key, now = ("retry", dest_qp), self._host.clock.now
        queue = self._ready_queues.get(key, deque())
        while wait.wrs and wait.wrs[0].retry_at <= now and len(queue) < self.RETRY_BATCH:
            queue.append(wait.wrs.popleft())
        if queue:
            self._ready_queues[key] = queue
        self._arm(dest_qp, wait)
