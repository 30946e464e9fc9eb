"""The service profile against small edits of the example: it finds each bug, says what happened,
and accuses no stack that is right."""
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from lab import NAIVE, SRDLAB, filters, report, srdlab

pytestmark = [pytest.mark.slow, pytest.mark.once]

SEND = "self.socket.sendto(waiting.packet, self.peer)"
ACKNOWLEDGE = "self.socket.sendto(HEADER.pack(ACK, number), source)"
IS_DUE = "time.monotonic() >= waiting.sent_at + TIMEOUT"
STAMP = "waiting.sent_at = time.monotonic()"
DELIVER = "messages.append(self.early.pop(self.next_to_deliver))"
KEEP = "self.early.setdefault(number, packet[HEADER.size:])"
ON_RESET = "stack, events = None, []"
ON_SEND = 'reply["again"] = not stack.send(bytes.fromhex(request["data"]))'
ON_RECEIVED = 'events.append({"event": "received", "qp": 0, "status": 0, "data": message.hex()})'


def at_top(code):
    return {"@dataclass": f"{code}\n\n\n@dataclass"}


def window(size):
    return {"WINDOW = 256": f"WINDOW = {size}"}


UNORDERED = {
    KEEP: f"""if number not in self.early:
                self.ready.append(packet[HEADER.size:])
            {KEEP}""",
    DELIVER: "del self.early[self.next_to_deliver]",
    "messages = []": "messages, self.ready = self.ready, []",
    'self.peer = ("", 0)': 'self.peer, self.ready = ("", 0), []',
}
COMPLETIONS = {
    '"completions": "none"': '"completions": "each"',
    "self.unanswered.pop(number, None)":
        "DONE.extend([number] * bool(self.unanswered.pop(number, 0)))",
    "TRIES = 100": "TRIES = 100\nDONE, IDS = [], {}",
    "import Transport": "import DONE, IDS, Transport",
    ON_SEND: f'IDS[stack.next_to_send] = request["id"]\n            {ON_SEND}',
    "if sys.stdin not in ready:": """while DONE:
            events.append({"event": "completed", "qp": 0, "status": 0, "id": IDS[DONE.pop()]})
        if sys.stdin not in ready:""",
}


def example(folder, *edits):
    """An --iut command: the example, with each text replaced in the one file that has it."""
    mine = shutil.copytree(NAIVE, folder / "mine")
    for old, new in (pair for edit in edits for pair in edit.items()):
        [path] = [path for path in mine.glob("*.py") if old in path.read_text()]
        path.write_text(path.read_text().replace(old, new))
    return "exec " + shlex.join([sys.executable, "-S", str(mine / "adapter.py")])


def run(folder, edits, names, *options):
    """The results by name."""
    srdlab("run", "--iut", example(folder, *edits), *filters(names), "--out", folder / "out",
           *options, status=(0, 1))
    return {test["name"]: test for test in report(folder / "out")["tests"]}


def failures(results):
    """The requirement that each test broke. Every other test has to have passed."""
    assert {test["verdict"] for test in results.values()} <= {"pass", "fail"}, results
    return {name: test["violations"][0]["requirement"] for name, test in results.items()
            if test["verdict"] == "fail"}


def message(result):
    return result["violations"][0]["message"]


def scenario(folder, text):
    (folder / "s.srd").write_text(text)
    return folder / "s.srd"


# Clocks

UNITS = {"ns": 1, "us": 10**3, "ms": 10**6, "ticks": 10**7}


def clock(unit, since, is_signed, is_due, source="monotonic"):
    """The example on a clock of 32 bits."""
    read = f"time.{source}_ns()"
    start = {"self.socket.bind(address)":
             f"self.socket.bind(address); globals()['ORIGIN'] = {read}"}
    return [start if since == "start" else {}, {IS_DUE: is_due, STAMP: "waiting.sent_at = now()"},
            at_top(f"""ORIGIN = {read if since == "launch" else 0}
RTO = 20_000_000 // {UNITS[unit]}
def narrow(count, half={2**31 * is_signed}):
    return (count + half) % 2**32 - half
def now():
    return narrow(({read} - ORIGIN) // {UNITS[unit]})""")]


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("since", ["boot", pytest.param("launch", marks=pytest.mark.long),
                                   pytest.param("start", marks=pytest.mark.long)])
