"""Runs the commands of every `sh` block in every Markdown page, as they are printed.

The blocks of one page run in order, in one shell, in a copy of the tree and with an empty HOME.
Each command has to exit with 0, or with 1 if it ends with the comment `# exits with 1`. A block is
left out, and reported as skipped, if the line before it is `<!-- needs hardware -->`,
`<!-- takes minutes -->` or `<!-- takes hours -->`."""
import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest

import manual
from lab import BUILD, CAPTURES, ENVIRONMENT, PLUGIN, REFERENCE, ROOT

pytestmark = [pytest.mark.once, pytest.mark.slow]

SKIP_MARKS = ("needs hardware", "takes minutes", "takes hours")
# dissector/tests runs the installer and tshark as an ordinary user, which this page needs.
TESTED_ELSEWHERE = ("docs/wireshark.md",)
# This command would run the test inside itself.
RECURSIVE = re.compile(r"\./dev test( --quick)?\s*(#.*)?")
PAGE_TIMEOUT_SECONDS = 1800

# Files that the manual expects its reader to have.
READERS_FILES = {"my-adapter": REFERENCE, "my-adapter.so": PLUGIN,
                 "run.pcap": CAPTURES / "dead-path.pcap"}
# These come first in PATH, so that nothing is installed on the machine.
SHIMS = {"sudo": 'exec "$@"',
         "apt": 'exec /usr/bin/apt --simulate "$@"',
         "apt-get": 'exec /usr/bin/apt-get --simulate "$@"'}

# With pipefail, a pipeline gives 141 when a reader such as head ends it early, which is no failure.
PRELUDE = r"""
set -o pipefail

check_status() {
    local status=$1 expected=$2 command=$3
    if [ "$status" != "$expected" ] && [ "$status" != 141 ]; then
        echo "$command: the exit status is $status, not $expected"
        exit 1
    fi
}

# A reader types the next command once the server has printed something.
wait_for_server() {
    local pid=$1 log=$2 command=$3
    until [ -s "$log" ] || ! kill -0 "$pid"; do
        sleep 0.05
    done
    sleep 0.2
    cat "$log"
    kill -0 "$pid" || wait "$pid"
    check_status $? 0 "$command"
}
"""


def shell_blocks(page):
    return [block for block in manual.code_blocks(page) if block.language == "sh"]


def runnable_blocks(page):
    return [block for block in shell_blocks(page) if block.mark not in SKIP_MARKS]


def is_complete(command):
    """Tells whether a shell would run this text, or wait for another line."""
    parsed = subprocess.run(["bash", "-n"], input=command, capture_output=True, text=True)
    return not command.endswith("\\\n") and parsed.returncode == 0 and not parsed.stderr


def commands(block):
    """Yields each command, which may have several lines, with the number of its last line."""
    pending = ""
    for number, line in enumerate(block.text.splitlines(keepends=True), block.line):
        pending += line
        if is_complete(pending):
            if pending.strip() and not pending.lstrip().startswith("#"):
                yield number, pending.strip()
            pending = ""
    assert not pending, f"the block at line {block.line} is not valid shell: {pending}"


def with_check(command, where, log):
    """Gives shell code that runs the command and then checks its exit status."""
    label = shlex.quote(f"{where}: {command}")
    if re.search(r"&\s*(#.*)?$", command):
        log = shlex.quote(str(log))
        return f"{{ {command}\n}} >{log} 2>&1\nwait_for_server $! {log} {label}\n"
    expected = 1 if command.endswith("# exits with 1") else 0
    return f"{command}\ncheck_status $? {expected} {label}\n"


def write_program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def make_checkout(folder, text):
    """Copies the tree for a page whose commands are `text`."""
    for path in manual.FILES:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, folder / path)
    # A build folder belongs to one source folder. So ./dev runs in the real tree, where its builds
    # are kept from page to page and from run to run. Other pages get the build under test.
    write_program(folder / "dev", f'exec {shlex.quote(str(ROOT / "dev"))} "$@"')
    (ROOT / "build").mkdir(exist_ok=True)
    (folder / "build").symlink_to(ROOT / "build" if "./dev " in text else BUILD.resolve())
    for name, original in READERS_FILES.items():
        if name in text:
            shutil.copy(original, folder / name)


