"""Lists the names that users' scripts depend on, by asking today's programs and build."""
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import BUILD, ROOT, srdlab

sys.path.insert(0, str(ROOT / "dissector/tests"))

import shark  # noqa: E402

PROGRAMS_WITH_FLAGS = ["srd-device", "srd-faulty-iut", "srd-roce-iut", "srd-tunnel"]
PROTOCOL = r"(?:srd|srd_tunnel|efa_rdm|roce)"
# The other variables of the glossary are for the project's own tests, or private to srdlab.
USERS_VARIABLES = r"(?s)### Environment variables(.*?)\| `SRDLAB_BUILD`"


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def exported():
    symbols = output_of("nm", "-Dj", "--defined-only", BUILD / "lib/libsrd.so").split()
    return {symbol for symbol in symbols if "@" in symbol or not symbol.startswith("SRD_")}


def help_of(*command):
    """Without its examples of other programs' flags."""
    done = subprocess.run([*command, "--help"], capture_output=True, text=True, timeout=60)
    return re.sub(r"(srdlab|cmake) [\w ]*--.*", "", done.stdout + done.stderr)


def first_words(text):
    """What starts each row of a table in a --help text."""
    return re.findall(r"^  ([a-z][\w-]*) ", text, re.MULTILINE)


def flags_of_command(command):
    text = srdlab(command, "--help", status=0)
    for short, flag, value in re.findall(r"^  (?:(-.), )?(--[\w-]+)(?:=(\S+))?", text, re.M):
        yield from filter(None, [short, flag])
        if re.fullmatch(r"[a-z]+(\|[a-z]+)+", value):
            yield from (f"{flag}={choice}" for choice in value.split("|"))
    if command in ("bench", "control"):
        yield from first_words(text.split("\n", 2)[2])


def flags():
    found = {f"{command} {flag}" for command in first_words(srdlab("--help", status=0))
             for flag in flags_of_command(command)}
    helps = {name: help_of(BUILD / "bin" / name) for name in PROGRAMS_WITH_FLAGS}
    helps["dev"] = help_of(ROOT / "dev")
    helps["dev fuzz"] = help_of(sys.executable, ROOT / "fuzz/campaign")
    cases = re.findall(r"^([a-z][a-z |-]*)\)$", (ROOT / "dev").read_text(), re.MULTILINE)
    found |= {f"dev {command}" for case in cases for command in case.split(" | ")}
    return found | {f"{program} {flag}" for program, text in helps.items()
                    for flag in re.findall(r"--[a-z][\w-]*", text)}


def from_tshark(pattern, *arguments):
    done = shark.run_as_user(["tshark", *arguments], shark.home_with(), text=True)
    return {" ".join(found.groups())
            for found in re.finditer(pattern, done.stdout + done.stderr, re.MULTILINE)}


def fields():
    return from_tshark(rf"^F\t[^\t]*\t({PROTOCOL}\.\S+)\t(\S+)", "-G", "fields")


def wireshark():
    """Besides fields. A filter can name a value, as in srd.type == "GRANT"."""
    kinds = {"value": from_tshark(rf"^V\t({PROTOCOL}\.\S+)\t\S+\t(\S+)$", "-G", "values"),
             "preference": from_tshark(rf"^#({PROTOCOL}\.\S+):", "-G", "defaultprefs"),
             "tap": from_tshark(rf"^ +({PROTOCOL},\S+)", "-z", "help")}
    return {f"{kind} {name}" for kind, names in kinds.items() for name in names}


def requirements():
    return {item["id"] for item in json.loads(srdlab("list", "--json", status=0))["requirements"]}


def tests():
    """Lists of deviations and --filter name them. `srdlab check --keep` names files after its."""
    listed = json.loads(srdlab("list", "--json", status=0))["tests"]
    return ({f"{test['profile']} {test['name']}" for test in listed}
            | {f"check {path.stem}" for path in (BUILD / "share/srdlab/adapter").glob("*.srd")}
            | {f"fuzz {path.stem}" for path in (ROOT / "fuzz/corpus").glob("*.zip")})


def variables():
    """Those that the manual offers, and that some program or library has as a string."""
    table = re.search(USERS_VARIABLES, (ROOT / "docs/glossary.md").read_text())[1]
    binaries = [path.read_bytes() for pattern in ("bin/srd*", "bin/fuzz-peer", "lib/libsrdlab-*")
                for path in BUILD.glob(pattern)]
    return {name for name in re.findall(r"`(SRD[A-Z_]+)`", table)
            if any(name.encode() + b"\0" in binary for binary in binaries)}


def installed():
    """The files that a user's command or build names. The others are found by srdlab itself."""
    patterns = ["bin/*", "include/*/*", "lib*/libsrd*.a", "lib*/libsrd.so", "lib*/libsrd.so.1",
                "lib*/pkgconfig/*", "lib*/cmake/srd/srd-config.cmake", "lib/srdlab/srd-*.so",
                "lib/systemd/system/*", "share/srdlab/traces/*",
                "share/srdlab/examples/*/*.deviations"]
    with tempfile.TemporaryDirectory() as prefix:
        output_of("cmake", "--install", BUILD, "--prefix", prefix)
        return {str(path.relative_to(prefix)).replace("lib64/", "lib/")
                for pattern in patterns for path in Path(prefix).glob(pattern)}


def cmake():
    options = re.findall(r"^option\((\w+)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE)
    presets = json.loads((ROOT / "CMakePresets.json").read_text())["configurePresets"]
    return {f"option {name}" for name in options} | {f"preset {each['name']}" for each in presets}