@pytest.mark.parametrize("is_signed", [False, True])
def test_a_timer_that_a_wrap_stops_is_found(unit, since, is_signed, tmp_path):
    name = f"clocks/{unit}-since-{since}"
    results = run(tmp_path, clock(unit, since, is_signed, "now() >= waiting.sent_at + RTO"), [name])
    assert name in failures(results)
    assert f"{'A signed' if is_signed else 'An unsigned'} 32-bit count" in message(results[name])


def test_the_calendar_clock_wraps_too(tmp_path):
    edits = clock("ticks", "boot", False, "now() >= waiting.sent_at + RTO", source="time")
    assert failures(run(tmp_path, edits, ["clocks/ticks-since-boot"]))


def test_a_deadline_that_overflows_into_a_storm_is_found(tmp_path):
    edits = clock("ms", "boot", False, "now() >= narrow(waiting.sent_at + RTO)")
    edits.append({"[], [], 0.005)": "[], [], 0.0002 if stack and stack.unanswered else 0.005)"})
    assert failures(run(tmp_path, edits, ["clocks/ms-since-boot"]))


@pytest.mark.parametrize("unit", UNITS)
def test_a_clock_that_is_compared_modulo_its_width_passes_every_leap(unit, tmp_path):
    """Its work is done by a periodic timer, which too long a stride would put into the future."""
    edits = clock(unit, "boot", False, "narrow(now() - waiting.sent_at, 2**31) >= RTO")
    edits.append({
        'self.peer = ("", 0)': 'self.peer, self.tick = ("", 0), now()',
        "for number, waiting in list(self.unanswered.items()):": """\
is_tick = narrow(now() - self.tick, 2**31) >= 0
        self.tick = now() if is_tick else self.tick
        for number, waiting in list(self.unanswered.items()) * is_tick:"""})
    assert failures(run(tmp_path, edits, ["clocks/*-since-boot"])) == {}


def test_a_stack_that_works_through_every_missed_tick_is_not_failed_for_a_leap(tmp_path):
    edits = [{'self.peer = ("", 0)': 'self.peer, self.tick = ("", 0), time.monotonic()',
              "messages = []": """now = time.monotonic()
        while self.tick < now:
            self.tick += 0.001
        messages = []"""}]
    results = run(tmp_path, edits, ["clocks/ms-since-boot", "plain/pause"], "--iut-timeout", "3s")
    result = results["clocks/ms-since-boot"]
    assert result["verdict"] == "unsupported" and "does not catch up" in result["reason"]


def test_the_leaps_of_a_test_are_limited(tmp_path):
    path = scenario(tmp_path, "hosts a b\nrepeat 9\nleap unit=10ms\nend\n")
    assert "at most 3,650 days" in srdlab("run", path, "--iut", example(tmp_path), status=2)


# Sockets


def tolerant(fatal_to_send="None", fatal_to_receive="None"):
    """The example with IP_RECVERR, taking every error of its socket for a loss but those."""
    return [at_top(f"""import errno
def send(sender, packet, to):
    try:
        sender.sendto(packet, to)
    except OSError as error:
        if errno.errorcode[error.errno] == "{fatal_to_send}":
            raise"""), {
        SEND: "send(self.socket, waiting.packet, self.peer)",
        ACKNOWLEDGE: "send(self.socket, HEADER.pack(ACK, number), source)",
        "self.socket.bind(address)": "self.socket.bind(address); self.socket.setsockopt(0, 11, 1)",
        "except BlockingIOError:\n            pass": f"""except OSError as error:
            if errno.errorcode[error.errno] == "{fatal_to_receive}":
                raise"""}]


def test_a_stack_that_takes_socket_errors_for_loss_passes(tmp_path):
    assert failures(run(tmp_path, tolerant(), ["sockets"])) == {}


@pytest.mark.parametrize("call, error", [
    *(("send", error) for error in ["EAGAIN", "ENOBUFS", "ENOMEM", "EPERM", "ENETDOWN",
                                    "ENETUNREACH", "EHOSTUNREACH", "EADDRNOTAVAIL",
                                    "ECONNREFUSED"]),
    *(("receive", error) for error in ["ECONNREFUSED", "EHOSTUNREACH", "ENETUNREACH", "EHOSTDOWN",
                                       "ENONET", "ENOPROTOOPT", "EPROTO", "EMSGSIZE"])])
