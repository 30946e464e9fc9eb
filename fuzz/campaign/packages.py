"""Names the packages that a campaign lacks, before a build fails for want of them."""
import shutil
import subprocess
import tempfile

from targets import SANITIZERS, CampaignError

PROGRAMS = {"afl-fuzz": "afl++", "afl-clang-fast": "afl++", "clang": "clang", "cc": "gcc",
            "cmake": "cmake", "ninja": "ninja-build", "pkg-config": "pkg-config",
            "setpriv": "util-linux"}
LIBRARIES = {"glib-2.0": "libglib2.0-dev", "jansson": "libjansson-dev", "libisal": "libisal-dev",
             "libarchive": "libarchive-dev", "libpcap": "libpcap-dev", "zlib": "zlib1g-dev"}


def has_library(name: str) -> bool:
    return bool(shutil.which("pkg-config")) and subprocess.call(["pkg-config", name]) == 0


def has_sanitizers() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        return bool(shutil.which("clang")) and subprocess.run(
            ["clang", *SANITIZERS.split(), "-x", "c", "-", "-o", f"{scratch}/empty"],
            input=b"int main(void) { return 0; }", capture_output=True).returncode == 0


def check() -> None:
    missing = {package for name, package in PROGRAMS.items() if not shutil.which(name)}
    missing |= {package for name, package in LIBRARIES.items() if not has_library(name)}
    if not has_sanitizers():
        missing.add("libclang-rt-dev")
    if missing:
        raise CampaignError("install these packages, which have Debian's names here: "
                            f"{' '.join(sorted(missing))}")
