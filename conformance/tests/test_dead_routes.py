"""The reference delivers everything while any one route is dead.

With two routes dead in both directions, that is more than SRD-WR-10 asks. These scenarios are
therefore not in the suite.
"""
import pytest

from lab import PLUGIN, report, srdlab

WARM_UP = "stream count=20 size=16\nexpect drained\nmark\n"
# A lone message has no other packet to show it a route that works, so the stream comes after it.
TRAFFIC = """stream count=1 size=16
expect drained
stream op=mix count=40 size=16 max_size=3000
expect drained
check succeeded = 41
"""


def write_scenarios(folder, routes):
    for dead in range(routes):
        for direction in "forward", "reverse", "":
            for context, before in ("cold", ""), ("open", WARM_UP):
                (folder / f"{dead}-of-{routes}-{direction or 'both'}-{context}.srd").write_text(
                    f"hosts a b\npaths {routes}\nrule SRD-WR-10\n{before}"
                    f"netem {direction} path {dead} loss 100%\n{TRAFFIC}")
    return 6 * routes


@pytest.mark.slow
@pytest.mark.parametrize("routes, seeds", [(range(2, 17), [1]), ([2], range(2, 22))],
                         ids=["2-to-16-routes", "2-routes-on-many-seeds"])
def test_no_wr_fails(routes, seeds, tmp_path):
    count = sum(write_scenarios(tmp_path, number) for number in routes)
    for seed in seeds:
        srdlab("run", tmp_path, "--plugin", PLUGIN, "--seed", seed, "--out", tmp_path / "out",
               status=0)
        assert report(tmp_path / "out")["summary"]["pass"] == count


@pytest.mark.parametrize("answer, status", [("", "unreachable"), ("answer open", "unresponsive")],
                         ids=["open", "data"])
def test_a_packet_is_tried_so_often_that_no_seed_is_unlucky(answer, status, tmp_path):
    """Three attempts in four can fail, and 0.75 ** 64 is 1e-8. No sweep could show such a rate."""
    (tmp_path / "silence.srd").write_text(
        f"{answer}\npost send\nexpect completion status={status} within=2*deadline\n"
        "check packets >= 64\n")
    srdlab("run", tmp_path, "--plugin", PLUGIN, status=0)
