# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs the real tshark with the plugin, in a home folder of its own."""

import atexit
import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SRDLAB_BUILD", ROOT / "build/gcc"))
PLUGIN = BUILD / "lib/srd.so"
NOBODY = 65534
FORWARD_LINKS = {"analysis.acked_in", "analysis.verdict", "analysis.spurious_shown_in",
                 "analysis.answered_in", "analysis.lost", "analysis.resent_in",
                 "analysis.expired_in", "analysis.lease_over_in"}


def need_plugin():
    if not shutil.which("tshark"):
        pytest.skip("NOT TESTED: the dissector, because tshark is missing")
    if not PLUGIN.exists():
        pytest.skip(f"NOT TESTED: the dissector, because {PLUGIN} is not built")


@functools.cache
def release():
    """The name of Wireshark's folder for plugins, such as 4.0."""
    text = subprocess.run(["tshark", "--version"], capture_output=True, text=True).stdout
    return re.search(r"\d+\.\d+", text).group()


def chown_to_test_user(folder):
    """Wireshark ignores personal plugins under root, so root's tests run as nobody."""
    if os.geteuid() == 0:
        for path in [folder, *folder.rglob("*")]:
            os.chown(path, NOBODY, NOBODY)


def new_home():
    """Not pytest's tmp_path, which only its owner may enter."""
    home = Path(tempfile.mkdtemp(prefix="srd-wireshark-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    chown_to_test_user(home)
    return home


def run_as_user(command, home, **options):
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    environment = {"HOME": str(home), "PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8"}
    return subprocess.run(command, cwd=home, env=environment, capture_output=True, timeout=120,
                          **user, **options)


@functools.cache
def home_with(*plugins):
    need_plugin()
    home = new_home()
    folder = home / ".local/lib/wireshark/plugins" / release() / "epan"
    folder.mkdir(parents=True)
    for plugin in (PLUGIN, *plugins):
        shutil.copy(plugin, folder)
    shutil.copytree(ROOT / "dissector/profile", home / ".config/wireshark/profiles/SRD")
    shutil.copy(ROOT / "dissector/tests/sub.lua", home)
    chown_to_test_user(home)
    return home


def tshark(*arguments, capture=None, home=None):
    """Returns tshark's output. Anything on stderr, such as a dissector bug, fails the test."""
    home = home or home_with()
    with tempfile.NamedTemporaryFile(dir=home) as file:
        if capture is not None:
            Path(file.name).write_bytes(capture)
            Path(file.name).chmod(0o644)
            arguments = ("-n", "-r", file.name, *arguments)
        done = run_as_user(["tshark", *arguments], home)
    assert (done.returncode, done.stderr.decode()) == (0, "")
    return done.stdout.decode()


def columns(capture, names, *arguments, home=None):
    """For each frame, a dictionary of the named fields as tshark prints them."""
    options = [word for name in names for word in ("-e", name)]
    text = tshark("-T", "fields", *options, *arguments, capture=capture, home=home)
    return [dict(zip(names, line.split("\t"))) for line in text.splitlines()]


class Fields(dict):
    """One SRD packet: from a field's name without `srd.` to its values, in order."""

    def text(self, name):
        (value,) = self.get(name, [None])
        return value

    def number(self, name):
        return int(self.text(name), 0) if name in self else None

    def numbers(self, name):
        return [int(value, 0) for value in self.get(name, [])]

    def bytes(self, name):
        return bytes.fromhex((self.text(name) or "").replace(":", ""))

    def microseconds(self, name):
        return round(float(self.text(name)) * 1e6) if name in self else None

    def without(self, names):
        return {name: values for name, values in self.items() if name not in names}


def flatten(pairs, fields):
    for name, value in pairs:
        if isinstance(value, list):
            flatten(value, fields)
            value = ""
        fields.setdefault(name.removeprefix("srd."), []).append(value)
    return fields


def frames_of(text):
    """From -T json, each frame's layers. Names repeat, so an object is a list of pairs."""
    frames = json.loads(text, object_pairs_hook=list)
    return [dict(dict(frame)["_source"])["layers"] for frame in frames]


def dissect(capture, *arguments):
    """For each frame, its SRD packets."""
    text = tshark("-T", "json", "-J", "srd", *arguments, capture=capture)
    return [[flatten(tree, Fields()) for name, tree in layers if name == "srd"]
            for layers in frames_of(text)]


def tables(text):
    """The output of -z: from each table's title to its rows."""
    found = {}
    for block in re.findall(r"^(SRD \w+):\n.*\n(.*)\n.*\n((?:.*\|\n)*)", text, re.MULTILINE):
        title, head, body = block
        names = [name.strip() for name in head.split("|")[:-1]]
        found[title] = [dict(zip(names, map(str.strip, line.split("|"))))
                        for line in body.splitlines()]
    return found
