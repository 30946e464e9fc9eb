"""What a newcomer gets for the usual mistakes on the command line."""
import json
import shutil

import pytest

from lab import BUILD, PLUGIN, REFERENCE, report, srdlab
from test_run_workflows import DELIVERS_TWICE

ROCE = BUILD / "lib/srd-roce-endpoint.so"


@pytest.mark.parametrize("name, mode, hint", [
    ("./adapter.so", 0o755, "--plugin"), ("adapter", 0o755, "needs ./"),
    ("./my adapter", 0o755, "quote a name"), ("./adapter", 0o644, "chmod")])
def test_a_file_in_the_place_of_a_command_gets_a_hint(name, mode, hint, tmp_path):
    shutil.copy(PLUGIN if name.endswith(".so") else REFERENCE, tmp_path / name)
    (tmp_path / name).chmod(mode)
    assert hint in srdlab("run", "--iut", name, "--filter", "ud", cwd=tmp_path, status=2)


def test_an_adapter_in_the_place_of_a_scenario_gets_a_hint():
    assert "with --iut" in srdlab("run", REFERENCE, status=2)


def test_check_says_what_to_do_for_roce():
    assert "--filter roce/plain" in srdlab("check", "--plugin", ROCE, status=2)


def test_a_roce_scenario_without_its_profile_gets_a_hint(tmp_path):
    (tmp_path / "s.srd").write_text("rule ROCE-RSP-1\nexpect ack verdict=sequence\n")
    assert "'profile roce'" in srdlab("run", tmp_path / "s.srd", status=2)


@pytest.mark.parametrize("command", ["run", "list"])
def test_a_filter_that_lacks_its_group_is_completed(command):
    assert "mean 'roce/responder'" in srdlab(command, "--filter", "responder", status=2)


@pytest.mark.parametrize("text", ["ud", "ud/", "SRD-ACK-3"])
def test_run_and_list_take_the_same_filters(text, tmp_path):
    listed = json.loads(srdlab("list", "--json", "--filter", text, status=0))
    srdlab("run", "--plugin", PLUGIN, "--filter", text, "--out", tmp_path, status=0)
    assert [test["name"] for test in report(tmp_path)["tests"]] == [
        test["name"] for test in listed["tests"] if test["profile"] == "wire"]
    assert all(test["name"].startswith("ud/") or text in test["requirements"]
               for test in listed["tests"])
    assert 0 < len(listed["requirements"]) < 20


@pytest.mark.parametrize("name", ["ud", "ud/*"])
def test_a_listed_group_is_called_mended_only_if_none_of_it_fails(name, tmp_path):
    (tmp_path / "known").write_text(f"{name} SRD-RCV-3 SRD-WR-1\n")
    options = "--deviations", tmp_path / "known", "--filter", "ud"
    assert "now passes" not in srdlab("run", "--iut", DELIVERS_TWICE, *options, status=0)
    assert srdlab("run", *options, status=0).count("now passes") == 1


def test_a_mistyped_deviation_is_warned_of(tmp_path):
    (tmp_path / "known").write_text("".join(
        f"{name} SRD-UD-1\n" for name in ("ud/sned", "ud/send", "rnr", "mine/test", "rnr/*x")))
    output = srdlab("run", "--deviations", tmp_path / "known", "--filter", "ud", status=0)
    assert output.count("names no test") == 1 and "'ud/sned'" in output


def test_diff_refuses_runs_whose_tests_have_other_names(tmp_path):
    for seeds in 1, 2:
        srdlab("run", "--filter", "ud", "--seeds", seeds, "--out", tmp_path / str(seeds), status=0)
    assert "only one of the runs" in srdlab("diff", tmp_path / "1", tmp_path / "2", status=2)