def test_a_stack_that_ends_at_one_socket_error_is_found(call, error, tmp_path):
    results = run(tmp_path, tolerant(**{f"fatal_to_{call}": error}), ["sockets"])
    [(name, requirement)] = failures(results).items()
    assert requirement == "SRD-IUT-1"
    assert f"calls that {call} fail with {error}" in message(results[name])


def test_a_stack_that_forgets_what_it_could_not_send_is_found(tmp_path):
    edits = [*tolerant(), {"send(self.socket, waiting.packet, self.peer)": f"""try:
            {SEND}
        except OSError:
            waiting.tries = TRIES - 1"""}]
    results = run(tmp_path, edits, ["sockets/no-room"])
    assert failures(results) == {"sockets/no-room": "SRD-SVC-1"}
    assert "No datagram shows its bytes" in message(results["sockets/no-room"])


@pytest.mark.parametrize("step", ["leap unit=1ms", "fault send error=enobufs"])
def test_an_iut_that_is_not_supervised_gets_no_leap_and_no_fault(step, tmp_path):
    path = scenario(tmp_path, f"hosts a b\n{step}\nstream count=1\nexpect drained\n")
    srdlab("run", path, "--out", tmp_path, status=2)
    [result] = report(tmp_path)["tests"]
    assert result["verdict"] == "unsupported" and "supervises" in result["reason"]


# Features that are first used late


def stale_count(bits, is_feature):
    """The receiver ignores a feature whose own count seems newer than the one that all move."""
    return {'self.peer = ("", 0)': 'self.peer, self.feature_at = ("", 0), 0', KEEP: f"""\
if {is_feature}:
                if (self.next_to_deliver + self.next_to_send - self.feature_at) >> {bits - 1} & 1:
                    return
                self.feature_at = self.next_to_deliver + self.next_to_send
            {KEEP}"""}


@pytest.mark.parametrize("name, bits, is_feature, passed", [
    ("late/large-messages", 10, "len(packet) > 1100", "plain/largest"),
    ("late/reverse", 10, "self.next_to_send and not self.next_to_deliver", "plain/both-ways"),
    ("late/loss", 10, "number != self.next_to_deliver and number - 1 not in self.early",
     "delivery/light-loss"),
    ("delivery/long-run", 15, "self.next_to_send and not self.next_to_deliver", "late/reverse"),
])
def test_a_count_that_a_late_feature_finds_stale_is_found(name, bits, is_feature, passed, tmp_path):
    edits = [stale_count(bits, is_feature)]
    if name == "late/loss":
        edits.append({"    return\n                self.feature_at":
                      "    1 / 0\n                self.feature_at"})
    assert list(failures(run(tmp_path, edits, [name, passed]))) == [name]


def test_the_example_passes_the_late_features_that_it_has(tmp_path):
    assert failures(run(tmp_path, [], ["late/l*", "late/reverse"])) == {}


# Congestion and routes

FAST_RESEND = {"self.unanswered.pop(number, None)":
               """if acked := self.unanswered.pop(number, None):
                for other in self.unanswered.values():
                    if other.sent_at < acked.sent_at - 0.001:
                        self._transmit(other)"""}
AIMD = {
    'self.peer = ("", 0)': 'self.peer, self.cwnd, self.cut_at = ("", 0), 10, 0',
    "if (self.next_to_send - WINDOW)":
        "if len(self.unanswered) >= self.cwnd or (self.next_to_send - WINDOW)",
    "waiting.tries += 1": """waiting.tries += 1
        if waiting.tries > 1 and waiting.sent_at > self.cut_at + TIMEOUT:
            self.cwnd, self.cut_at = max(2, self.cwnd / 2), waiting.sent_at""",
    "if kind == ACK:": "if kind == ACK:\n            self.cwnd += 1 / self.cwnd",
}


