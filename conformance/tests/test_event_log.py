"""libsrd's trace events, as the reference's adapter writes them."""
import json
import re

import pytest

from lab import PLUGIN, REFERENCE, ROOT, altered, files, report, srdlab

TROUBLE = """hosts a b
paths 4
netem forward path 0 loss 100%
stream count=300 size=200 buffers=4 repost=50us
expect drained
heal
stream count=5000 size=200
expect drained
"""


def run(folder, scenario, *options, log="events", status=0):
    (folder / "s.srd").write_text(scenario)
    return srdlab("run", folder / "s.srd", *(options or ["--plugin", PLUGIN]), status=status,
                  env={"SRDLAB_EVENT_LOG": str(folder / log) if log else ""})


def events(folder, name=None):
    """Those of the first host."""
    lines = min((folder / "events").iterdir()).read_text().splitlines()
    return [event for event in map(json.loads, lines) if name in (None, event["name"])]


def test_the_events_agree_with_what_the_runner_saw(tmp_path):
    run(tmp_path, TROUBLE)
    sent, lost, verdicts = ([event["data"] for event in events(tmp_path, name)]
                            for name in ("packet_sent", "packet_lost", "verdict_received"))
    resent = [packet for packet in sent if packet["attempt"] > 0]
    run(tmp_path, f"{TROUBLE}check sent = {len(sent)}\ncheck resent = {len(resent)}\n", log=None)
    assert resent and {(packet["psn"], packet["attempt"] - 1) for packet in resent} <= {
        (packet["psn"], packet["attempt"]) for packet in lost}
    assert sorted(packet["psn"] for packet in verdicts) == sorted({p["psn"] for p in sent})
    assert sum(packet["verdict"] == 0 for packet in verdicts) == 5300
    assert {packet["verdict"] for packet in verdicts} == {0, 10}
    assert {packet["size"] for packet in sent} == {200}
    failures = [event["data"] for event in events(tmp_path, "path_updated")]
    failed = {change["path"] for change in failures if change["failures"] > 0}
    assert failed >= {packet["path"] for packet in lost}
    assert set() < {change["path"] for change in failures if change["failures"] == 0} <= failed


def test_the_members_are_those_of_the_manual(tmp_path):
    run(tmp_path, TROUBLE)
    rows = re.findall(r"^\| `(\w+_\w+)` \|.*\| (`.*`) \|$", (ROOT / "ref/README.md").read_text(),
                      re.MULTILINE)
    manual = {name: re.findall(r"\w+", members) for name, members in rows}
    assert {event["name"]: list(event["data"]) for event in events(tmp_path)}.items() <= \
        manual.items()
    assert len({event["name"] for event in events(tmp_path)}) == 5


@pytest.mark.parametrize("version, peer", [(4, "192.0.2.2:7374"), (6, "[2001:db8::2]:7374")])
def test_the_metrics_describe_the_network(version, peer, tmp_path):
    run(tmp_path, f"hosts a b\nip {version}\nnetem delay 1ms\nstream count=200 size=1000\n"
                  "expect drained\n")
    updates = events(tmp_path, "metrics_updated")
    first, last = updates[0]["data"], updates[-1]["data"]
    assert {event["peer"] for event in updates} == {peer}
    assert last["smoothed_rtt"] == last["latest_rtt"] == 2_000_000
    assert last["cwnd"] > first["cwnd"] and last["bytes_in_flight"] == 0
    assert 0.25 < last["pacing_rate"] * 0.002 / last["cwnd"] < 4


@pytest.mark.parametrize("others, trigger", [(0, "timeout"), (2, "overtaken")])
def test_a_loss_says_how_it_was_found(others, trigger, tmp_path):
    run(tmp_path, "answer open after=10us\nanswer data skip=1 after=10us\n"
                  f"stream count={1 + others} size=16\nexpect drained\n")
    assert [event["data"]["trigger"] for event in events(tmp_path, "packet_lost")] == [trigger]


def test_tracing_changes_no_packet(tmp_path):
    for log in "events", None:
        run(tmp_path, TROUBLE, "--plugin", PLUGIN, "--keep", "--out", tmp_path / f"out-{log}",
            log=log)
    assert len({path.read_bytes() for path in tmp_path.glob("out-*/s.pcap")}) == 1


def test_each_host_has_a_file_which_a_restart_continues_and_a_new_run_replaces(tmp_path):
    scenario = "hosts a b\n" + "stream count=1\nexpect drained\nrestart\n" * 2
    run(tmp_path, scenario)
    first = files(tmp_path / "events")
    assert sorted(map(str, first)) == ["s-192.0.2.1-7373.jsonl", "s-192.0.2.2-7374.jsonl"]
    assert len({event["token"] for event in events(tmp_path)}) == 2
    run(tmp_path, scenario, "--iut", REFERENCE)
    assert files(tmp_path / "events") == first


def test_a_log_that_cannot_be_written_is_an_error(tmp_path):
    output = run(tmp_path, TROUBLE, log="s.srd/events", status=2)
    assert "SRDLAB_EVENT_LOG: cannot write" in output and "Not a directory" in output
    (tmp_path / "events").mkdir()
    (tmp_path / "events/s-192.0.2.1-7373.jsonl").symlink_to("/dev/full")
    assert "No space left" in run(tmp_path, TROUBLE, status=2)


def test_half_a_line_in_a_log_costs_no_artifact(tmp_path):
    log = tmp_path / "events/s-192.0.2.1-7373.jsonl"
    crash = f"if op == 'send': open({str(log)!r}, 'a').write('{{\"time'); sys.exit(3)"
    run(tmp_path, TROUBLE, "--iut", altered(crash), "--out", tmp_path / "out", status=1)
    test, = report(tmp_path / "out")["tests"]
    assert "unsaved" not in test and (tmp_path / "out" / test["perfetto"]).exists()
    assert "lack some of an event log" in (tmp_path / "out" / test["transcript"]).read_text()
