"""The generated tests, and the options that choose them."""
import json
import shutil
import tomllib

import pytest

from lab import PLUGIN, ROOT, altered, files, report, requirements_of_iuts, srdlab

# It compares only the low 32 bits of a token.
SHORT_TOKENS = """
tokens = globals().setdefault('tokens', {})
for event in events:
    if event['event'] == 'sent' and event['data'][2:4] == '03':
        if event['data'][24:32] in tokens.get('low', ()):
            events.remove(event)
    elif event['event'] == 'sent' and event['data'][2:4] == '02':
        tokens.setdefault('low', set()).add(event['data'][24:32])
"""
SWEEP = "sweeps/identifiers/receiver-ipv4"


def names(folder):
    return [test["name"] for test in report(folder)["tests"]]


@pytest.mark.slow
def test_the_reference_passes_every_sweep(sweep_run):
    listed = [test["name"] for test in json.loads(srdlab("list", "--json", status=0))["tests"]]
    assert names(sweep_run) == [name for name in listed if name.startswith("sweeps/")]
    assert report(sweep_run)["summary"]["pass"] == len(names(sweep_run)) >= 100
    assert report(sweep_run)["run"]["depth"] == "full"


@pytest.mark.slow
def test_a_sweep_skips_few_of_its_steps_with_the_reference(sweep_run):
    """A misspelt name or a missing context would only make a lenient step be skipped."""
    for test in report(sweep_run)["tests"]:
        assert 8 * test.get("skipped_steps", 0) < test["checked"]["SRD-IUT-1"], test["name"]


def test_a_quick_run_says_so(whole_run):
    assert report(whole_run)["run"]["depth"] == "quick"
    assert not [name for name in names(whole_run) if name.startswith("sweeps/")]
    assert "a quick run without the sweeps" in (whole_run / "index.html").read_text()


@pytest.mark.slow
def test_a_failure_is_shrunk_to_a_plain_scenario_that_fails_under_any_name(tmp_path):
    iut = altered(SHORT_TOKENS)
    output = srdlab("run", "--iut", iut, "--filter", SWEEP, "--out", tmp_path, status=1)
    saved = tmp_path / f"{SWEEP}.srd"
    assert f"({saved}:" in output and f"again: srdlab run {saved}" in output
    assert saved.read_text().count("restart") == 1 and (tmp_path / f"{SWEEP}.pcap").exists()
    srdlab("merge", tmp_path, "--out", tmp_path / "merged", status=1)
    assert (tmp_path / f"merged/{SWEEP}.srd").read_text() == saved.read_text()
    shutil.copy(saved, tmp_path / "renamed.srd")
    assert "SRD-CTX-14" in srdlab("run", tmp_path / "renamed.srd", "--iut", iut, "--seed", 5,
                                  status=1)
    srdlab("run", tmp_path / "renamed.srd", status=0)


def test_without_a_folder_a_failure_names_no_file(tmp_path):
    output = srdlab("run", "--iut", altered(SHORT_TOKENS), "--filter", SWEEP, cwd=tmp_path,
                    status=1)
    assert "(generated:" in output and f"again: srdlab run --full --filter {SWEEP}" in output
    assert not files(tmp_path)


@pytest.mark.parametrize("name", ["network/everything", "sweeps/random/marks"])
def test_each_of_several_seeds_runs_as_it_would_alone(name, tmp_path):
    run = ["run", "--plugin", PLUGIN, "--filter", name, "--keep", "--out", tmp_path]
    srdlab(*run, "--seed", 7, "--seeds", 2, "--jobs", 2, status=0)
    assert names(tmp_path) == [f"{name}/seed-7", f"{name}/seed-8"]
    assert report(tmp_path)["run"]["seeds"] == 2
    assert report(tmp_path)["tests"][1]["again"].endswith("--seed 8")
    first, second = ((tmp_path / f"{label}.pcap").read_bytes() for label in names(tmp_path))
    srdlab(*run, "--seed", 8, status=0)
    assert first != second == (tmp_path / f"{name}.pcap").read_bytes()


def test_exclusions_come_off_what_the_filters_chose(tmp_path):
    srdlab("run", "--filter", "ud", "--filter", "rnr/st*", "--exclude", "ud", "--out", tmp_path,
           status=0)
    assert names(tmp_path) == ["rnr/storm"] and report(tmp_path)["run"]["excluded"] == "ud"
    assert "in part" in srdlab("run", "--quick", "--filter", "ud", "--exclude", "sweeps", status=0)


def test_a_jump_lets_pending_work_run_its_course(tmp_path):
    (tmp_path / "a.srd").write_text("post send as w\njump 1000s\n"
                                    "expect completion wr=w status=unreachable\n")
    srdlab("run", tmp_path, status=0)


@pytest.mark.parametrize("options, message", [
    (["--quick", "--full"], "not both"),
    (["--quick", "--filter", "sweeps"], "only a full run has sweeps"),
    (["--fabric", "live", "--filter", "sweeps"], "only a full run has sweeps"),
    (["--seeds", 0], "from 1 to 1000"),
    (["--seeds", 1001], "from 1 to 1000"),
    (["--exclude", "nothing"], "no test matches 'nothing'"),
    (["--exclude", "*"], "leave no test"),
])
def test_a_wrong_choice_of_tests_is_refused(options, message):
    assert message in srdlab("run", *options, status=2)


def test_every_requirement_has_a_planted_fault():
    faults = tomllib.loads((ROOT / "conformance/suite/faults/faults.toml").read_text())
    assert {fault["breaks"] for fault in faults.values()} == requirements_of_iuts()


def test_a_sender_of_nothing_is_not_told_that_it_sent_too_much(tmp_path):
    iut = altered("events[:] = [event for event in events if event['event'] != 'sent']")
    srdlab("run", "--iut", iut, "--filter", "network/*bottleneck", "--filter", "network/incast",
           "--filter", "network/shallow-*", "--out", tmp_path, status=1)
    assert "SRD-CC-3" not in {violation["requirement"] for test in report(tmp_path)["tests"]
                              for violation in test["violations"]}