def make_environment(scratch):
    for name in ("home", "shims", "tmp"):
        (scratch / name).mkdir()
    for name, body in SHIMS.items():
        write_program(scratch / "shims" / name, body)
    inherited = {name: value for name, value in ENVIRONMENT.items() if not name.startswith("XDG_")}
    return {**inherited, "HOME": str(scratch / "home"), "TMPDIR": str(scratch / "tmp"),
            "PATH": f"{scratch}/shims:{BUILD.resolve()}/bin:{os.environ['PATH']}"}


def run_blocks(page, blocks, scratch):
    """Returns the shell's exit status and its output."""
    script = [with_check(command, f"{page}:{line}", scratch / f"{line}.log")
              for block in blocks for line, command in commands(block)
              if not RECURSIVE.fullmatch(command)]
    (scratch / "script").write_text(PRELUDE + "".join(script))
    make_checkout(scratch / "srdlab", "".join(block.text for block in blocks))
    with (scratch / "output").open("w") as output:
        shell = subprocess.Popen(["bash", scratch / "script"], cwd=scratch / "srdlab",
                                 env=make_environment(scratch), stdin=subprocess.DEVNULL,
                                 stdout=output, stderr=output, start_new_session=True)
    try:
        status = shell.wait(PAGE_TIMEOUT_SECONDS)
    finally:
        # The shell's process group holds the servers that the page left running.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)
    return status, (scratch / "output").read_text(errors="replace")


@pytest.fixture
def scratch(tmp_path_factory):
    """The folder has a short name, because the path of a Unix socket has at most 107 bytes."""
    return tmp_path_factory.mktemp("page")


@pytest.mark.parametrize("page", [page for page in manual.PAGES
                                  if runnable_blocks(page) and page not in TESTED_ELSEWHERE])
def test_the_commands_of_a_page_work(page, scratch):
    status, output = run_blocks(page, runnable_blocks(page), scratch)
    assert status == 0, output[-4000:]


@pytest.mark.parametrize("page, block", [
    pytest.param(page, block, id=f"{page}:{block.line}") for page in manual.PAGES
    for block in shell_blocks(page) if block.mark in SKIP_MARKS])
def test_a_marked_block_is_valid_shell_and_is_not_run(page, block):
    assert list(commands(block))
    pytest.skip(f"the block at {page}:{block.line} is NOT run: it {block.mark}")


@pytest.mark.parametrize("page", manual.PAGES)
def test_no_command_is_in_a_block_that_would_not_be_run(page):
    command = re.compile(r"^(\$ )?(\./dev|(build/bin/)?(srdlab|srd-[a-z-]+)|sudo|cmake|sbatch) ")
    assert [f"{page}:{block.line}" for block in manual.code_blocks(page)
            if block.language != "sh" and command.match(block.text)] == []


def test_the_audit_that_the_manual_shows_is_a_real_one(scratch):
    page = "docs/audit.md"
    example, shown = manual.code_blocks(page)[:2]
    _, output = run_blocks(page, [example], scratch)
    assert shown.text.strip() and shown.text in output


@pytest.mark.parametrize("text, passes", [
    ("cd docs\ntest -f install.md\n", True),
    ("cat >file <<END\nfalse\nEND\ngrep \\\n  false file\n", True),
    ("false  # exits with 1\n", True),
    ("yes | head -n 1\n", True),
    ("false\ntrue\n", False),
    ("false | cat\n", False),
    ("true  # exits with 1\n", False),
    ("srdlab no-such-command  # exits with 1\n", False),
    ("false &\n", False),
])
def test_each_exit_status_is_checked(text, passes, scratch):
    status, output = run_blocks("example", [manual.Block(1, "sh", text, "")], scratch)
    assert (status == 0) == passes, output
