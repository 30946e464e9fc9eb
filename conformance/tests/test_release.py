"""Programs built from release 1.0.0 work with today's, and files stored with it still open.

Results are compared with those of the release's own programs. Today's may add members, list
entries, tests and checks, and may reword messages."""
import json
import os
import pathlib
import random
import re
import shlex
import shutil
import subprocess
import tomllib
import zipfile

import pytest

import release
from frozen_layout import INCLUDES
from lab import BUILD, ENVIRONMENT, PLUGIN, REFERENCE, SRDLAB, files, filters, report, srdlab

pytestmark = [pytest.mark.once, pytest.mark.slow, pytest.mark.usefixtures("built_release")]

PROFILES = ["wire", "service"]
IMPLEMENTATIONS = {"adapter": ["--iut", release.REFERENCE], "plugin": ["--plugin", release.PLUGIN],
                   "template": ["--iut", release.TEMPLATE]}
FAILURES = pathlib.Path(__file__).with_name("release_failures.toml")
FUZZ_TARGETS = ["capture", "codec", "device", "dissector", "netem", "network", "peer", "replies",
                "scenario", "trace"]
LONGEST_TIME = 2**53 - 1
VERDICT = (0, 1)
ANY_STATUS = (0, 1, 2)  # The status is 2 when there is no verdict, or an input is refused.
# These make three quarters of the service profile's requests, which is a minute of work through
# pipes. They run only with the plugins, where a request is a function call.
LONGEST_TESTS = {"delivery/sequence-wraps", "delivery/long-run"}


@pytest.fixture(scope="module")
def built_release():
    release.prepare()


def results_in(folder):
    return {test["name"]: test for test in report(folder)["tests"]}


def run_tests(runner, out, *arguments, command="run", status=VERDICT):
    """Returns the results, by test name."""
    release.run(runner, command, "--jobs", 2, "--out", out, *arguments, status=status)
    return results_in(out)


def with_verdict(results, *verdicts):
    return {name for name, test in results.items() if test["verdict"] in verdicts}


def select(results, *members):
    return {name: {member: test[member] for member in members if member in test}
            for name, test in results.items()}


def lost(old, new, path=""):
    """Describes each value in `old` that `new` lacks or has changed. Additions are allowed."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [found for key in old
                for found in lost(old[key], new.get(key, "(absent)"), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list):
        remaining = iter(new)
        for entry in old:
            if all(lost(entry, candidate) for candidate in remaining):
                return [f"{path} lacks {entry!r}"]
        return []
    if ".checked.SRD-" in path and isinstance(new, int) and new > old:
        return []
    return [] if old == new else [f"{path} was {old!r} and is {new!r}"]


def test_the_comparison_allows_additions_and_nothing_else():
    old = {"frames": 2, "checked": {"SRD-PKT-1": 2}, "tests": [{"name": "a"}, {"name": "b"}]}
    assert not lost(old, {"frames": 2, "new": 1, "checked": {"SRD-PKT-1": 3, "SRD-PKT-2": 1},
                          "tests": [{"name": "a", "new": 1}, {"name": "new"}, {"name": "b"}]})
    for change in [{"frames": 3}, {"checked": {}}, {"checked": {"SRD-PKT-1": 1}},
                   {"tests": [{"name": "a"}]}, {"tests": [{"name": "b"}, {"name": "a"}]}]:
        assert lost(old, old | change)


@pytest.fixture(scope="module")
def baseline(built_release, tmp_path_factory):
    """A folder with a report for each profile, from the release's runner and plugin."""
    folder = tmp_path_factory.mktemp("baseline")
    for profile in PROFILES:
        run_tests(release.SRDLAB, folder / profile, "--plugin", release.PLUGIN,
                  "--profile", profile, status=(0,))
    return folder


# Programs


def run_suite(runner, option, adapter, profile, out, status=VERDICT):
    """Runs the runner's own suite. Returns the results and the names of the tests left out."""
    arguments = [option, adapter, "--profile", profile]
    if runner == SRDLAB and option == "--iut":  # The plugin has the sweeps, in far less time.
        arguments.append("--quick")
    left_out = LONGEST_TESTS if (option, profile) == ("--iut", "service") else set()
    if left_out:
        tests = json.loads(release.run(runner, "list", "--json").stdout)["tests"]
        arguments += filters(test["name"] for test in tests
                             if test["profile"] == profile and test["name"] not in left_out)
    return run_tests(runner, out, *arguments, status=status), left_out


