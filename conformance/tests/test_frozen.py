"""What was written against a release, or stored with it, still works. Each folder of frozen/ is one
release's, and never changes."""
import json
import re
import subprocess
import sys

import pytest

from lab import BUILD, PLUGIN, REFERENCE, ROOT, audit, report, srdlab

sys.path.insert(0, str(ROOT / "dissector/tests"))

import shark  # noqa: E402

pytestmark = pytest.mark.once
HEADERS = [path for folder in ("ref", "conformance") for path in (ROOT / folder).rglob("include")]


@pytest.fixture(params=sorted((ROOT / "conformance/tests/frozen").iterdir()), ids=lambda p: p.name)
def frozen(request):
    return request.param


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def members(value, path=""):
    """Each member's path and type."""
    if isinstance(value, dict):
        return {found for key, inner in value.items() if not key.startswith("SRD-")
                for found in members(inner, f"{path}.{key}")}
    if isinstance(value, list):
        return {found for inner in value for found in members(inner, f"{path}[]")}
    return set() if value is None else {f"{path} {type(value).__name__.replace('int', 'float')}"}


def exported():
    symbols = output_of("nm", "-Dj", "--defined-only", BUILD / "lib/libsrd.so").split()
    return {symbol for symbol in symbols if "@" in symbol or not symbol.startswith("SRD_")}


def flags():
    commands = re.findall(r"^  (\w+)", srdlab("--help", status=0), re.MULTILINE)
    return {f"{command} {flag}" for command in commands for flag in re.findall(
        r"^  (?:-., )?(--[\w-]+)", srdlab(command, "--help", status=0), re.MULTILINE)}


def fields():
    listing = shark.run_as_user(["tshark", "-G", "fields"], shark.home_with(), text=True).stdout
    return {" ".join(found) for found in re.findall(
        r"^F\t[^\t]*\t((?:srd|efa_rdm)\.\S+)\t(\S+)", listing, re.MULTILINE)}


def requirements():
    return {item["id"] for item in json.loads(srdlab("list", "--json", status=0))["requirements"]}


@pytest.mark.parametrize("listing", [exported, flags, fields, requirements])
def test_no_name_has_gone(listing, frozen):
    names = set((frozen / f"{listing.__name__}.txt").read_text().splitlines())
    assert names
    assert names - listing() == set()


def test_libsrd_exports_its_headers_functions_and_no_others():
    declared = {name for header in (ROOT / "ref/include/srd").iterdir() for name in re.findall(
        r"^(?!static|typedef)[a-z].*?\b(srd_\w+)\(", header.read_text(), re.MULTILINE)}
    assert {symbol.split("@")[0] for symbol in exported()} == declared


def test_structs_constants_and_functions_are_as_they_were(frozen):
    output_of("cc", "-fsyntax-only", *(f"-I{folder}" for folder in HEADERS), frozen / "layout.h")


def test_an_old_capture_is_read_whole_and_replays(frozen):
    old = json.loads((frozen / "audit.json").read_text())
    new = audit(frozen / "wire.pcap")
    assert members(old) - members(new) == set()
    assert (new["frames"], new["srd_packets"]) == (old["frames"], old["frames"])
    srdlab("replay", frozen / "wire.pcap", "--plugin", PLUGIN, status=0)


def test_old_requests_get_the_old_members_in_reply(frozen):
    lines = (frozen / "adapter.jsonl").read_text().splitlines()
    replies = output_of(REFERENCE, input="".join(line + "\n" for line in lines[::2])).splitlines()
    for old, new in zip(lines[1::2], replies, strict=True):
        assert members(json.loads(old)) - members(json.loads(new)) == set()


def test_old_replies_are_understood(frozen, tmp_path):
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
    srdlab("run", "s.srd", "--iut", f"{sys.executable} old.py '{frozen}/adapter.jsonl'",
           cwd=tmp_path, status=0)


def test_old_scenarios_traces_and_deviations_give_a_report_with_the_old_members(frozen, tmp_path):
    srdlab("run", frozen / "scenarios", "--plugin", PLUGIN, "--deviations", frozen / "deviations",
           "--out", tmp_path, status=0)
    assert report(tmp_path)["summary"] == report(frozen)["summary"]
    assert members(report(frozen)) - members(report(tmp_path)) == set()


def test_an_old_report_opens_whole(frozen, tmp_path):
    srdlab("merge", frozen / "report.json", "--out", tmp_path, status=0)
    srdlab("merge", frozen, "--out", tmp_path, status=0)
    old, new = ([(test["name"], test["verdict"], test["violations"]) for test in whole["tests"]]
                for whole in (report(frozen), report(tmp_path)))
    assert old == new
