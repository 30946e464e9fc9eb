"""Options in combination leave a correct implementation its verdict, and lose nothing."""
import pytest

from lab import BUILD, PLUGIN, files, report, srdlab

FAULTY = BUILD / "bin/srd-faulty-iut"
ROCE = BUILD / "lib/srd-roce-endpoint.so"


@pytest.mark.once
@pytest.mark.parametrize("loss", range(40, 90, 5))
def test_the_reference_leaves_failing_ports_under_any_loss(loss):
    srdlab("run", "--plugin", PLUGIN, "--filter", "network/path-dies-and-heals",
           "--netem", f"loss {loss}%", "--seeds", 4, status=0)


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.parametrize("first, second", [
    ("short-timers", "long-timers"),
    pytest.param("long-timers", "short-timers", marks=pytest.mark.long)])
def test_peers_with_very_different_timers_do_not_fail(first, second, tmp_path):
    pair = "--iut", f"{FAULTY} {first}", "--peer", f"{FAULTY} {second}"
    srdlab("run", *pair, "--filter", "network/*outage", "--filter", "stateless/network-*", status=0)
    srdlab("explore", *pair, "--seed", 9, "--seeds", 1, "--out", tmp_path, status=0)


@pytest.mark.parametrize("plugin, test, peer", [(PLUGIN, "network/clean", ROCE),
                                                (ROCE, "roce/network/clean", PLUGIN)])
def test_a_peer_of_another_protocol_is_refused(plugin, test, peer):
    assert "--peer: it is of the profile" in srdlab(
        "run", "--plugin", plugin, "--filter", test, "--peer", f"{BUILD}/bin/srdlab serve {peer}",
        status=2)


@pytest.mark.parametrize("option, value, member", [
    ("--peer", BUILD / "bin/srd-ref-iut", "peer"), ("--extensions", "ecn", "extensions"),
    ("--max-virtual-time", "9s", "max_virtual_time")])
def test_shards_with_other_settings_are_not_merged(option, value, member, tmp_path):
    for shard, options in (1, []), (2, [option, value]):
        srdlab("run", "--filter", "ud", "--shard", f"{shard}/2", *options,
               "--out", tmp_path / str(shard), status=0)
    assert member in report(tmp_path / "2")["run"].keys() - report(tmp_path / "1")["run"].keys()
    assert "settings differ" in srdlab("merge", "1", "2", "--out", "all", cwd=tmp_path, status=2)
    assert "named twice" in srdlab("merge", "1", "./1", "--out", "all", cwd=tmp_path, status=2)


def test_check_leaves_an_earlier_report_alone(tmp_path):
    srdlab("run", "--filter", "ud", "--out", tmp_path, status=0)
    before = files(tmp_path)
    srdlab("check", "--out", tmp_path, status=0)
    assert files(tmp_path) == before


def test_an_exclusion_may_name_what_a_filter_has_left_out():
    srdlab("run", "--filter", "ud", "--exclude", "congestion", "--exclude", "sweeps", status=0)
    srdlab("run", "--filter", "ud", "--exclude", "congestio", status=2)


@pytest.mark.parametrize("option", [("--subset", "send"), ("--max-virtual-time", "5ms")])
def test_explore_runs_all_its_seeds_with_less_to_test(option, tmp_path):
    srdlab("explore", "--plugin", PLUGIN, *option, "--seeds", 44, "--out", tmp_path, status=0)
    assert sum(report(tmp_path)["summary"].values()) == 44


def test_the_basic_checks_of_an_adapter_ignore_the_runs_limits():
    output = srdlab("run", "--iut", BUILD / "bin/srd-enet-iut", "--filter", "plain",
                    "--max-virtual-time", "1ms", status=(0, 2))
    assert "basic check" not in output and "unsupported" in output


@pytest.mark.parametrize("test", ["network/outage", "network/long-outage"])
def test_an_outage_without_any_delivery_is_no_pass(test):
    assert "no WR got through" in srdlab("run", "--filter", test, "--netem", "loss 100%", status=2)