def listed_failures(text, implementation, profile):
    entries = tomllib.loads(text).get("failure", [])
    for entry in entries:
        assert entry.get("reason", "").strip(), f"{entry['test']} is listed without a reason"
        assert entry["profile"] in PROFILES
        assert entry["implementations"] and set(entry["implementations"]) <= set(IMPLEMENTATIONS)
    return {entry["test"] for entry in entries
            if implementation in entry["implementations"] and entry["profile"] == profile}


def check_failures(results, listed):
    failed = with_verdict(results, "fail")
    assert not with_verdict(results, "error"), "these tests gave no verdict"
    assert not failed - listed, "these tests fail and are not listed"
    assert not listed - failed, "these tests are listed and do not fail"


def template_capabilities(out):
    run_tests(release.SRDLAB, out, release.SOURCE / "conformance/suite/adapter/1-message.srd",
              "--iut", release.TEMPLATE)
    return report(out)["run"]["capabilities"]


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("implementation", ["adapter", "plugin",
                                            pytest.param("template", marks=pytest.mark.long)])
def test_an_old_implementation_gets_a_verdict(implementation, profile, baseline, tmp_path):
    results, left_out = run_suite(SRDLAB, *IMPLEMENTATIONS[implementation], profile, tmp_path)
    check_failures(results, listed_failures(FAILURES.read_text(), implementation, profile))
    tested = with_verdict(results, "pass", "warn", "fail")
    untested = with_verdict(results_in(baseline / profile), "pass") - tested - left_out
    if implementation == "template":
        # The template has fewer capabilities than the reference, which gave the baseline.
        assert report(tmp_path)["run"]["capabilities"] == template_capabilities(tmp_path / "old")
        untested = {name for name in untested if "does not declare" not in results[name]["reason"]}
    assert tested
    assert not untested, "1.0.0 ran these tests, and today's runner does not"


def test_only_a_failure_that_is_listed_with_a_reason_is_accepted(tmp_path):
    (tmp_path / "good.srd").write_text('post send data="hi"\nexpect open\n')
    shutil.copy(release.SOURCE / "conformance/tests/frozen/1/scenarios/failing.srd", tmp_path)
    results = run_tests(SRDLAB, tmp_path / "out", tmp_path, "--plugin", release.PLUGIN)

    def check(*names, implementation="plugin", profile="wire", reason="It is meant to fail."):
        text = "".join(f'[[failure]]\nimplementations = ["{implementation}"]\ntest = "{name}"\n'
                       f'profile = "{profile}"\nreason = "{reason}"\n' for name in names)
        check_failures(results, listed_failures(text, "plugin", "wire"))

    check("failing")
    for message, names, entry in [("are not listed", [], {}),
                                  ("are not listed", ["failing"], {"implementation": "adapter"}),
                                  ("are not listed", ["failing"], {"profile": "service"}),
                                  ("do not fail", ["failing", "good"], {}),
                                  ("do not fail", ["failing", "misspelt"], {}),
                                  ("without a reason", ["failing"], {"reason": ""})]:
        with pytest.raises(AssertionError, match=message):
            check(*names, **entry)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("option, path", [("--iut", REFERENCE), ("--plugin", PLUGIN)],
                         ids=["adapter", "plugin"])
def test_the_old_runner_passes_the_reference(option, path, profile, baseline, tmp_path):
    results, left_out = run_suite(release.SRDLAB, option, path, profile, tmp_path, status=(0,))
    expected = with_verdict(results_in(baseline / profile), "pass") - left_out
    assert expected
    assert expected - with_verdict(results, "pass") == set()


@pytest.mark.parametrize("first, others", [(REFERENCE, release.REFERENCE),
                                           (release.REFERENCE, REFERENCE)], ids=["new", "old"])
