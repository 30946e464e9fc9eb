"""Each folder of conformance/ can use only the public headers of the folders before it."""
import graphlib
import json
import pathlib
import re
import shlex
import subprocess

import pytest

from lab import BUILD, ROOT

pytestmark = pytest.mark.once
TOP = ROOT / "conformance"
ORDER = ["include", "common", "capture", "network", "protocols", "iut", "runner", "report",
         "device", "bench", "cli", "suite", "adapters", "tests"]


def layer(path):
    return ORDER.index(path.relative_to(TOP).parts[0])


def compilations():
    """Each source file of conformance/, with the compiler and its options for headers."""
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = pathlib.Path(entry["file"])
        options = re.findall(r"-D_GNU_SOURCE|-I\S+|-isystem \S+", entry["command"])
        if source.is_relative_to(TOP):
            yield source, ["cc", *shlex.split(" ".join(options))]


def test_the_folders_are_those_of_the_manual_and_in_its_order():
    folders = {path.name for path in TOP.iterdir() if path.is_dir()}
    page = (ROOT / "docs/architecture.md").read_text()
    assert folders == set(ORDER)
    assert list(dict.fromkeys(re.findall(r"^\| `(\w+)/", page, re.MULTILINE))) == ORDER


def test_no_header_of_a_later_folder_is_on_any_include_path():
    reachable = {(source.parent, pathlib.Path(word[2:]))
                 for source, command in compilations() for word in command if word.startswith("-I")}
    pairs = [(folder, header.resolve()) for folder, root in reachable
             for header in root.rglob("*.h") if header.resolve().is_relative_to(TOP)]
    assert len(pairs) > 100
    assert {(folder, header) for folder, header in pairs if layer(header) > layer(folder)} == set()


@pytest.mark.parametrize("header, compiles", [
    ("network/model/netem.h", True),
    ("protocols/srd/monitor/receiver.h", False),  # private to a library that it uses
    ("protocols/srd/scan/scan.h", False),  # public, in a library that it does not use
    ("runner/session/session.h", False),  # public, in a library that uses it
])
def test_what_the_testbed_can_include(header, compiles):
    command = dict(compilations())[TOP / "runner/testbed/testbed.c"]
    done = subprocess.run([*command, "-fsyntax-only", "-xc", "-"], input=f'#include "{header}"\n',
                          capture_output=True, text=True)
    assert (TOP / header).exists()
    assert (done.returncode == 0) == compiles, done.stderr


def test_no_include_climbs_out_of_its_library():
    climbing = [path for path in TOP.rglob("*.[ch]") for up in re.findall(
        r'#include "((?:\.\./)+)', path.read_text()) if up != "../" or path.parent.name != "tests"]
    assert climbing == []


def symbols(path, option):
    listing = subprocess.check_output(["nm", "-gj", option, path], text=True)
    return set(listing.split())


@pytest.mark.parametrize("pattern", ["**/liblab-*.a", "runner/**/lab-testbed.dir/**/*.o"])
def test_calls_form_no_cycle(pattern):
    parts = list((BUILD / "conformance").glob(pattern))
    defined = {part: symbols(part, "--defined-only") for part in parts}
    needed = {part: symbols(part, "--undefined-only") - defined[part] for part in parts}
    calls = {part: [other for other in parts if needed[part] & defined[other]] for part in parts}
    assert any(calls.values())
    graphlib.TopologicalSorter(calls).prepare()


def generic_sources():
    """The files that serve every protocol."""
    return [path for folder in ("iut", "runner", "report", "cli")
            for path in (TOP / folder).rglob("*.[ch]")
            if not re.search(r"\b(srd|roce)[_/]|/tests/", str(path.relative_to(TOP)))]


def test_generic_files_include_no_header_of_one_protocol():
    """Only the headers have the names of a protocol's packet types, fields and keys."""
    including = {str(path.relative_to(TOP)) for path in generic_sources()
                 if re.search(r'#include "protocols/(srd|roce)/', path.read_text())}
    assert including == {"report/audit/audit.c"}  # which puts the auditors together


def test_generic_files_cite_only_the_requirements_of_adapters_and_of_the_service():
    cited = {name for path in generic_sources()
             for name in re.findall(r'"((?:SRD|ROCE)-[A-Z]+-\d+)"', path.read_text())}
    assert cited == {"SRD-IUT-1", "SRD-TIME-1", "SRD-RCV-3", "SRD-SVC-1"}
