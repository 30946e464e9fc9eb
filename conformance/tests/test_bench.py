"""srdlab bench. No result that depends on the wall clock is asserted."""
import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from lab import BUILD, ENVIRONMENT, SRDLAB, benchmark, srdlab

pytestmark = pytest.mark.once


@pytest.mark.slow
def test_the_reference_meets_all_targets_but_one_in_the_sim_fabric(tmp_path):
    names = ["incast", "fairness", "ecmp", "failover", "loss", "reordering"]
    srdlab("bench", "--repeats", 1, "--out", tmp_path, *names, status=1)
    results = json.loads((tmp_path / "bench.json").read_text())
    # docs/figures.md states this miss, which is larger at 80 us.
    missed = {result["name"]: result["value"] for result in results["results"] if not result["met"]}
    assert list(missed) == ["fairness/worst-window"] and missed["fairness/worst-window"] > 0.85
    assert {result["name"].split("/")[0] for result in results["results"]} == set(names)
    beside = {figure["name"]: figure["value"] for figure in results["beside"]}
    assert beside["incast/cold/resent/fixed-1"] < 1 < beside["incast/cold/resent/fixed-bdp"]
    assert beside["ecmp/sprayed/median/fixed-1"] > 20
    assert beside["ecmp/one-path/slowest"] > 1.5 * beside["ecmp/sprayed/slowest"]
    assert beside["fairness/worst-window/rtt-80us"] > 0.65
    assert beside["reordering/jumps/goodput/rtt-80us"] > 90
    assert all(beside[f"failover/route-{n}-times-as-long"] < 20 for n in (2, 3, 10))
    assert len(list(ElementTree.parse(tmp_path / "fairness.svg").iter())) > 48


@pytest.mark.slow
@pytest.mark.parametrize("loss", [0, 1])
def test_jitter_does_not_hold_the_reference_to_one_packet_in_a_round_trip(loss):
    """That would be a slowdown of about 50."""
    assert max(benchmark("jitter").slowdowns(BUILD, [2000], [15, 20, 30], loss, range(1, 13))) < 16


def sweep(name):
    results = json.loads(srdlab("bench", "--json", f"sweep/{name}", status=(0, 1)))
    return {figure["name"].split("/")[-1]: figure["value"]
            for figure in results["results"] + results["beside"]}


@pytest.mark.slow
def test_a_sample_of_ordinary_networks_is_served_well():
    figures = sweep("quick")
    assert figures["tried"] == 24 and figures["served-well"] > 95
    assert figures["with-a-failed-wr"] == figures["under-half-used"] == 0


@pytest.mark.slow
@pytest.mark.parametrize("number", [110595, 113570, 213476])
def test_no_wr_fails_in_a_crowd_whose_turn_is_a_tenth_of_the_deadline(number):
    figures = sweep(number)
    assert figures["failed"] == 0 and figures["used"] > 80 and figures["fairness"] > 0.9


@pytest.mark.long
def test_an_idle_peer_costs_at_most_512_bytes():
    results = json.loads(srdlab("bench", "--json", "--repeats", 1, "scale", status=(0, 1)))
    values = {result["name"]: result["value"] for result in results["results"]}
    assert values["scale/memory/idle/both"] <= 512


def test_a_name_that_the_sweep_lacks_is_refused():
    assert "sweep/NUMBER" in srdlab("bench", "sweep/fast", status=2)


def fat_tree(name, *options):
    results = json.loads(srdlab("bench", "--json", f"fat-tree/{name}", *options, status=0))
    return {figure["name"]: figure["samples"] for figure in results["results"] + results["beside"]}


def test_a_name_and_a_seed_choose_the_cases_of_the_fat_tree():
    row = fat_tree("32-to-1-100kb/no-ecn", "--repeats", 2)
    assert set(row) == {f"fat-tree/32-to-1-100kb/no-ecn/{controller}/{figure}"
                        for controller in ("default", "nscc", "fixed")
                        for figure in ("slowest", "resent", "dropped", "marked")}
    first, second = row["fat-tree/32-to-1-100kb/no-ecn/fixed/slowest"]
    assert first != second and min(first, second) > 0.9
    alone = fat_tree("32*100kb/no-ecn/fixed", "--seed", 2, "--repeats", 1)
    assert alone == {name: samples[1:] for name, samples in row.items() if "/fixed/" in name}