def test_the_old_reference_talks_to_one_with_extensions_on(first, others, tmp_path):
    results = run_tests(SRDLAB, tmp_path, "--iut", first, "--peer", others, "--extensions", "ecn",
                        *filters(["network/clean", "network/everything"]), status=(0,))
    assert len(with_verdict(results, "pass")) == 2
    for test in results.values():
        assert test["checked"]["SRD-ECN-2"] > 0 and "SRD-ECN-1" not in test["checked"]


def test_a_binary_linked_against_the_old_libsrd_copies_a_file(tmp_path):
    program, original, copy = (tmp_path / name for name in ("srd-copy", "original", "copy"))
    release.run("cc", "-o", program, release.SOURCE / "ref/examples/copy.c",
                "-I", release.SOURCE / "ref/include", "-L", release.BUILD / "lib", "-lsrd")
    original.write_bytes(random.Random(1).randbytes(1_000_000))
    environment = dict(ENVIRONMENT, LD_LIBRARY_PATH=str(BUILD / "lib"), LD_BIND_NOW="1")
    with subprocess.Popen([program, "receive", "127.0.0.1:0", copy], env=environment,
                          stderr=subprocess.PIPE, text=True) as receiver:
        try:
            greeting = receiver.stderr.readline()
            assert "listening on port" in greeting
            maps = pathlib.Path(f"/proc/{receiver.pid}/maps").read_text()
            assert set(re.findall(r"/.*/libsrd\.so.*", maps)) == {
                os.path.realpath(BUILD / "lib/libsrd.so.1")}
            subprocess.run([program, "send", f"127.0.0.1:{greeting.split()[-1]}", original],
                           env=environment, check=True, timeout=60)
            assert receiver.wait(timeout=60) == 0
        finally:
            receiver.kill()
    assert copy.read_bytes() == original.read_bytes()


@pytest.mark.parametrize("example, libraries", [
    ("ref/examples/copy.c", [BUILD / "lib/libsrd.so"]),
    ("conformance/device/examples/stream.c", [*BUILD.rglob("libsrd-client.a"), "-pthread"])])
def test_an_old_example_builds_with_todays_headers(example, libraries, tmp_path):
    release.run("cc", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE=", *INCLUDES, "-o",
                tmp_path / "example", release.SOURCE / example, *libraries)


@pytest.mark.parametrize("command", [
    "nonsense", "run --nonsense", "run --filter nothing", "run --filter ud --subset send",
    "run --filter contexts/open --iut false", "run --filter 'contexts/*' --shard 1/9 --out out",
    "run --filter network/clean --netem 'loss 100%'", "run --filter ud --keep --out out",
    "run --filter network/clean --max-virtual-time 1us", "run {frozen}/scenarios --out out",
    "explore --seeds 2 --out out", "check --keep --out out", "check --iut false",
    "audit /dev/null", "audit --context 9 {frozen}/wire.pcap", "merge nothing --out out",
    "audit --from frame:3 --extract out.pcapng {frozen}/wire.pcap",
    "trace {frozen}/wire.pcap -o out.trace", "control nowhere counters", "bench nonsense",
    "serve nonsense"])
def test_a_command_gives_the_old_status_and_writes_the_old_files(command, tmp_path):
    frozen = release.SOURCE / "conformance/tests/frozen/1"
    arguments = [word.format(frozen=frozen) for word in shlex.split(command)]

    def outcome(runner, folder):
        folder.mkdir()
        done = subprocess.run([runner, *arguments], cwd=folder, env=ENVIRONMENT,
                              capture_output=True, timeout=600)
        return done.returncode, set(files(folder))

    old_status, old_files = outcome(release.SRDLAB, tmp_path / "old")
    status, new_files = outcome(SRDLAB, tmp_path / "new")
    assert (status, old_files - new_files) == (old_status, set())


def names_of_tests(runner):
    listed = json.loads(release.run(runner, "list", "--json").stdout)["tests"]
    return {(test["profile"], test["name"]) for test in listed}


def test_every_old_test_has_its_name():
    assert names_of_tests(release.SRDLAB) <= names_of_tests(SRDLAB)


# Stored files


def stored(*patterns):
    """The release's files that match; each pattern has to match at least one."""
    matches = [sorted(release.SOURCE.glob(pattern)) for pattern in patterns]
    assert all(matches)
    return [path for paths in matches for path in paths]


