"""The example transport passes a sample of the service profile in virtual time, in each runtime."""
import contextlib
import json
import random
import socket
import subprocess

import pytest

from lab import BUILD, filters, report, srdlab, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.once]

REPEATABLE = ["c-poll", "c-epoll", "c-static", "python-asyncio", "python-threads", "rust-threads"]
FORMS = [*REPEATABLE, "node", "go", "java"]
FRAGMENT_SIZE = 1408  # with an MTU of 1,500
LAST = "recovery/receiver-restarts"
SAMPLE = ["delivery/corruption", "delivery/ipv6", "large/reordering", "order/behind-a-loss",
          "peers/one-is-dead", "recovery/long-outage", "sockets/no-room", LAST]


def command(form):
    path = BUILD / "libexec/srdlab/runtimes" / form
    assert path.exists(), f"{form} is not built: install RUNTIME_PACKAGES of tools/packages.sh"
    return path


def run(form, names, out):
    """Returns the fingerprint of each test, all of which have to pass."""
    srdlab("run", "--iut", command(form), *filters(names), "--jobs", 1, "--out", out, status=0)
    tests = report(out)["tests"]
    assert {test["name"]: test["verdict"] for test in tests} == dict.fromkeys(names, "pass")
    # Only a run in virtual time has fingerprints.
    return {test["name"]: test["fingerprint"] for test in tests}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_passes_in_virtual_time(form, tmp_path):
    among_others = run(form, SAMPLE, tmp_path / "all")
    assert len(set(among_others.values())) == len(SAMPLE)
    if form in REPEATABLE:
        assert run(form, [LAST], tmp_path / "alone")[LAST] == among_others[LAST]


class Host:
    """One form on the loopback interface, without srdlab."""

    def __init__(self, adapter):
        self.adapter = adapter
        self.events = []
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = "{}:{}".format(*probe.getsockname())
        self.ask("configure", address=self.address, mtu=1500)

    def ask(self, op, **members):
        print(json.dumps({"op": op, "now": 0, **members}), file=self.adapter.stdin, flush=True)
        reply = json.loads(self.adapter.stdout.readline())
        assert "error" not in reply and not reply.get("again")
        self.events += reply["events"] or []

    def seen(self, event, member):
        self.ask("advance")
        return sorted(each[member] for each in self.events if each["event"] == event)


@pytest.mark.parametrize("form", ["python-threads", "rust-threads", "node", "go", "java"])
def test_each_language_has_the_same_packets_as_c(form):
    sizes = 0, 1, FRAGMENT_SIZE, FRAGMENT_SIZE + 1, 9000
    messages = sorted(random.Random(size).randbytes(size).hex() for size in sizes)
    with contextlib.ExitStack() as running:
        hosts = [Host(running.enter_context(subprocess.Popen(
            command(name), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)))
            for name in (form, "c-poll")]
        for sender, receiver in hosts, reversed(hosts):
            sender.ask("connect", peer=1, address=receiver.address)
            for number, data in enumerate(messages):
                sender.ask("send", peer=1, id=number, data=data)
            wait_for(lambda: len(sender.seen("completed", "id")) == len(messages))
            assert sender.seen("completed", "status") == [0] * len(messages)
            assert receiver.seen("received", "data") == messages
