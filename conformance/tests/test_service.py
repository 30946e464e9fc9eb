"""The service profile: the reference, real stacks, and bad adapters."""
import pytest

from lab import PLUGIN, ROOT, filters, naive, report, srdlab

STACKS = ROOT / "conformance/adapters/stacks"

pytestmark = pytest.mark.slow


@pytest.mark.once
def test_the_reference_passes_the_service_profile(service_run):
    result = report(service_run)
    assert result["run"]["profile"] == "service" and result["summary"]["pass"] >= 40
    assert {test["name"].split("/")[0] for test in result["tests"]
            if test["verdict"] != "pass"} == {"clocks", "large", "sockets"}


@pytest.mark.parametrize("name", ["enet", "usrsctp", "rxd"])
@pytest.mark.once
def test_a_real_stack_is_deterministic_and_fails_only_its_listed_deviations(name, tmp_path):
    chosen = ["delivery/light-loss", "delivery/corruption", "order/behind-a-stuck-one",
              "recovery/sender-restarts-idle", "routes/spray"]
    for out in "first", "second":
        output = srdlab("run", "--iut", f"srd-{name}-iut", *filters(chosen), "--out",
                        tmp_path / out, "--deviations", STACKS / f"{name}.deviations", status=0)
    assert report(tmp_path / "first") == report(tmp_path / "second"), output
    tests = report(tmp_path / "first")["tests"]
    assert [(test["verdict"], test.get("deviation")) in [("pass", None), ("fail", "expected")]
            for test in tests] == [True] * len(chosen)


@pytest.mark.parametrize("edits, message", [
    ({"adapter": ("message.hex()", "message[1:].hex()")}, "arrives once and whole"),
    ({"adapter": ('"completions": "none"', '"completions": "each"')}, "arrives once and whole"),
])
def test_an_iut_that_cannot_carry_one_message_gets_no_verdict(edits, message, tmp_path):
    output = srdlab("run", "--iut", naive(tmp_path, **edits), "--filter", "routes", status=2)
    assert "nothing is said of its protocol" in output and message in output
    assert "in the stack or in its adapter" in output and "FAIL" not in output


@pytest.mark.parametrize("edits, advice, name", [
    ({"naive": ("time.monotonic() >= waiting.sent_at + TIMEOUT", "False")}, "timers run",
     "delivery/light-loss"),
    ({"naive": ("return messages", "return messages * 2")}, "spec/adapter.md", "plain/pause"),
    ({"adapter": ("stack.socket.close()", "main.__dict__['old'] = stack")}, "releases the ports",
     "recovery/old-packets"),
])
def test_a_failed_check_that_the_stack_may_have_caused_leads_to_a_verdict(edits, advice, name,
                                                                          tmp_path):
    iut = naive(tmp_path, **edits)
    output = srdlab("run", "--iut", iut, "--filter", name, status=1)
    assert f"FAIL {name}" in output and "in the stack or in its adapter" in output
    assert advice in srdlab("check", "--iut", iut, status=2)


def test_a_nondeterministic_adapter_is_reported(tmp_path):
    # Each test has a new process, so only a file lasts from one run to the next.
    grow = (f"import naive; starts = open({str(tmp_path / 'starts')!r}, 'a'); starts.write('.'); "
            "naive.TIMEOUT += 0.002 * starts.tell()")
    iut = naive(tmp_path, adapter=('reply["number"] = 0', f'reply["number"] = 0; {grow}'))
    assert "two different runs" in srdlab("check", "--iut", iut, status=(1, 2))


@pytest.mark.once
def test_explore_finds_a_bug_in_the_example_and_shrinks_it(tmp_path):
    srdlab("explore", "--plugin", PLUGIN, "--profile", "service", "--seeds", 100, status=0)
    iut = naive(tmp_path)
    srdlab("explore", "--iut", iut, "--seeds", 8, "--out", tmp_path, status=1)
    srdlab("run", next(tmp_path.glob("explore-*.srd")), "--iut", iut, status=1)


def test_another_wire_format_is_refused_by_the_wire_profile(tmp_path):
    assert "only --profile service" in srdlab("run", "--iut", naive(tmp_path), "--profile", "wire",
                                              status=2)