def run_with_both(folder, *arguments, **options):
    """Both runners drive the release's plugin, so any difference comes from the runner."""
    return [run_tests(runner, folder / name, "--plugin", release.PLUGIN, *arguments, **options)
            for name, runner in (("old", release.SRDLAB), ("new", SRDLAB))]


def check_same_runs(old, new):
    """The seed is the same, so a step that is lost or misread changes a test's time or counts."""
    members = select(old, "title", "requirements", "verdict", "virtual_ns", "checked")
    assert old
    differences = lost(members, new)
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize("source, profile", [
    ("conformance/suite/scenarios", "wire"), ("conformance/suite/service", "service"),
    ("conformance/suite/adapter", "wire"), ("captures/scenes", "wire"),
    ("conformance/tests/regressions", "wire"), ("conformance/tests/frozen/1/scenarios", "wire")])
def test_old_scenarios_and_traces_run_as_they_did(source, profile, tmp_path):
    folder = shutil.copytree(release.SOURCE / source, tmp_path / "scenarios")
    scenarios = list(folder.rglob("*.srd"))
    # A trace beside the scenario takes precedence over the runner's own of that name.
    for parent in {scenario.parent for scenario in scenarios}:
        shutil.copytree(release.SOURCE / "conformance/suite/traces", parent, dirs_exist_ok=True)
    old, new = run_with_both(tmp_path, folder, "--profile", profile)
    assert len(old) >= len(scenarios) > 0
    check_same_runs(old, new)


def test_every_step_takes_every_key_that_it_took(tmp_path):
    """Some keys had no effect, and no scenario of the release has them."""
    def complaint(runner, step, key):
        (tmp_path / "step.srd").write_text(f"{step} {key}=1\n?\n")
        return release.run(runner, "run", tmp_path / "step.srd", status=(2,)).stderr

    def keys_offered(runner, step):
        """No step takes both of these keys."""
        messages = complaint(runner, step, "skip") + complaint(runner, step, "depth")
        return set(" ".join(re.findall(r"this statement takes (?!no keys)(.*)", messages)).split())

    source = "".join(path.read_text() for path in stored("conformance/scenario/*.c"))
    steps = re.findall(r'^    \{"(\w+)", (?:NULL|"(\w+)"), DO_', source, re.MULTILINE)
    assert len(steps) > 20
    for step in (" ".join(words).replace("TYPE", "send") for words in steps):
        old = keys_offered(release.SRDLAB, step)
        assert old
        for key in old - keys_offered(SRDLAB, step):
            assert not re.search("no meaning|no key called", complaint(SRDLAB, step, key)), step


def test_old_deviations_mark_the_same_tests(tmp_path):
    for path in stored("conformance/adapters/stacks/*.deviations"):
        names = re.findall(r"^(\S+)\s+SRD-", path.read_text(), re.MULTILINE)
        old, new = run_with_both(tmp_path / path.name, release.SOURCE / "conformance/suite/service",
                                 "--profile", "service", "--deviations", path, *filters(names))
        assert any("deviation" in test for test in old.values())
        assert select(new, "deviation") == select(old, "deviation")


def without_prose(value):
    if isinstance(value, dict):
        return {key: without_prose(inner) for key, inner in value.items()
                if key not in ("message", "text", "warnings", "not_checkable")}
    return [without_prose(inner) for inner in value] if isinstance(value, list) else value


def check_same_audit(path):
    """Returns the release's audit, or None if it cannot read the file."""
    old, new = (release.run(runner, "audit", "--json", path, status=ANY_STATUS)
                for runner in (release.SRDLAB, SRDLAB))
    if not old.stdout:
        return None
    assert new.returncode == old.returncode, new.stderr
    expected = without_prose(json.loads(old.stdout))
    if expected.get("duration_ns") == LONGEST_TIME:
        # The release's clock stopped there, so its times were wrong.
        expected = {name: expected[name] for name in ("verdict", "srd_packets", "frames")}
    assert lost(expected, json.loads(new.stdout)) == [], path.name
    return json.loads(old.stdout)


