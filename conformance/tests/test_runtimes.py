"""The example transport passes a sample of the service profile in virtual time, in each runtime."""
import pytest

from lab import BUILD, filters, report, srdlab

pytestmark = [pytest.mark.slow, pytest.mark.once]

REPEATABLE = ["c-poll", "c-epoll", "c-static", "python-asyncio", "python-threads", "rust-threads"]
FORMS = [*REPEATABLE, "node", "go", "java"]
LAST = "recovery/receiver-restarts"
SAMPLE = ["delivery/corruption", "delivery/ipv6", "large/reordering", "order/behind-a-loss",
          "peers/one-is-dead", "recovery/long-outage", LAST]


def run(form, names, out):
    """Returns the fingerprint of each test, all of which have to pass."""
    command = BUILD / "libexec/srdlab/runtimes" / form
    assert command.exists(), f"{form} is not built: install RUNTIME_PACKAGES of tools/packages.sh"
    srdlab("run", "--iut", command, *filters(names), "--jobs", 1, "--out", out, status=0)
    tests = report(out)["tests"]
    assert {test["name"]: test["verdict"] for test in tests} == dict.fromkeys(names, "pass")
    # Only a run in virtual time has fingerprints.
    return {test["name"]: test["fingerprint"] for test in tests}


@pytest.mark.parametrize("form", FORMS)
def test_a_form_passes_in_virtual_time(form, tmp_path):
    among_others = run(form, SAMPLE, tmp_path / "all")
    assert len(set(among_others.values())) == len(SAMPLE)
    if form in REPEATABLE:
        assert run(form, [LAST], tmp_path / "alone")[LAST] == among_others[LAST]
