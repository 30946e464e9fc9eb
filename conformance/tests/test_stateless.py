"""The harness's part in stateless RDMA: who is tested for it, and what its checks can see."""
import pytest

from lab import PLUGIN, TEMPLATE, altered, report, srdlab

WITHOUT = "if op == 'hello': reply['capabilities'].remove('stateless')"
# A requester that sends each WRITE with a lease that never ends, and waits only for its usual one.
ENDLESS_LEASES = f"""
sys.path.append({str(TEMPLATE.parent)!r})
from wire import crc32c
for event in events:
    if event["event"] == "sent" and event["data"][2:4] == "11":
        p = bytearray.fromhex(event["data"])
        p[64:72] = b"\\xff" * 8
        event["data"] = (p[:-4] + crc32c(p[:-4])).hex()
"""


def run(folder, text, *options, status):
    (folder / "s.srd").write_text(text)
    return srdlab("run", folder / "s.srd", *options, status=status)


def test_an_iut_without_the_capability_gets_unsupported(tmp_path):
    srdlab("run", "--iut", altered(WITHOUT), "--filter", "stateless", "--filter",
           "sweeps/stateless", "--out", tmp_path, status=2)
    tests = report(tmp_path)["tests"]
    assert len(tests) >= 30
    assert all("does not declare: stateless" in test["reason"] for test in tests)


def test_turning_it_on_without_the_capability_is_named():
    assert 'does not declare the capability "stateless"' in srdlab(
        "run", "--iut", altered(WITHOUT), "--extensions", "stateless",
        "--filter", "contexts/first-message", status=1)


def test_turning_it_on_changes_nothing_for_ordinary_peers(tmp_path):
    srdlab("run", "--plugin", PLUGIN, "--extensions", "stateless", "--filter", "extensions",
           "--filter", "packets", "--filter", "network/everything", "--out", tmp_path, status=0)
    assert {test["verdict"] for test in report(tmp_path)["tests"]} == {"pass"}


@pytest.mark.parametrize("seed, status", [(1, 0), (3, 1)])
def test_explore_draws_stateless_networks(seed, status, tmp_path):
    output = srdlab("explore", "--iut", altered(ENDLESS_LEASES), "--seed", seed, "--seeds", 1,
                    "--out", tmp_path, status=status)
    assert ("SRD-STL-12" in output) == (status == 1)


@pytest.mark.parametrize("text, message", [
    ("open\ninject probe invert=224", "'invert' lies outside the packet's 28 bytes"),
    ("open\ninject stateless_read lease=1ms", "'lease' has no meaning here"),
    ("answer open clock=1", "'clock' has no meaning here"),
    ("clock speed=100001", "speed is at most 100000"),
    ("clock value>1", "here 'value' takes only ="),
    ("hosts a b\nclock speed=0", "needs the scripted peer")])
def test_a_wrong_step_is_named(text, message, tmp_path):
    assert message in run(tmp_path, text + "\n", status=2)


def test_an_old_scenario_may_still_use_the_new_words_as_names(tmp_path):
    run(tmp_path, "create qp number=7 as expired\ncreate qp as clock\ncheck expired = 7\n",
        status=0)
