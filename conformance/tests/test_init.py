"""srdlab init, and the starters that it writes."""
import json
import re
import resource
import shutil
import signal
import subprocess

import pytest

from lab import BUILD, ENVIRONMENT, ROOT, SRDLAB, files, srdlab

LANGUAGES = ["c", "python", "go", "rust"]
# Stacks that refuse each message, and report it as received.
STUBS = {
    "c": """#include "stack.h"
        const struct stack_description stack_description = {.name = "stub", .max_peers = 1};
        bool stack_open(const union address *address, size_t mtu) { return true; }
        void stack_close(void) {}
        bool stack_send(const union address *peer, uint64_t id, const uint8_t *data, size_t size)
        { adapter_received(data, size); return false; }
        int stack_descriptor(void) { return -1; }
        int64_t stack_timeout(void) { return -1; }
        void stack_work(void) {}""",
    "python": """NAME, MAX_PEERS, IS_IPV4_ONLY, HAS_COMPLETIONS = "stub", 1, False, False
MAX_MESSAGE = DEADLINE_MS = IDLE_MS = RTO_MAX_MS = LATENCY_MS = 0
class Stack:
    def __init__(self, address, mtu, received, completed): self.received = received
    def send(self, peer, id, data): return self.received(data)
    def close(self): pass""",
    "go": """package main
        import "net/netip"
        const StackName, StackMaxMessage, StackMaxPeers = "stub", 0, 1
        const StackIsIPv4Only, StackHasCompletions = false, false
        const StackDeadline, StackIdle, StackRTOMax, StackLatency = 0, 0, 0, 0
        type Stack struct{ *Events }
        func OpenStack(_ netip.AddrPort, _ int, e *Events) (*Stack, error) { return &Stack{e}, nil }
        func (s *Stack) Send(_ netip.AddrPort, _ uint64, d []byte) (_ bool) {
            s.Received(d); return }
        func (s *Stack) Close() {}""",
    "rust": """use {crate::Event, std::{net::SocketAddr, sync::mpsc::Sender, time::Duration}};
        pub const NAME: &str = "stub";
        pub const MAX_PEERS: usize = 1;
        pub const IS_IPV4_ONLY: bool = false;
        pub const IDLE: Duration = Duration::ZERO;
        pub use self::{MAX_PEERS as MAX_MESSAGE, IS_IPV4_ONLY as HAS_COMPLETIONS};
        pub use self::{IDLE as DEADLINE, IDLE as RTO_MAX, IDLE as LATENCY};
        pub struct Stack(Sender<Event>);
        impl Stack {
            pub fn open(_: SocketAddr, _: usize, events: Sender<Event>) -> std::io::Result<Stack> {
                Ok(Stack(events)) }
            pub fn send(&mut self, _: SocketAddr, _: u64, data: &[u8]) -> bool {
                self.0.send(Event::Received(data.into())).is_err() }
        }""",
}


def steps_in(output):
    return re.findall(r"^    (.*)", output, re.MULTILINE)


