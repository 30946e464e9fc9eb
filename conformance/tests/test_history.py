"""The files beside the plots: the trace for Perfetto, and event logs as an input."""
import collections
import json

import pytest

from lab import CAPTURES, audit, files, srdlab

LOG = "events/network_heavy-loss-192.0.2.1-7373.jsonl"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    srdlab("run", "--filter", "network/heavy-loss", "--keep", "--out", folder, status=0,
           env={"SRDLAB_EVENT_LOG": str(folder / "events")})
    return folder


def events_of(path):
    return json.loads(path.read_text())["traceEvents"]


def audit_with_log(run, folder, text, status=0):
    (folder / "log").write_bytes(text)
    return srdlab("audit", run / "network/heavy-loss.pcap", "--out", folder / "out",
                  "--event-log", folder / "log", status=status)


def window(folder):
    return [(event["ts"], event["args"]["bytes"])
            for event in events_of(folder / "out/perfetto.json") if event["name"] == "Window"]


def test_the_trace_agrees_with_the_audit(run, tmp_path):
    totals = audit(run / "network/heavy-loss.pcap", "--out", tmp_path)["totals"]
    events = events_of(tmp_path / "perfetto.json")
    names = collections.Counter(event["name"] for event in events)
    assert names["lost"] == totals["lost"] > 0
    assert names["retransmitted"] + names["retransmitted needlessly"] == totals["retransmissions"]
    begins, ends = [{event["id2"]["local"]: event["ts"] for event in events if event["ph"] == phase}
                    for phase in "be"]
    assert begins.keys() == ends.keys() and len(begins) > totals["psns"] / 2
    longest = max(ends[key] - begins[key] for key in begins)
    assert longest == pytest.approx(totals["rtt_ns"]["most"] / 1000, abs=0.01)
    assert [event["args"]["bytes"] for event in events if event["name"] == "In flight"][-1] == 0


def test_a_log_is_matched_to_the_capture_whatever_its_clock_and_however_it_was_saved(run, tmp_path):
    events = [json.loads(line) for line in (run / LOG).read_text().splitlines()]
    audit_with_log(run, tmp_path, (run / LOG).read_bytes())
    expected = window(tmp_path)
    logged = {event["data"]["cwnd"] for event in events if "cwnd" in event["data"]}
    assert {size for _, size in expected} == logged
    later = "\r\n".join(json.dumps({**event, "time": event["time"] + 10**18}) for event in events)
    audit_with_log(run, tmp_path, f"{later}\r\n\r\n".encode("utf-16"))
    assert window(tmp_path) == expected


@pytest.mark.parametrize("text, status, words", [
    (b'{"time": 1}\n{"time": \n', 2, "log:2: not a line of JSON"),
    (b'{"time": 1.5}\n', 2, 'log:1: the event has no "time"'),
    (b"[" * 5000, 2, "4096"),
    (b'{"time": 1, "token": "1"}\n', 0, "has no context of this capture"),
])
def test_a_bad_log_is_named_and_the_audit_is_still_printed(run, tmp_path, text, status, words):
    output = audit_with_log(run, tmp_path, text, status)
    assert words in output and "Goodput" in output


@pytest.mark.slow
def test_a_long_test_is_sampled_without_bias(tmp_path):
    (tmp_path / "long.srd").write_text(
        "hosts a b\nnetem delay 50us loss 5%\n"
        "stream count=24000 size=16 depth=256\nexpect drained\n")
    srdlab("run", tmp_path / "long.srd", "--keep", "--out", tmp_path, status=0)
    totals = audit(tmp_path / "long.pcap")["totals"]
    assert json.loads((tmp_path / "long.plots.json").read_text())[0]["sampling"] == 2
    lost = sum(event["name"] == "lost" for event in events_of(tmp_path / "long.perfetto.json"))
    assert 2 * lost == pytest.approx(totals["lost"], rel=0.15)


def test_a_capture_gives_the_same_files_and_a_folder_that_cannot_be_made_is_refused(tmp_path):
    for name in "ab":
        srdlab("audit", CAPTURES / "outage.pcap", "--out", tmp_path / name, status=0)
    assert files(tmp_path / "a") == files(tmp_path / "b")
    assert "cannot write in the folder" in srdlab(
        "audit", CAPTURES / "outage.pcap", "--out", tmp_path / "a/index.html", status=2)
