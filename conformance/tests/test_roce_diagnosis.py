"""What srdlab audit says limited a RoCE transfer, on seeded networks whose limit is known."""
import dataclasses
import json
import os
import random

import pytest

from lab import srdlab
from roce_endpoints import REQUESTER, RESPONDER, Link, Run, capture

FIRST, END = map(int, os.environ.get("SRDLAB_ROCE_SEEDS", "0..6").split(".."))
LIMITS = {"queueing", "window-limited", "application-limited", "rate-drop"}
PACKETS = 1200


class Network:
    """A seeded link and workload. The methods return the options of a run with one limit."""

    def __init__(self, seed):
        self.choose = choose = random.Random(seed)
        self.mtu = choose.choice([256, 1024, 4096])
        self.spacing = choose.uniform(3, 6)  # of full packets on the link
        self.in_transit = choose.randint(40, 80)  # the packets that fill the link
        self.packets = choose.choice([1, 2, 4, 8])  # of a message
        self.operation = choose.choice(["send", "write", "read"])
        self.jitter = choose.choice([0, 2])

    def run(self, seed, window, slowed=lambda time: 1, depth=10**6, **options):
        link = Link(round(self.in_transit * self.spacing / 2),
                    lambda time: (self.mtu + 60) / self.spacing * slowed(time), self.jitter, depth)
        return Run(seed, operations=[self.operation], mtu=self.mtu, size=self.packets * self.mtu,
                   messages=PACKETS // self.packets, window=round(window), link=link, **options)

    def healthy(self):
        return {"window": self.in_transit * self.choose.uniform(1.3, 1.6)}

    def long_queue(self):
        return {"window": self.in_transit * self.choose.uniform(2.8, 3.5)}

    def small_window(self):
        return {"window": self.in_transit * self.choose.uniform(0.2, 0.5)}

    def steady_application(self):
        gap = self.packets * self.spacing * self.choose.uniform(2, 5)
        return {"window": 4 * self.in_transit, "schedule": lambda i: round(i * gap)}

    def pausing_application(self):
        burst, pause = 24 // self.packets, self.choose.randint(1000, 3000)
        return {"window": 4 * self.in_transit, "schedule": lambda i: i // burst * pause}

    def slowing_link(self):
        start = PACKETS * self.spacing * self.choose.uniform(0.3, 0.6)
        share = self.choose.uniform(0.25, 0.45)
        return {**self.healthy(), "slowed": lambda time: share if time > start else 1}

    def random_loss(self):
        return {**self.healthy(), "loss": self.choose.uniform(0.003, 0.02)}

    def busy_receiver(self):
        self.operation = "send"
        return {**self.healthy(), "not_ready": 0.01 * self.packets}

    def throttled_requester(self):
        return {**self.steady_application(), "marks": 0.05}


def diagnose(seen, folder, *options):
    (folder / "c.pcap").write_bytes(capture(seen))
    return json.loads(srdlab("audit", "--json", folder / "c.pcap", *options, status=0))


def limits_of(result):
    return {cause["kind"] for cause in result["diagnosis"]} & LIMITS


CASES = {
    Network.healthy: None, Network.long_queue: "queueing", Network.small_window: "window-limited",
    Network.steady_application: "application-limited",
    Network.pausing_application: "application-limited", Network.slowing_link: "rate-drop",
    Network.random_loss: None, Network.busy_receiver: None, Network.throttled_requester: None,
}


@pytest.mark.parametrize("seed", range(FIRST, END))
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.__name__)
def test_the_limit_is_named_and_no_other(case, seed, tmp_path):
    network = Network(seed)
    result = diagnose(network.run(seed, **case(network)).seen[REQUESTER], tmp_path)
    assert limits_of(result) == {CASES[case]} - {None}, vars(network)
    assert case != Network.healthy or result["diagnosis"] == []
    assert case != Network.healthy or "unexplained" not in result


def test_a_capture_at_the_responder_names_no_limit_and_says_why(tmp_path):
    network = Network(1)
    seen = network.run(1, **network.small_window()).seen[RESPONDER]
    # A real responder takes a while to answer.
    slow = sorted(((time + 2 * (sender == RESPONDER), sender, packet)
                   for time, sender, packet in seen), key=lambda entry: entry[0])
    routed = [(time, sender, dataclasses.replace(packet, ttl=64 - 2 * (sender == REQUESTER)))
              for time, sender, packet in slow]
    for result in (diagnose(seen, tmp_path), diagnose(routed, tmp_path),
                   diagnose(slow, tmp_path, "--complete-at", "192.0.2.2:4791")):
        assert limits_of(result) == set()
        assert "not taken at the requester" in json.dumps(result)
    assert "the requester is assumed" in json.dumps(diagnose(slow, tmp_path))