@pytest.mark.parametrize("size", [32, 48, 64, 128])
def test_a_fixed_window_with_fast_resend_fails_at_the_bottleneck(size, tmp_path):
    results = run(tmp_path, [window(size), FAST_RESEND], ["load/bottleneck"])
    assert failures(results) == {"load/bottleneck": "SRD-CC-3"}
    assert "queue_full at downlink b" in message(results["load/bottleneck"])


def test_the_same_stack_passes_there_with_congestion_control(tmp_path):
    assert failures(run(tmp_path, [window(128), FAST_RESEND, AIMD], ["load/bottleneck"])) == {}


@pytest.mark.parametrize("size", [256, 8192])
def test_one_source_port_fails_on_a_dead_way_back_however_wide_the_window(size, tmp_path):
    edits = [window(size)]
    if size > 1200:
        edits.append({"del self.unanswered[number]": "del self.unanswered[number]; LOST.append(1)",
                      "TRIES = 100": "TRIES = 100\nLOST = []",
                      "import Transport": "import LOST, Transport",
                      'stack.peer = address(request["address"])':
                          'stack.peer, peer = address(request["address"]), request["peer"]',
                      "if sys.stdin not in ready:": """if LOST:
            events.append({"event": "lost", "peer": peer})
            LOST.clear()
        if sys.stdin not in ready:"""})
    assert failures(run(tmp_path, edits, ["routes/dead-way-back"])) == {
        "routes/dead-way-back": "SRD-WR-10"}


def test_replies_from_several_ports_pass_there(tmp_path):
    edits = [{ACKNOWLEDGE: f"""with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
            other.bind((self.socket.getsockname()[0], 0))
            {ACKNOWLEDGE.replace("self.socket", "other")}"""}]
    assert failures(run(tmp_path, edits, ["routes/dead-way-back"])) == {}


# Restarts

RESTART = """hosts a b
stream count=20 size=100
repeat 100000
    until succeeded = 20
    wait 100us
end
restart on=b
expect drained
"""
HOLDS_MESSAGES = {
    ON_RECEIVED: f"""{ON_RECEIVED}
            if len(message) == 100:
                held.append(events.pop())""",
    "def main() -> None:": "def main() -> None:\n    held = []",
}


def restart(folder, *edits, fabric="sim", status):
    """The receiver restarts as soon as the sender has reported that all messages have arrived."""
    return srdlab("run", scenario(folder, RESTART), "--iut", example(folder, COMPLETIONS, *edits),
                  "--fabric", fabric, status=status)


@pytest.mark.parametrize("fabric", ["sim", "live"])
def test_events_in_the_reply_to_reset_count(fabric, tmp_path):
    restart(tmp_path, HOLDS_MESSAGES, {ON_RESET: "stack, events, held = None, held, []"},
            fabric=fabric, status=0)


def test_a_message_that_is_acknowledged_and_never_delivered_is_named(tmp_path):
    output = restart(tmp_path, HOLDS_MESSAGES, status=1)
    assert re.search(r"that message (\d+) had arrived.*\n.*Message \1 \(100 bytes, from a to b\)",
                     output)


@pytest.mark.parametrize("fabric", ["sim", "live"])
def test_a_stack_may_deliver_within_its_latency_of_a_restart(fabric, tmp_path):
    delay = {'self.peer = ("", 0)': 'self.peer, self.taken_at = ("", 0), 0',
             KEEP: f"{KEEP}; self.taken_at = time.monotonic()",
             "while self.next_to_deliver in self.early:":
                 "while self.next_to_deliver in self.early and "
                 "time.monotonic() > self.taken_at + 0.005:",
             '"latency": 5 * MS': '"latency": 20 * MS'}
    restart(tmp_path, delay, fabric=fabric, status=0)


# The wall clock

SLOW = {ON_SEND: f"__import__('time').sleep(0.003)\n            {ON_SEND}"}


def test_a_slow_stack_is_not_failed_in_real_time(tmp_path):
    """Its 600 messages take longer than the scenario's own waits."""
    edits = [UNORDERED, window(1024), SLOW]
    assert failures(run(tmp_path, edits, ["order/many-behind-one"], "--fabric", "live")) == {}


def test_a_stack_that_holds_messages_back_still_is(tmp_path):
    results = run(tmp_path, [], ["order/behind-a-stuck-one"], "--fabric", "live", "--slack", "5ms")
    assert failures(results) == {"order/behind-a-stuck-one": "SRD-RCV-4"}


