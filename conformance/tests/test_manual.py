"""The commands that the manual shows do as it says. test_guide.py has docs/your-stack.md, and
dissector/tests docs/wireshark.md."""
import os
import signal
import subprocess

import pytest

from lab import BUILD, CAPTURES, ENVIRONMENT, REFERENCE, ROOT, blocks, wait_for

pytestmark = pytest.mark.once
PAGES = ["README.md", "ref/README.md", *(f"docs/{name}.md" for name in (
    "audit", "benchmarks", "device", "exec", "replay", "testing", "traces", "wall-clock"))]
# These build or install the project, and have tests of their own.
ELSEWHERE = ("./dev ", "dissector/install")


@pytest.mark.parametrize("page", PAGES)
def test_its_commands_work(page, tmp_path):
    for name, target in {"build": BUILD, "captures": CAPTURES, "ref": ROOT / "ref",
                         "README.md": ROOT / "README.md", "my-adapter": REFERENCE,
                         "my-adapter.so": BUILD / "lib/srd-ref.so",
                         "run.pcap": CAPTURES / "dead-path.pcap"}.items():
        if name != "run.pcap" or page == "README.md":
            (tmp_path / name).symlink_to(target)
    options = dict(shell=True, cwd=tmp_path, text=True,
                   env={**ENVIRONMENT, "PATH": f"{BUILD}/bin:{os.environ['PATH']}"})
    lines = [line for line in "".join(blocks(page, "sh")).splitlines()
             if line and not line.startswith(ELSEWHERE)]
    servers, output = [], ""
    try:
        for line in lines:
            if line.endswith("&"):
                with (tmp_path / "log").open("w") as log:
                    servers.append(subprocess.Popen(f"exec {line[:-1]}", stdout=log, stderr=log,
                                                    **options))
                assert wait_for((tmp_path / "log").read_text)
                continue
            done = subprocess.run(line, capture_output=True, timeout=300, **options)
            assert done.returncode == ("--complete-at" in line), line + done.stdout + done.stderr
            output += done.stdout
    finally:
        for server in servers:
            server.send_signal(signal.SIGINT)
            server.wait()
    assert lines
    if page == "docs/audit.md":
        assert (ROOT / page).read_text().split("```\n")[2] in output
