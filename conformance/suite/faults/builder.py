"""Builds an implementation with edits to its sources, as a plugin, and runs the suite against it.

The sources in the tree are never touched, and carry no switches for this.
"""
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Callable, Iterable, Sequence

ROOT = Path(__file__).resolve().parents[3]
SOURCE_FOLDERS = ROOT / "ref/src", ROOT / "conformance/adapters/ref"
INDEPENDENT_FOLDERS = (ROOT / "conformance/suite/independent",)
ROCE_FOLDERS = (ROOT / "conformance/suite/roce_endpoint",)


def sources_in(folders: Sequence[Path]) -> dict[str, Path]:
    """An edit names a file without its folder, so no two sources have the same name."""
    return {path.name: path for folder in folders for path in sorted(folder.rglob("*.c"))
            if path.name != "main.c"}


SOURCES = sources_in(SOURCE_FOLDERS)
DEVICE_SOURCES = [ROOT / "conformance/device/abi/abi.c",
                  *sorted((ROOT / "conformance/device/server").glob("*.c")),
                  *sorted((ROOT / "ref/udp").glob("*.c"))]

Report = dict[str, Any]


class BuildError(Exception):
    """An edit no longer fits, or what it made does not build or start."""


def exit_with(main: Callable[[], int]) -> None:
    """A BuildError gives the exit status 2, since it leaves no verdict."""
    try:
        sys.exit(main())
    except BuildError as error:
        print(error, file=sys.stderr)
        sys.exit(2)


@dataclass(frozen=True)
class Entry:
    """One altered implementation. An edit is a file's name, text in it, and its replacement."""
    name: str
    about: str
    edits: list[list[str]]
    breaks: str = ""
    caught_by: str = ""  # the test to try first in virtual time, to save a run of the whole suite
    misses: Sequence[str] = ()  # the SHOULDs that a variant chooses not to meet
    profile: str = "wire"  # whose tests have to catch it
    shows: str = ""  # what has to happen for a blind fault to show
    allowed_by: str = ""  # the text of the specification that makes a blind variant legal

    def sources(self, files: dict[str, Path] = SOURCES) -> dict[str, str]:
        texts: dict[str, str] = {}
        for file, old, new in self.edits:
            # Whatever the white space, so that reformatting the reference breaks no entry.
            pattern = r"\s+".join(map(re.escape, old.split()))
            text = texts.get(file) or files[file].read_text()
            texts[file], count = re.subn(pattern, new.replace("\\", r"\\"), text)
            if count != 1:
                raise BuildError(f"{self.name}: '{old}' stands {count} times in {file}")
        return texts


def load(path: Path) -> list[Entry]:
    return [Entry(name, **fields) for name, fields in tomllib.loads(path.read_text()).items()]


def package_flags(kind: str) -> list[str]:
    return subprocess.check_output(["pkg-config", kind, "glib-2.0", "libisal"], text=True).split()


class Builder:
    def __init__(self, srdlab: Path, folder: Path,
                 compiler: Sequence[str] = ("cc", "-Wl,-z,defs"),
                 source_folders: Sequence[Path] = SOURCE_FOLDERS) -> None:
        self.files = sources_in(source_folders)
        self.compiler = compiler
        self.srdlab = srdlab
        self.folder = folder
        includes = *source_folders, ROOT / "ref/include", ROOT / "conformance/include"
        # Without SRD_ASSERTIONS, since the suite has to catch a fault by itself.
        self.flags = ["-std=c17", "-O1", "-fPIC", "-fno-math-errno", "-w",
                      *(f"-I{path}" for path in includes), *package_flags("--cflags")]
        self.libraries = package_flags("--libs")
        folder.mkdir(parents=True, exist_ok=True)
        with ThreadPoolExecutor() as pool:
            self.objects = dict(zip(self.files, pool.map(self._compile_unedited, self.files)))

    def _cc(self, output: Path, arguments: Iterable[str | Path]) -> Path:
        done = subprocess.run([*self.compiler, *self.flags, *arguments, "-o", output],
                              capture_output=True, text=True)
        if done.returncode != 0:
            raise BuildError(done.stderr)
        return output

    def _compile_unedited(self, name: str) -> Path:
        return self._cc(self.folder / f"{name}.o", ["-c", self.files[name]])

    def build(self, name: str, sources: dict[str, str]) -> Path:
        """Gives the plugin, which lies in a folder of that name beside the edited files."""
        folder = self.folder / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for file, text in sources.items():
            (folder / file).write_text(text)
        parts = [folder / file if file in sources else self.objects[file] for file in self.files]
        return self._cc(folder / "iut.so", ["-shared", *parts, *self.libraries])

    @cached_property
    def _device_objects(self) -> list[Path]:
        flags = ["-D_GNU_SOURCE", f"-I{ROOT}/conformance", f"-I{ROOT}/conformance/device/include",
                 "-c"]
        return [self._cc(self.folder / f"device-{path.name}.o", [*flags, path])
                for path in DEVICE_SOURCES]

    def build_device(self, plugin: Path) -> Path:
        """The emulated device, with the engine of a plugin that has been built."""
        engine = [plugin.parent / name if (plugin.parent / name).exists() else self.objects[name]
                  for name, path in SOURCES.items() if SOURCE_FOLDERS[0] in path.parents]
        return self._cc(plugin.parent / "srd-device",
                        [*self._device_objects, *engine, *self.libraries])

    @cached_property
    def _listing(self) -> Report:
        listing: Report = json.loads(subprocess.check_output([self.srdlab, "list", "--json"]))
        return listing

    def tests_about(self, fault: Entry) -> list[str]:
        return [test["name"] for test in self._listing["tests"]
                if fault.breaks in test["requirements"] and test["profile"] == fault.profile]

    def count(self, plugin: Path, options: Sequence[str]) -> tuple[Counter[str], set[str]]:
        """Only the verdicts and the cited requirements, which is quicker than a report."""
        done = subprocess.run([self.srdlab, "run", "--plugin", plugin, *options],
                              capture_output=True, text=True)
        sentences = re.findall(r": (\d+ pass, .* error)\n", done.stdout)
        if not sentences:
            raise BuildError(done.stderr)
        verdicts = Counter({verdict: int(count)
                            for count, verdict in re.findall(r"(\d+) (\w+)", sentences[-1])})
        return verdicts, cited_in(done.stdout)

    def run(self, iut: Path, options: Sequence[str] = ()) -> Report:
        """A plugin runs in virtual time, and a device on the wall clock."""
        out = iut.parent / "out"
        choice = ["--plugin", str(iut)] if iut.suffix == ".so" else ["--fabric", "live"]
        done = subprocess.run([self.srdlab, "run", *choice, "--out", out, *options],
                              env={**os.environ, "SRDLAB_DEVICE_PROGRAM": str(iut)},
                              capture_output=True, text=True)
        if not (out / "report.json").exists():
            raise BuildError(done.stderr)
        report: Report = json.loads((out / "report.json").read_text())
        return report


def cited_in(output: str) -> set[str]:
    return set(re.findall(r"^ *((?:SRD|ROCE)-[A-Z]+-\d+):", output, re.MULTILINE))


def cited(srdlab: Path, *arguments: str | Path) -> tuple[int, set[str]]:
    """Runs a command that judges. Gives its exit status and the requirements that it cites."""
    done = subprocess.run([srdlab, *arguments], capture_output=True, text=True)
    return done.returncode, cited_in(done.stdout)


def tests_citing(report: Report, requirement: str) -> list[str]:
    return [test["name"] for test in report["tests"]
            if any(found["requirement"] == requirement for found in test["violations"])]
