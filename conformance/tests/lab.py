"""Running the built programs as a user would."""
import importlib.util
import json
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import sys
import time

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("SRDLAB_BUILD", ROOT / "build/gcc"))
SRDLAB = BUILD / "bin/srdlab"
REFERENCE = BUILD / "bin/srd-ref-iut"
PLUGIN = BUILD / "lib/srd-ref.so"
DEVICE_IUT = BUILD / "bin/srd-device-iut"
COPY = BUILD / "bin/srd-copy"
CAPTURES = ROOT / "captures"
TEMPLATE = ROOT / "conformance/adapters/template/adapter.py"
NAIVE = ROOT / "conformance/adapters/naive"
PAIR = ROOT / "conformance/tests/programs/pair.sh"
RING = BUILD / "libexec/srdlab/fabric-ring"
NETWORKS = {"clean": [], "bad": ["--netem", "delay 200us loss 5% reorder 25%",
                                 "--fault", "wr=20 kill path 3"]}
ENVIRONMENT = dict(os.environ, G_SLICE="always-malloc", G_DEBUG="fatal-criticals",
                   ASAN_OPTIONS="exitcode=99:quarantine_size_mb=32", UBSAN_OPTIONS="exitcode=99")


def benchmark(name):
    """Imports a script of conformance/bench."""
    spec = importlib.util.spec_from_file_location(name, ROOT / f"conformance/bench/{name}.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def srdlab(*arguments, status, env=None, cwd=None):
    """Checks the exit status, and gives standard output and error together."""
    done = subprocess.run([SRDLAB, *map(str, arguments)], env={**ENVIRONMENT, **(env or {})},
                          cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=600)
    output = done.stdout.decode()
    assert done.returncode in (status if isinstance(status, tuple) else [status]), output
    return output


def audit(*arguments, status=0, input=None):
    done = subprocess.run([SRDLAB, "audit", "--json", *map(str, arguments)], env=ENVIRONMENT,
                          input=input, capture_output=True, timeout=600)
    assert status is None and done.returncode <= 2 or done.returncode == status, done.stderr
    return json.loads(done.stdout)


def requirements_of_iuts():
    """The ids of SRD's requirements, but for the tunnel's, whose endpoint is not an IUT."""
    listed = json.loads(srdlab("list", "--json", status=0))["requirements"]
    return {item["id"] for item in listed if item["profile"] not in ("tunnel", "roce")}


def report(folder):
    return json.loads((folder / "report.json").read_text())


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def files(folder):
    return {path.relative_to(folder): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


def wait_for(condition):
    """Its first true value, or else its last one after half a minute."""
    deadline = time.monotonic() + 30
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.02)
    return value


def process(pid):
    """Its name, state and parent; or None."""
    try:
        name, rest = pathlib.Path(f"/proc/{pid}/stat").read_text().split("(", 1)[1].rsplit(")", 1)
    except OSError:
        return None
    return name, rest.split()[0], int(rest.split()[1])


def is_running(pid):
    return (facts := process(pid)) is not None and facts[1] != "Z"


def descendants(pid, including=None):
    """Their numbers; none unless one of them has that name."""
    everyone = {int(name): facts for name in os.listdir("/proc")
                if name.isdigit() and (facts := process(name))}
    found = [pid]
    for parent in found:
        found += [child for child, facts in everyone.items() if facts[2] == parent]
    return found[1:] if including in [None, *(everyone[child][0] for child in found[1:])] else []


def altered(code, adapter=REFERENCE):
    """An --iut command: the reference behind a proxy that runs `code` on each exchange."""
    proxy = pathlib.Path(__file__).with_name("proxy.py")
    return "exec " + shlex.join([sys.executable, str(proxy), str(adapter), code])


def naive(folder, **edits):
    """An --iut command: the example, with each text replaced in that file."""
    shutil.copytree(NAIVE, folder / "mine")
    for name, (old, new) in edits.items():
        path = folder / f"mine/{name}.py"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    return "exec " + shlex.join([sys.executable, "-S", str(folder / "mine/adapter.py")])


def filters(names):
    return [word for name in names for word in ("--filter", name)]
