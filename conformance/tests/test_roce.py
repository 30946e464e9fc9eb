"""The profile `roce`: against our endpoint in virtual time, and a sample against Soft-RoCE."""
import json
import os
import platform
import re
import shlex
import sys
import tomllib

import pytest

from lab import BUILD, CAPTURES, PLUGIN, ROOT, SRDLAB, audit, blocks, files, report, srdlab

sys.path.insert(0, str(ROOT / "conformance/suite/faults"))
import builder  # noqa: E402

ENDPOINT = BUILD / "lib/srd-roce-endpoint.so"
FAULTS = ROOT / "conformance/suite/faults/roce.toml"
IUT = "192.0.2.1"


def rules():
    listed = json.loads(srdlab("list", "--json", status=0))["requirements"]
    return {rule["id"] for rule in listed if rule["profile"] == "roce"}


def scenario(folder, text):
    path = folder / "test.srd"
    path.write_text(f"profile roce\n{text}\n")
    return path


@pytest.fixture(scope="module")
def whole_run(tmp_path_factory):
    out = tmp_path_factory.mktemp("roce")
    srdlab("run", "--plugin", ENDPOINT, "--out", out, "--keep", "--seed", 5, status=0)
    return out


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    maker = builder.Builder(SRDLAB, tmp_path_factory.mktemp("planted"),
                            source_folders=builder.ROCE_FOLDERS)
    entries = {entry.name: entry for entry in builder.load(FAULTS)}
    return lambda name: maker.build(name, entries[name].sources(maker.files))


def test_the_endpoint_passes_every_test(whole_run):
    tests = report(whole_run)["tests"]
    assert len(tests) >= 80
    assert [test["name"] for test in tests if test["verdict"] != "pass"] == []


def test_every_rule_has_a_test_and_a_planted_mistake(whole_run):
    cited = {rule for test in report(whole_run)["tests"] for rule in test["requirements"]}
    broken = {entry.get("breaks") for entry in tomllib.loads(FAULTS.read_text()).values()}
    assert len(rules()) >= 38
    assert rules() <= cited
    assert rules() <= broken


def test_the_report_lists_the_rules_of_roce_alone(whole_run):
    page = (whole_run / "index.html").read_text()
    assert set(re.findall(r'<tr id="([A-Z]+-[A-Z]+-\d+)"', page)) == rules()


@pytest.mark.slow
def test_audit_blames_the_endpoint_for_nothing_in_any_capture(whole_run):
    captures = [path for path in whole_run.rglob("*.pcap") if "sweeps" not in path.parts]
    assert len(captures) >= 80
    for capture in captures:
        if "icrc" not in capture.name:
            found = audit(capture, status=None)["violations"]
            assert [each for each in found if each["device"].startswith(IUT + ":")] == [], capture


@pytest.mark.slow
def test_a_process_and_a_plugin_give_the_same_run(tmp_path):
    served = shlex.join([str(SRDLAB), "serve", str(ENDPOINT)])
    for name, choice in ("process", ["--iut", served]), ("plugin", ["--plugin", ENDPOINT]):
        srdlab("run", *choice, "--quick", "--keep", "--out", tmp_path / name, status=0)
    process, plugin = ({path: data for path, data in files(tmp_path / name).items()
                        if path.suffix in (".txt", ".pcap")} for name in ("process", "plugin"))
    assert len(process) > 160
    assert process == plugin


@pytest.mark.slow
def test_explore_passes_the_endpoint(tmp_path):
    assert "200 pass" in srdlab("explore", "--plugin", ENDPOINT, "--seeds", 200, "--out", tmp_path,
                                status=0)


def test_an_added_impairment_reaches_the_network_tests(tmp_path):
    srdlab("run", "--plugin", ENDPOINT, "--filter", "roce/network/clean", "--netem", "loss 5%",
           "--out", tmp_path, status=0)
    assert report(tmp_path)["tests"][0]["traffic"]["dropped"] > 0


@pytest.mark.once
def test_a_failed_sweep_is_shrunk_to_one_case_and_plotted(planted, tmp_path):
    plugin = planted("duplicate-atomic-runs-again")
    srdlab("run", "--plugin", plugin, "--filter", "roce/sweeps/duplicates", "--out", tmp_path,
           status=1)
    saved = tmp_path / "roce/sweeps/duplicates.srd"
    assert saved.read_text().count("connect") == 1
    assert "ROCE-RSP-5" in srdlab("run", saved, "--plugin", plugin, status=1)
    srdlab("run", saved, "--plugin", ENDPOINT, status=0)
    page = (tmp_path / "index.html").read_text()
    assert "Atomic Acknowledge" in page and "peer to iut, with the frame numbers of iut" in page


@pytest.mark.once
@pytest.mark.parametrize("fault, rule", [("duplicate-read-unanswered", "ROCE-RSP-4"),
                                         ("partial-read-keeps-its-address", "ROCE-REQ-4")])