def test_old_captures_give_the_same_audit():
    for path in stored("captures/*.pcap*", "conformance/tests/frozen/1/*.pcap"):
        assert check_same_audit(path)["srd_packets"] > 0


def test_old_captures_replay_as_they_did(tmp_path):
    for path in stored("captures/*.pcap*"):
        check_same_runs(*run_with_both(tmp_path / path.name, path, command="replay"))


def check_report_opens(folder, out):
    srdlab("merge", folder, "--out", out, status=ANY_STATUS)
    old = report(folder)
    del old["run"]["srdlab"]
    assert old["tests"]
    assert lost(old, report(out)) == []
    for evidence in select(results_in(folder), "transcript", "capture").values():
        for name in evidence.values():
            assert (out / name).read_bytes() == (folder / name).read_bytes()


def test_the_shipped_report_opens_whole(tmp_path):
    check_report_opens(release.SOURCE / "conformance/tests/frozen/1", tmp_path)


@pytest.mark.parametrize("profile", PROFILES)
def test_an_old_report_of_the_suite_opens_whole(profile, baseline, tmp_path):
    check_report_opens(baseline / profile, tmp_path)


def test_an_old_report_of_failures_opens_whole(tmp_path):
    naive = release.SOURCE / "conformance/adapters/naive/adapter.py"
    results = run_tests(release.SRDLAB, tmp_path / "old", "--iut", naive, "--keep",
                        *filters(["order", "recovery", "truth"]), status=(1,))
    assert all(with_verdict(results, verdict) for verdict in ("pass", "fail", "unsupported"))
    check_report_opens(tmp_path / "old", tmp_path / "new")


def corpus(target, folder):
    with zipfile.ZipFile(release.SOURCE / f"fuzz/corpus/{target}.zip") as archive:
        archive.extractall(folder)
    inputs = sorted(folder.iterdir())
    assert inputs
    return inputs


@pytest.mark.parametrize("target", FUZZ_TARGETS)
def test_an_old_corpus_replays_to_its_end(target, tmp_path):
    assert [path.stem for path in stored("fuzz/corpus/*.zip")] == FUZZ_TARGETS
    inputs = corpus(target, tmp_path)
    log = release.run(BUILD / f"bin/fuzz-{target}", *inputs).stderr
    assert re.findall(r"^Running: (.*)", log, re.MULTILINE) == list(map(str, inputs))


# A fuzz target is silent about an input that it refuses. Three corpora are in formats that users
# store, so these tests show that srdlab still reads each of their inputs that 1.0.0 read.


def test_the_captures_of_the_old_corpus_give_the_same_audit(tmp_path):
    audits = [check_same_audit(path) for path in corpus("capture", tmp_path)]
    assert any(audits)


def outputs_where_accepted(inputs, *arguments):
    """Returns both programs' output for each input that the release accepts."""
    outputs = []
    for path in inputs:
        old = release.run(release.SRDLAB, *arguments, path, status=ANY_STATUS)
        if old.returncode in VERDICT:
            new = release.run(SRDLAB, *arguments, path, status=(old.returncode,))
            outputs.append((old.stdout, new.stdout))
    assert outputs
    return outputs


def test_the_logs_of_the_old_corpus_give_the_same_traces(tmp_path):
    def is_refused_for_a_time(path):
        return "time of this reply" in release.run(SRDLAB, "trace", path, status=ANY_STATUS).stderr

    # The release took a ping time that it could not read for a delay of 0, which was wrong.
    inputs = list(corpus("trace", tmp_path))
    misread = {path for path in inputs if is_refused_for_a_time(path)}
    assert len(misread) < len(inputs) / 10
    for outputs in outputs_where_accepted(sorted(set(inputs) - misread), "trace"):
        old, new = (re.findall(r"^[^#\n].*", text, re.MULTILINE) for text in outputs)
        assert new == old


def test_the_scenarios_and_deviations_of_the_old_corpus_give_the_same_verdicts(tmp_path):
    inputs = corpus("scenario", tmp_path)
    run = ["run", "--plugin", release.PLUGIN]
    outputs_where_accepted(inputs, *run)
    outputs_where_accepted(inputs, *run, release.SOURCE / "conformance/suite/adapter",
                           "--deviations")
