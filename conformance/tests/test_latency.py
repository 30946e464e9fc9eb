"""An IUT may take its declared latency for some of its output, and no time for the rest."""
import pytest

from lab import BUILD, PLUGIN, srdlab

# In each of these, some kind of output overtakes another.
TESTS = {
    "completions": ["sweeps/pairs/receiver-with-delayed-acks"],
    "packets": ["stateless/requester-reset-between-packets", "sweeps/pairs/read",
                "sweeps/lengths/ranges", "sweeps/stateless/responder"],
    "some-acks": ["network/jitter", "receive/equal-messages"],
}


def run(kind, *options):
    return srdlab("run", "--plugin", BUILD / "lib/liblate-output.so", *options, status=0,
                  env={"LATE_PLUGIN": str(PLUGIN), "LATE_OUTPUT": kind})


@pytest.mark.slow
@pytest.mark.parametrize("kind", TESTS)
def test_output_may_overtake_other_output(kind):
    filters = [word for test in TESTS[kind] for word in ("--filter", test)]
    assert f"{len(TESTS[kind])} pass" in run(kind, *filters)


@pytest.mark.long
@pytest.mark.once
@pytest.mark.parametrize("kind", TESTS)
def test_that_holds_in_the_whole_suite(kind):
    assert " 0 fail, 0 warn" in run(kind)