def test_the_fat_tree_marks_packets_only_with_the_extension():
    row = fat_tree("32-to-1-100kb/*/fixed", "--repeats", 1)
    assert row["fat-tree/32-to-1-100kb/ecn/fixed/marked"][0] > 10
    assert row["fat-tree/32-to-1-100kb/no-ecn/fixed/marked"] == [0]


def with_a_program(folder, script):
    """Runs a copy of srdlab whose sim benchmark is that script."""
    (folder / "libexec/srdlab").mkdir(parents=True)
    (folder / "bin").mkdir()
    program = folder / "libexec/srdlab/bench-sim"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    done = subprocess.run([shutil.copy(SRDLAB, folder / "bin"), "bench", "--json", "loss"],
                          env=ENVIRONMENT, capture_output=True, text=True)
    return done.returncode, json.loads(done.stdout), done.stderr


@pytest.mark.parametrize("bound, status", [("at most", 0), ("at least", 1)])
def test_the_median_is_compared_with_the_target(bound, status, tmp_path):
    line = {"name": "loss/x", "value": "VALUE", "unit": "", "bound": bound, "target": 10}
    script = "echo '" + json.dumps(line).replace('"VALUE"', "'$(($2 * $2))'") + "'"
    outcome, results, _ = with_a_program(tmp_path, script)
    result, = results["results"]
    assert [result[key] for key in ("least", "value", "most", "met")] == [1, 9, 25, status == 0]
    assert outcome == status


@pytest.mark.parametrize("script, message", [
    ("echo no cable >&2; exit 2", "no cable"), ("true", "measured nothing"),
    ("echo 5", "no figure"), ("kill -9 $$", "died")])
def test_what_was_not_measured_is_no_pass(script, message, tmp_path):
    status, results, errors = with_a_program(tmp_path, script)
    assert status == 2 and "NOT MEASURED" in errors and message in results["errors"][0]["reason"]


def test_a_part_that_was_not_measured_is_named_once_beside_the_rest(tmp_path):
    lines = [{"name": "loss/x", "reason": "no driver"}, {"name": "loss/y", "value": 3, "unit": ""}]
    status, results, errors = with_a_program(
        tmp_path, "\n".join(f"echo '{json.dumps(line)}'" for line in lines))
    assert status == 2 and errors == "srdlab: 'loss/x' was NOT MEASURED: no driver\n"
    assert results["errors"] == lines[:1] and results["beside"][0]["samples"] == [3] * 5


@pytest.mark.parametrize("mode", ["stream", "ping"])
@pytest.mark.parametrize("transport", ["srd", "udp", "tcp", "enet", "usrsctp", "rxd"])
def test_each_peer_carries_messages(transport, mode, free_port):
    addresses = [f"127.0.0.{host}:{free_port}" for host in (2, 3)]

    def start(role, order):
        process = subprocess.Popen([BUILD / f"libexec/srdlab/peer-{transport}", role, mode,
                                    *addresses[::order], "8192", "9000", "100ms", "0"],
                                   stdout=subprocess.PIPE, text=True)
        assert process.stdout.readline() == "ready\n"
        return process

    with start("server", 1) as server, start("client", -1) as client:
        measuring, other = (server, client) if mode == "stream" else (client, server)
        lines = measuring.stdout.readlines()
        other.kill()
    assert measuring.returncode == 0 and "unanswered\n" not in lines and lines


@pytest.mark.parametrize("words, message", [(["walk"], "no benchmark 'walk'"),
                                            (["loss/goodput"], "no benchmark 'loss/goodput'"),
                                            (["fat-tree/32"], "no case has that name"),
                                            (["fat-tree", "fat-tree/*"], "only one name"),
                                            (["--seed", "x"], "--seed takes"),
                                            (["--repeats", "0"], "--repeats takes"),
                                            (["--out", "/dev/null/x", "loss"], "/dev/null/x")])
def test_bad_input_is_named(words, message):
    assert message in srdlab("bench", *words, status=2)


def test_a_lease_adds_under_two_round_trips_and_the_model_shows_where_stateless_loses():
    def figures(name):
        results = json.loads(srdlab("bench", "--json", "--repeats", 1, name, status=0))
        return {figure["name"]: figure["value"] for figure in results["beside"]}

    assert [1 <= added < 2 for added in figures("stateless/lease").values()] == [True, True]
    model = figures("stateless/modelled")
    assert model["stateless/modelled/400/against-qp-pairs/middle"] == pytest.approx(
        (1 + (1 - 256 / 400) * 10 / 4) / 1.3, rel=1e-4)
    assert model["stateless/modelled/400/against-device-pairs/loses"] == 100
