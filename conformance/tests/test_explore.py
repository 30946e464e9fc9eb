"""Random runs, and the shrinking of those that fail."""
import pytest

from lab import PLUGIN, ROOT, altered, report, srdlab

# After a restart it delivers each message twice, once it has sent something itself.
FAULT = """
if op == 'configure': restarted, has_sent = request['now'] > 0, False
if op == 'send': has_sent = True
if op == 'packet' and restarted and has_sent:
    events += [event for event in events if event['event'] == 'received']
"""


@pytest.mark.once
@pytest.mark.slow
def test_the_reference_survives_random_runs(tmp_path):
    srdlab("explore", "--plugin", PLUGIN, "--seed", 7300, "--seeds", 300, "--jobs", 2,
           "--out", tmp_path, status=0)
    assert report(tmp_path)["summary"]["pass"] == 300


@pytest.mark.once
def test_the_reference_passes_the_regression_scenarios():
    output = srdlab("run", "--plugin", PLUGIN, "--jobs", 2, ROOT / "conformance/tests/regressions",
                    status=0)
    assert "0 warn, 0 unsupported" in output


@pytest.mark.slow
def test_a_failure_is_shrunk_to_a_file_that_fails_again(tmp_path):
    srdlab("explore", "--iut", altered(FAULT), "--seeds", 8, "--out", tmp_path, status=1)
    saved = sorted(tmp_path.glob("explore-*.srd"))
    assert len(saved) == report(tmp_path)["summary"]["fail"] > 0
    networks = [path for path in saved if "\nhosts " in path.read_text()]
    assert networks
    for path in networks:
        events = path.read_text().split("\n\n")[1].splitlines()
        assert len(events) <= 3 and any(line.startswith("restart") for line in events)
    assert "SRD-RCV-3" in srdlab("run", saved[0], "--iut", altered(FAULT), status=1)
    srdlab("run", saved[0], status=0)