def test_a_capture_of_soft_roce_brings_out_a_planted_bug(planted, fault, rule):
    capture = CAPTURES / "roce/soft-roce-6.12.pcap.gz"
    assert "2 pass" in srdlab("replay", capture, "--plugin", ENDPOINT, status=0)
    assert rule in srdlab("replay", capture, "--plugin", planted(fault), status=1)


@pytest.mark.parametrize("number", [0, 1])
def test_the_examples_of_the_manual_pass(tmp_path, number):
    example = blocks("docs/roce-devices.md", "srd")[number]
    (tmp_path / "example.srd").write_text(example)
    srdlab("run", tmp_path / "example.srd", "--plugin", ENDPOINT, status=0)


def test_a_failed_step_is_told_in_roces_words(tmp_path):
    path = scenario(tmp_path, "inject send psn=+2\nexpect ack psn=+0 verdict=rnr")
    assert ("did not send an ACK with PSN +0 and verdict rnr within 400 ms; the nearest was its "
            "ACK for PSN +0 at 1 us, which had verdict sequence"
            ) in srdlab("run", path, "--plugin", ENDPOINT, status=1)


def test_an_unexpected_nak_is_told_with_its_verdict(tmp_path):
    path = scenario(tmp_path, "inject read length=64\nexpect response")
    assert "an ACK for PSN +0 with verdict remote_access" in srdlab("run", path, "--plugin",
                                                                    ENDPOINT, status=1)


@pytest.mark.parametrize("text, cause", [
    ("post send psn=+5", "'psn' has no meaning here"),
    ("connect pkey=3", "'pkey' has no meaning here"),
    ("open", "'open' is not a statement"),
    ("inject send token=1", "no key called 'token'"),
    ("inject ack part=first", "'part' has no meaning here"),
    ("extensions ecn\npost send", "only SRD has extensions"),
    ("connect path_mtu=1000", "path_mtu is 256, 512, 1024, 2048 or 4096"),
    ("connect path_mtu=4096", "needs a larger 'mtu'"),
    ("connect max_rd_atomic=17", "max_rd_atomic is at most 16"),
    ("hosts a b c\npost send", "a RoCE network has two hosts"),
])
def test_a_wrong_scenario_is_refused_with_the_cause(tmp_path, text, cause):
    assert cause in srdlab("run", scenario(tmp_path, text), "--plugin", ENDPOINT, status=2)


@pytest.mark.parametrize("arguments, cause", [
    (["run", "--plugin", ENDPOINT, "--profile", "service"], "cannot be tested as 'service'"),
    (["run", "--plugin", PLUGIN, "--profile", "roce"], "cannot be tested as 'roce'"),
    (["run", "--plugin", PLUGIN, "--filter", "roce/plain"], "none of those tests"),
    (["run", "--profile", "roce", "--jobs", "2"], "one test at a time"),
    (["check", "--plugin", ENDPOINT], "cannot be tested as 'service'"),
])
def test_options_that_do_not_suit_the_profile_are_refused(arguments, cause):
    assert cause in srdlab(*arguments, status=2)


def test_a_scenario_of_the_other_protocol_is_unsupported(tmp_path):
    scenario(tmp_path, "post send\nexpect send")
    (tmp_path / "srd.srd").write_text("post send\nexpect open\n")
    for plugin in ENDPOINT, PLUGIN:
        output = srdlab("run", tmp_path, "--plugin", plugin, status=0)
        assert "1 pass, 0 fail, 0 warn, 1 unsupported" in output


def test_a_folder_without_a_kernel_is_refused(tmp_path):
    output = srdlab("run", "--profile", "roce", env={"SRDLAB_KERNEL": str(tmp_path)}, status=2)
    assert "unpack-kernel" in output or platform.machine() != "x86_64"


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("SRDLAB_KERNEL"),
                    reason="SOFT-ROCE WAS NOT TESTED: SRDLAB_KERNEL is not set")
def test_a_sample_of_the_suite_on_soft_roce(tmp_path):
    """Linux 6.1 crashes at the third test from the end, so the others need a second guest."""
    lengths = ["roce/responder/long-only", "roce/responder/short-first"]
    wrong = ["roce/responder/empty-write-with-bytes", *lengths]
    right = ["roce/format/pad", "roce/network/duplication", "roce/plain/atomics-in",
             "roce/plain/reads", "roce/requester/goes-back", "roce/responder/duplicate-atomic"]
    srdlab("run", *(word for name in right + wrong for word in ("--filter", name)),
           "--out", tmp_path, status=1)
    found = report(tmp_path)
    verdicts = {test["name"]: test["verdict"] for test in found["tests"]}
    checks_lengths = not found["run"]["kernel"].startswith("Linux 6.1.")
    assert verdicts == {**dict.fromkeys(right, "pass"), **dict.fromkeys(wrong, "fail"),
                        **dict.fromkeys(lengths if checks_lengths else [], "pass")}
    assert checks_lengths or (tmp_path / "roce/responder/long-only.pcap").exists()
