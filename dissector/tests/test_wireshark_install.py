# SPDX-License-Identifier: GPL-2.0-or-later
"""dissector/install, run by an ordinary user in an empty home."""

import os
import shutil
import subprocess

import pytest

import shark
from craft import Flow, pcap


@pytest.fixture
def home():
    shark.need_plugin()
    folder = shark.new_home() / "a home"
    shutil.copytree(shark.ROOT / "dissector", folder / "dissector")
    shutil.copy(shark.PLUGIN, folder / "built.so")
    shark.chown_to_test_user(folder)
    return folder


def install(home, *arguments, status=0):
    done = shark.run_as_user(["dissector/install", *arguments], home, text=True)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def profile_in(home):
    return home / ".config/wireshark/profiles/SRD"


@pytest.mark.slow
def test_build_use_and_uninstall(home):
    assert "as root ignores personal plugins" in install(home)
    assert "OPEN Nonce=" in shark.tshark("-C", "SRD", capture=pcap([Flow().open()]), home=home)
    install(home, "--uninstall")
    assert not list(home.glob(".local/**/srd.so")) and not profile_in(home).exists()
    assert install(home, "--uninstall") == ""


def test_edits_are_kept_and_the_rest_is_updated(home):
    colours, preferences = (profile_in(home) / name for name in ("colorfilters", "preferences"))
    install(home, "--plugin", "built.so")
    colours.write_text("# mine\n")
    (home / "dissector/profile/preferences").write_text("# newer\n")

    assert f"Kept {colours}" in install(home, "--plugin", "built.so")
    assert (colours.read_text(), preferences.read_text()) == ("# mine\n", "# newer\n")

    assert "Kept" in install(home, "--uninstall")
    assert list(profile_in(home).iterdir()) == [colours]

    assert "Moved" in install(home, "--plugin", "built.so", "--force")
    assert colours.with_suffix(".1.bak").read_text() == "# mine\n"
    assert "@SRD@" in colours.read_text()


def test_mistakes_are_reported(home):
    assert "Usage" in install(home, "--unknown", status=2)
    assert "needs a file" in install(home, "--plugin", "missing.so", status=2)
    assert "does not load" in install(home, "--plugin", "dissector/install", status=2)


def test_root_is_warned(home):
    as_root = [] if os.geteuid() == 0 else ["unshare", "--map-root-user"]
    if subprocess.run([*as_root, "true"], capture_output=True).returncode != 0:
        pytest.skip("NOT TESTED: the installer as root, because there are no user namespaces")
    done = subprocess.run([*as_root, "dissector/install", "--plugin", "built.so"], cwd=home,
                          env={"HOME": str(home), "PATH": os.environ["PATH"]},
                          capture_output=True, text=True, check=True)
    assert "you are root, and Wireshark run as root ignores personal plugins" in done.stderr