# What a failure says


def test_a_failure_shows_what_a_living_stack_wrote_to_standard_error(tmp_path):
    edit = at_top("print('a thread has died', file=__import__('sys').stderr)")
    result = run(tmp_path, [edit], ["order/behind-a-stuck-one"])["order/behind-a-stuck-one"]
    assert "Host a's standard error ends with:\na thread has died" in message(result)


def test_a_failure_names_the_stuck_message_and_the_one_that_waits(tmp_path):
    [result] = run(tmp_path, [], ["order/behind-a-stuck-one"]).values()
    stuck, waiting = message(result).split("\nMessage ")[1:]
    assert re.search(r"1100 bytes.*\n.* in (\d+) datagrams.* "
                     r"dropped \1 \(too_big at host a\)\. None",
                     stuck)
    assert re.search(r"16 bytes.*not been delivered.\n.* in 1 datagram.* 1 arrived", waiting)


def test_the_frame_that_it_names_is_the_one_that_was_dropped(tmp_path):
    [result] = run(tmp_path, [{IS_DUE: "False"}], ["load/trickle"]).values()
    frame = re.search(r"its frame (\d+) .* dropped 1 \((loss at forward route \d)\)",
                      message(result))
    transcript = (tmp_path / "out" / result["transcript"]).read_text()
    assert f"dropped frame {frame[1]} of a: {frame[2]}" in transcript


def test_for_a_stack_that_hides_its_bytes_it_goes_by_the_time(tmp_path):
    edits = [{"self.next_to_send) + message)": "self.next_to_send) + message[::-1])",
              "packet[HEADER.size:])": "packet[HEADER.size:][::-1])"}]
    [result] = run(tmp_path, edits, ["truth/dead-peer"]).values()
    assert re.search(r"No datagram shows its bytes.\n"
                     r"From .* from a to b was \d+ datagrams.*\(loss at",
                     message(result))


def test_a_damaged_delivery_is_traced_to_its_message(tmp_path):
    [result] = run(tmp_path, [], ["delivery/corruption"]).values()
    assert re.search(r"a part of message (\d+).\nMessage \1 .*\n.*had damaged 1", message(result))


# Other IP protocols

RAW = {"socket.SOCK_DGRAM)": "socket.SOCK_RAW, 253)",
       "self._take(*self.socket.recvfrom(65535))": """packet, source = self.socket.recvfrom(65535)
                self._take(packet[20:], source)"""}


@pytest.mark.parametrize("fabric", ["sim", "netem"])
def test_datagrams_of_another_protocol_are_counted_and_captured(fabric, tmp_path):
    path = scenario(tmp_path, """hosts a b
netem forward delay 1ms loss 20%
stream count=60 size=16
expect drained
check packets > 60
check dropped > 0
check b.arrivals >= 60
""")
    [passed] = run(tmp_path, [RAW], [], path, "--fabric", fabric, "--keep").values()
    assert passed["verdict"] == "pass", passed
    assert "-> 192.0.2.2 protocol=253" in (tmp_path / "out" / passed["transcript"]).read_text()
    capture = (tmp_path / "out" / passed["capture"]).read_bytes()
    first = capture[24 + 16:]
    assert first[9] == 253 and int.from_bytes(first[2:4], "big") == 20 + 3 + 16


@pytest.mark.parametrize("edit", [{}, {"self.socket.bind(address)": "pass"}])
def test_another_protocol_is_refused_on_loopback(edit, tmp_path):
    command = ["unshare", "--map-root-user", "--net", "sh", "-c",
               'ip link set lo up && exec "$@"', "sh",
               SRDLAB, "run", "--iut", example(tmp_path, RAW, edit), "--fabric", "live"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 2 and "IP protocol 253" in done.stderr, done.stderr


def test_a_stack_that_goes_round_the_relay_is_refused(tmp_path):
    direct = {'stack.peer = address(request["address"])': """ip, port = address(request["address"])
            block, last = ip.rsplit(".", 1)
            stack.peer = f"{block}.{int(last) + 128}", port"""}
    assert "goes round the relay" in srdlab("run", "--iut", example(tmp_path, direct), "--fabric",
                                            "live", status=2)
