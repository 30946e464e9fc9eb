"""srd-faulty-iut runs the shipped faulty and unusual implementations by name."""
import re
import subprocess
import tomllib

import pytest

from lab import BUILD, ROOT, report, srdlab

pytestmark = pytest.mark.once
PROGRAM = BUILD / "bin/srd-faulty-iut"
HELLO = '{"op": "hello", "protocol": 1}\n'


def run(*arguments, input=""):
    return subprocess.run([PROGRAM, *arguments], input=input, capture_output=True, text=True)


def test_every_one_is_listed_and_starts():
    names = [name for kind in ("faults", "variants") for name in tomllib.loads(
        (ROOT / f"conformance/suite/faults/{kind}.toml").read_text())]
    assert re.findall(r"^  (\S+)", run("--list").stdout, re.MULTILINE) == names
    for name in names:
        assert '"capabilities"' in run(name, input=HELLO).stdout, name


@pytest.mark.parametrize("name, broken", [
    ("lost-rejection", {"SRD-ACK-2", "SRD-ACK-3"}),
    ("terse-acks", set()),
])
def test_it_has_the_behaviour_that_it_is_named_for(name, broken, tmp_path):
    srdlab("run", "--iut", f"srd-faulty-iut {name}", "--filter", "reliability/lost-rejection",
           "--out", tmp_path, status=1 if broken else 0)
    (test,) = report(tmp_path)["tests"]
    assert {violation["requirement"] for violation in test["violations"]} == broken


@pytest.mark.parametrize("name", ["no-such-fault", "../srd-ref", "", "x" * 5000])
def test_an_unknown_name_is_refused_with_the_way_to_find_one(name):
    done = run(name, input=HELLO)
    assert (done.returncode, done.stdout) == (2, "")
    assert "--list" in done.stderr
