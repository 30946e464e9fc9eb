"""What was written against a release, or stored with it, still works.

Each folder of frozen/ has samples from one release, and lists of the names that it added. It never
changes once that release is out."""
import json
import re
import sys

import pytest

import freeze
from frozen_keywords import reserved
from frozen_layout import INCLUDES
from frozen_names import exported, output_of
from frozen_outputs import FROZEN, folders_with, members, plugin_for
from lab import PLUGIN, REFERENCE, ROOT, SRDLAB, audit, report, srdlab

pytestmark = pytest.mark.once
SLOW_LISTINGS = {"keywords", "wireshark", "json_members"}


def for_each_with(name):
    return pytest.mark.parametrize("frozen", folders_with(name),
                                   ids=lambda folder: str(folder.relative_to(FROZEN)))


def check_names(today, frozen):
    assert today and frozen
    if gone := sorted(frozen - today):
        pytest.fail(f"A release had these, so they have to stay, if only as aliases: {gone}")
    if unfrozen := sorted(today - frozen):
        pytest.fail(f"These are new, and not frozen: {unfrozen}\nIf their names are final, run "
                    "'python3 conformance/tests/freeze.py' and commit what it adds to frozen/.")


@pytest.mark.parametrize("listing", [
    pytest.param(listing, marks=[pytest.mark.slow] if listing.__name__ in SLOW_LISTINGS else [])
    for listing in freeze.LISTINGS])
def test_no_name_has_gone_and_every_name_is_frozen(listing):
    check_names(listing(), freeze.frozen(listing))


@pytest.mark.parametrize("today, message", [({"a"}, r"have to stay.*'b'"),
                                            ({"a", "b", "c"}, r"(?s)not frozen.*'c'.*freeze\.py")])
def test_a_lost_or_a_new_name_is_reported(today, message):
    with pytest.raises(pytest.fail.Exception, match=message):
        check_names(today, {"a", "b"})


def test_a_list_is_read_as_it_was_written(tmp_path):
    names = {"alone", "one pair", *(f"run --flag-{number}" for number in range(40)), "run a b"}
    (tmp_path / "names.txt").write_text("".join(freeze.as_lines(names)))
    assert freeze.read(tmp_path / "names.txt") == names


def test_the_same_words_are_reserved():
    """A stored scenario may use any other word as a name, so a new keyword must allow that."""
    assert reserved() == freeze.frozen(reserved)


def test_libsrd_exports_its_headers_functions_and_no_others():
    declared = {name for header in (ROOT / "ref/include/srd").iterdir() for name in re.findall(
        r"^(?!static|typedef)[a-z].*?\b(srd_\w+)\(", header.read_text(), re.MULTILINE)}
    assert {symbol.split("@")[0] for symbol in exported()} == declared


@for_each_with("layout.h")
def test_structs_constants_and_functions_are_as_they_were(frozen):
    output_of("cc", "-fsyntax-only", *INCLUDES, frozen / "layout.h")


@for_each_with("wire.pcap")
def test_an_old_capture_is_read_whole_and_replays(frozen):
    old = json.loads((frozen / "audit.json").read_text())
    new = audit(frozen / "wire.pcap")
    assert members(old) - members(new) == set()
    for name in {"verdict", "frames", "srd_packets", "roce_packets", "tunnel_messages"} & set(old):
        assert new[name] == old[name]
    assert new["srd_packets"] + new["roce_packets"] == old["frames"]
    if frozen.name != "stateless":  # A replay leaves such packets out.
        srdlab("replay", frozen / "wire.pcap", "--plugin", plugin_for(frozen), status=0)


@for_each_with("adapter.jsonl")
def test_old_requests_get_the_old_members_in_reply(frozen):
    lines = (frozen / "adapter.jsonl").read_text().splitlines()
    adapter = [REFERENCE] if plugin_for(frozen) == PLUGIN else [SRDLAB, "serve", plugin_for(frozen)]
    replies = output_of(*adapter, input="".join(line + "\n" for line in lines[::2])).splitlines()
    for old, new in zip(lines[1::2], replies, strict=True):
        assert members(json.loads(old)) - members(json.loads(new)) == set()


def test_old_replies_are_understood(tmp_path):
    (tmp_path / "s.srd").write_text('post send data="hi"\nexpect open\n')
    script = """import json, sys
lines = [json.loads(line) for line in open(sys.argv[1])]
replies = {}
for request, reply in zip(lines[::2], lines[1::2]):
    replies.setdefault(request["op"], reply)
for request in map(json.loads, sys.stdin):
    idle = {"now": request["until"]} if request["op"] == "advance" else {}
    print(json.dumps(idle or replies.get(request["op"], {})), flush=True)
"""
    (tmp_path / "old.py").write_text(script)
    srdlab("run", "s.srd", "--iut", f"{sys.executable} old.py '{FROZEN}/1/adapter.jsonl'",
           cwd=tmp_path, status=0)


@for_each_with("scenarios")
def test_old_scenarios_traces_and_deviations_give_a_report_with_the_old_members(frozen, tmp_path):
    srdlab("run", frozen / "scenarios", "--plugin", plugin_for(frozen), "--deviations",
           frozen / "deviations", "--out", tmp_path, status=0)
    assert report(tmp_path)["summary"] == report(frozen)["summary"]
    assert members(report(frozen)) - members(report(tmp_path)) == set()
    srdlab("diff", frozen, tmp_path, status=0)


@for_each_with("report.json")
def test_an_old_report_opens_whole(frozen, tmp_path):
    srdlab("merge", frozen / "report.json", "--out", tmp_path, status=0)
    srdlab("merge", frozen, "--out", tmp_path, status=0)
    for old, new in zip(report(frozen)["tests"], report(tmp_path)["tests"], strict=True):
        assert {name: new.get(name) for name in old} == old
        for name in {"transcript", "capture", "plots", "perfetto"} & set(old):
            assert (tmp_path / old[name]).read_bytes() == (frozen / old[name]).read_bytes()
