"""The shipped suite against the reference."""
import json
import re
import socket
import subprocess
import threading
import xml.etree.ElementTree as ElementTree

import pytest

from lab import PLUGIN, REFERENCE, ROOT, altered, files, report, requirements_of_iuts, srdlab


def test_the_reference_passes_every_test(whole_run):
    result = report(whole_run)
    groups = [test["name"].split("/")[0] for test in result["tests"]]
    assert result["format"] == 1
    assert result["summary"] == dict.fromkeys(["fail", "warn", "unsupported", "error"], 0) | {
        "pass": len(groups)}
    assert groups.count("traces") >= 15 and groups.count("replay") >= 2
    assert len([group for group in groups if group not in ("traces", "network", "replay")]) >= 60
    assert all(test["requirements"] and test["title"] for test in result["tests"])
    assert len(list(ElementTree.parse(whole_run / "junit.xml").iter("testcase"))) == len(groups)


@pytest.mark.once
@pytest.mark.slow
def test_one_seed_gives_the_same_bytes_on_both_transports_and_in_parallel(whole_run, tmp_path):
    srdlab("run", "--quick", "--out", tmp_path, "--keep", "--jobs", 2, status=0)
    by_plugin, by_command = files(whole_run), files(tmp_path)
    assert by_plugin.keys() == by_command.keys()
    for name, content in by_plugin.items():
        assert content.replace(f" --plugin {PLUGIN}".encode(), b"") == by_command[name], name


def test_a_test_depends_on_the_seed_and_not_on_its_neighbours(whole_run, tmp_path):
    name = "network/everything"
    for seed in 1, 2:
        srdlab("run", "--filter", name, "--seed", seed, "--out", tmp_path, "--keep", status=0)
        same = (tmp_path / f"{name}.pcap").read_bytes() == (whole_run / f"{name}.pcap").read_bytes()
        assert same == (seed == 1)


def test_shards_divide_the_tests(tmp_path):
    names = []
    for shard in "1/3", "2/3", "3/3":
        srdlab("run", "--filter", "ud", "--filter", "r?r/*", "--shard", shard, "--out", tmp_path,
               status=0)
        names += [test["name"] for test in report(tmp_path)["tests"]]
    listed = [test["name"] for test in json.loads(srdlab("list", "--json", status=0))["tests"]]
    assert sorted(names) == [name for name in listed if name.startswith(("ud/", "rnr/"))]


def test_an_iut_that_never_gives_its_next_deadline_passes():
    srdlab("run", "--iut", altered("reply.pop('next', None)"), "--filter", "rnr/retry",
           "--filter", "contexts/expiry", "--filter", "traces/lost-handshake", status=0)


def test_a_missing_capability_is_unsupported_and_alone_is_no_pass():
    iut = altered("reply.pop('capabilities', None)")
    assert "does not declare: read" in srdlab("run", "--iut", iut, "--filter", "rdma/read",
                                              status=2)


@pytest.mark.parametrize("family", [socket.AF_UNIX, socket.AF_INET])
def test_an_iut_on_a_socket(family, tmp_path):
    def serve():
        for _ in range(2):
            with listener.accept()[0] as link:
                adapters.append(subprocess.Popen(REFERENCE, stdin=link, stdout=link))

    adapters = []
    local = family == socket.AF_UNIX
    with socket.create_server(str(tmp_path / "s") if local else ("127.0.0.1", 0),
                              family=family) as listener:
        target = f"unix:{tmp_path}/s" if local else "tcp:%s:%d" % listener.getsockname()
        threading.Thread(target=serve, daemon=True).start()
        srdlab("run", "--iut", target, "--filter", "traces/lost-handshake", status=0)
    assert [adapter.wait(timeout=60) for adapter in adapters] == [0, 0]
    assert "cannot connect" in srdlab("run", "--iut", target, status=2)


def test_an_added_impairment_takes_effect(tmp_path):
    (tmp_path / "dead.trace").write_text("drop\n")
    for option in ("--netem", "loss 100%"), ("--trace", tmp_path / "dead.trace"):
        assert "no WR got through" in srdlab("run", "--filter", "network/clean", *option, status=2)
    srdlab("run", "--filter", "network/clean", "--netem", "loss 10%", status=0)
    srdlab("run", "--profile", "service", "--filter", "truth/dead-peer", "--netem", "loss 100%",
           status=2)


@pytest.mark.slow
@pytest.mark.parametrize("netem", ["delay 1us", "delay 2ms loss 1%"])
def test_a_mild_impairment_leaves_the_reference_its_verdict(netem):
    srdlab("run", "--plugin", PLUGIN, "--profile", "service", "--netem", netem, status=0)


@pytest.mark.slow
def test_every_requirement_is_checked_by_some_test(whole_run, sweep_run, tmp_path):
    srdlab("run", "--iut", "srd-usrsctp-iut", "--filter", "recovery/long-outage", "--out",
           tmp_path, status=0)
    tests = report(whole_run)["tests"]
    assert {name for test in tests + report(sweep_run)["tests"] + report(tmp_path)["tests"]
            for name in test["checked"]} == requirements_of_iuts()
    assert len([test for test in tests if not test["name"].startswith("replay/")]) >= 200


def test_every_id_in_the_tree_is_in_the_spec():
    known = {item["id"] for item in json.loads(srdlab("list", "--json", status=0))["requirements"]}
    cited = {name for folder in ("ref", "conformance", "docs", "spec")
             for path in (ROOT / folder).rglob("*")
             if path.suffix in (".c", ".h", ".md", ".py") and "tests" not in path.parts
             for name in re.findall(r"(?:SRD|ROCE)-[A-Z]+-\d+", path.read_text())}
    assert cited == known