def shell(commands, folder, input=None):
    environment = {**ENVIRONMENT, "PATH": f"{BUILD.resolve()}/bin:{ENVIRONMENT['PATH']}",
                   "GOCACHE": str(BUILD.resolve() / "go-cache"), "GOPROXY": "off"}
    done = subprocess.run(" && ".join(commands), shell=True, cwd=folder, env=environment,
                          input=input, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize("language", LANGUAGES)
def test_the_printed_steps_build_a_starter_that_passes_the_check(language, tmp_path):
    steps = steps_in(srdlab("init", language, "it's mine/new", cwd=tmp_path, status=0))
    assert steps[-1].startswith("srdlab check")
    assert shell(steps, tmp_path).stderr == ""
    manual = (ROOT / "docs/your-stack.md").read_text()
    assert all(f"`{build}`" in manual for build in steps[1:-1])


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize("language", LANGUAGES)
def test_another_stack_takes_the_place_of_the_example(language, tmp_path):
    output = srdlab("init", language, ".", cwd=tmp_path, status=0)
    seam = tmp_path / re.search(r"your own stack into (\S+):", output)[1]
    doomed = re.search(r"REPLACE THIS FILE .* delete (\S+)(?: and (\S+))?\. ", seam.read_text())
    for pattern in filter(None, doomed.groups()):
        assert [path.unlink() for path in tmp_path.glob(pattern)]
    seam.write_text(STUBS[language])
    *build, check = steps_in(output)
    requests = [{"op": "hello"}, {"op": "configure", "address": "127.0.0.1:7373", "mtu": 1500},
                {"op": "connect", "peer": 5, "address": "[::1]:7374"},
                {"op": "send", "id": 1, "peer": 5, "data": "00aBfF"}, {"op": "reset"}]
    done = shell([*build, check.split()[-1]], tmp_path,
                 input="".join(json.dumps(request) + "\n" for request in requests))
    hello, _, _, sent, _ = replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert not any("error" in reply for reply in replies)
    assert (hello["name"], hello["max_peers"], hello["completions"]) == ("stub", 1, "none")
    assert sent["again"] and [event["data"] for event in sent["events"]] == ["00abff"]


def test_no_file_is_overwritten_and_none_is_left_behind(tmp_path):
    srdlab("init", "c", tmp_path / "first", status=0)
    for name in files(tmp_path / "first"):
        folder = tmp_path / name
        folder.mkdir()
        (folder / name).write_text("mine")
        assert f"{folder / name} exists" in srdlab("init", "c", folder, status=2)
        assert files(folder) == {name: b"mine"}


def test_a_dangling_link_is_not_followed(tmp_path):
    (tmp_path / "stack.py").symlink_to("elsewhere")
    assert "stack.py exists" in srdlab("init", "python", tmp_path, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["stack.py"]


def test_other_files_in_the_folder_are_kept(tmp_path):
    (tmp_path / "notes").write_text("mine")
    srdlab("init", "Go", tmp_path, status=0)
    assert (tmp_path / "notes").read_text() == "mine" and (tmp_path / "go.mod").exists()


def test_a_failed_write_leaves_nothing(tmp_path):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    done = subprocess.run([SRDLAB, "init", "python", tmp_path], env=ENVIRONMENT, text=True,
                          capture_output=True, preexec_fn=limit_files)
    assert done.returncode == 2 and "protocol.py: File too large" in done.stderr
    assert files(tmp_path) == {}


@pytest.mark.parametrize("words, message", [
    ([], "give a language (c, python, go or rust) and a folder"),
    (["c"], "give a language"),
    (["c", ""], "give a language"),
    (["c", "a", "b"], "give a language"),
    (["cobol", "a"], "no starter in 'cobol'; the language is c, python, go or rust"),
    (["../service", "a"], "no starter in '../service'"),
    (["c", "file"], "cannot make the folder file: Not a directory"),
    (["c", "file/a"], "cannot make the folder file/a"),
    (["--force", "c", "a"], "--force"),
])
def test_bad_input_is_named_and_nothing_is_written(words, message, tmp_path):
    (tmp_path / "file").touch()
    assert message in srdlab("init", *words, cwd=tmp_path, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_an_installation_without_starters_says_so(tmp_path):
    (tmp_path / "bin").mkdir()
    done = subprocess.run([shutil.copy(SRDLAB, tmp_path / "bin"), "init", "c", tmp_path / "mine"],
                          env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 2 and "the installation is incomplete" in done.stderr
    assert not (tmp_path / "mine").exists()


def test_the_help_names_the_command_and_its_languages():
    assert re.search(r"^  init +write an adapter", srdlab("--help", status=0), re.MULTILINE)
    assert "c, python, go or rust" in srdlab("init", "--help", status=0)
