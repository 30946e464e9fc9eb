"""How ./dev installs packages, with stand-ins for each system's package manager."""
import subprocess

import pytest

from lab import ROOT

SYSTEMS = {
    "debian": ("debian", ""), "ubuntu": ("ubuntu", "debian"),
    "mint": ("linuxmint", "ubuntu debian"), "fedora": ("fedora", ""), "amazon": ("amzn", "fedora"),
    "rocky": ("rocky", "rhel centos fedora"), "arch": ("arch", ""),
}
# The managers refuse the whole of a request that has a name with 'enet' or 'jansson' in it.
STAND_INS = """
os_release() { if [ "$1" = ID ]; then echo "$id"; else echo "$like"; fi; }
id() { echo 1000; }
sudo() { [ "$1" = true ] || echo "$*" >>calls; [[ $* != *enet* && $* != *jansson* ]]; }
dpkg-query() { echo 'installed cmake, alias (= 1),'; echo 'config-files gone, ,'; }
rpm() { [ "${*: -1}" = cmake ]; }
"""


@pytest.fixture
def need(tmp_path):
    """Gives the finished process, and what it ran as root."""
    def run(system, *packages, script=""):
        calls = tmp_path / "calls"
        calls.write_text("")
        identity = "id='{}' like='{}'".format(*SYSTEMS[system])
        done = subprocess.run(
            ["bash", "-euc", f'source "$0"; {identity}; {STAND_INS} {script} need "$@"',
             ROOT / "tools/packages.sh", *packages], cwd=tmp_path, capture_output=True, text=True)
        return done, calls.read_text().splitlines()

    return run


def test_an_unknown_system_gets_the_list(need):
    done, calls = need("arch", "cmake", "libisal-dev")
    assert (done.returncode, calls) == (0, [])
    assert "cmake libisal-dev" in done.stderr


def test_only_what_is_missing_is_installed(need):
    done, calls = need("debian", "cmake", "alias")
    assert (done.stdout, done.stderr, calls) == ("", "", [])
    done, calls = need("debian", "cmake", "gone", "cma", "gone")
    assert done.stdout == "Installing with apt: gone cma\n"
    assert calls[-1].endswith("--no-install-recommends gone cma")


@pytest.mark.parametrize("system, names", [
    ("debian", "libisal-dev python3 chromium-driver"),
    ("ubuntu", "libisal-dev python3 chromium-chromedriver"),
    ("mint", "libisal-dev python3 chromium-chromedriver"),
    ("fedora", "isa-l-devel python3 chromedriver"),
    ("rocky", "isa-l-devel python3 chromedriver"),
    ("amazon", "isa-l-devel python3.11 chromedriver"),
])
def test_each_system_gets_its_own_names(need, system, names):
    _, calls = need(system, "cmake", "libisal-dev", "python3", "chromium-driver")
    assert calls[-1].endswith(f" {names}")
    assert calls[0].endswith(" spal-release") == (system == "amazon")


def test_dnf_is_never_given_a_name_in_debians_style(need):
    every = 'set -- "${BUILD_PACKAGES[@]}" "${PART_PACKAGES[@]}" "${TEST_PACKAGES[@]}";'
    names = need("fedora", script=every)[0].stdout.split()
    assert len(names) > 50
    assert [name for name in names if name.endswith(("-dev", "-bin", "-nox"))] == ["dpkg-dev"]


@pytest.mark.parametrize("system", ["debian", "fedora"])
def test_an_optional_package_that_fails_keeps_no_other_out(need, system):
    done, calls = need(system, "gcc", "libenet-dev", "help2man")
    assert done.returncode == 0
    assert "Going on without" in done.stderr
    assert any(call.endswith(" gcc") for call in calls) and calls[-1].endswith(" help2man")
    assert need(system, "cmake", "libenet-dev")[1] == []


@pytest.mark.parametrize("system", ["debian", "fedora"])
def test_a_required_package_that_fails_ends_it(need, system):
    assert need(system, "libjansson-dev")[0].returncode == 2


def test_without_root_only_a_required_package_ends_it(need):
    refuse = "sudo() { false; };"
    assert need("debian", "cmake", "help2man", script=refuse)[0].returncode == 0
    done, _ = need("fedora", "zlib1g-dev", script=refuse)
    assert done.returncode == 2
    assert "dnf install 'pkgconfig(zlib)'" in done.stderr


def test_nothing_is_installed_if_the_user_says_so(need):
    done, calls = need("debian", "gcc", script="SRDLAB_INSTALL_NOTHING=1;")
    assert (done.returncode, done.stdout, calls) == (0, "", [])
