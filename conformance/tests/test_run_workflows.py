"""Partial implementations, slow simulators and CI: subsets, deviations, shards and merging."""
import socket
import subprocess
import time
import xml.etree.ElementTree as ElementTree

from lab import ENVIRONMENT, REFERENCE, SRDLAB, altered, report, srdlab

DELIVERS_TWICE = altered("events += [event for event in events if event['event'] == 'received']")


def test_the_send_subset_is_called_partial(tmp_path):
    output = srdlab("run", "--subset", "send", "--filter", "ud", "--filter", "network/clean",
                    "--out", tmp_path, status=0)
    assert "conforms in part" in output and report(tmp_path)["run"]["subset"] == "send"
    assert not any("RDMA" in name for name in report(tmp_path)["tests"][0]["checked"])


def test_a_cap_on_virtual_time():
    output = srdlab("run", "--filter", "contexts/expiry", "--filter", "contexts/open", "-v",
                    "--max-virtual-time", "5ms", status=0)
    assert "needs more than 5 ms" in output and "1 pass, 0 fail, 0 warn, 1 unsupported" in output


def listen(folder, adapter, *options):
    """Runs srdlab against an adapter that connects to it once, and gives the exit status."""
    address = folder / "socket"
    with subprocess.Popen([SRDLAB, "run", "--iut-listen", f"unix:{address}", "--iut-timeout", "3s",
                           *options, "--out", folder],
                          env=ENVIRONMENT) as run, socket.socket(socket.AF_UNIX) as link:
        while run.poll() is None and link.connect_ex(str(address)) != 0:
            time.sleep(0.02)
        subprocess.run(["sh", "-c", adapter], stdin=link, stdout=link, check=True, timeout=120)
    assert not address.exists()
    return run.returncode


def test_a_simulator_that_connects_once(tmp_path):
    assert listen(tmp_path, REFERENCE, "--filter", "ud", "--filter", "traces") == 0
    assert all((test["verdict"] == "pass") == test["name"].startswith("ud/")
               for test in report(tmp_path)["tests"])


def test_one_refusal_does_not_cost_a_simulator_its_connection(tmp_path):
    once = "if op == 'send' and 'done' not in globals(): done = reply['error'] = 'no'"
    assert listen(tmp_path, altered(once), "--filter", "ud") == 2
    assert report(tmp_path)["summary"]["error"] == 1 < report(tmp_path)["summary"]["pass"]


def test_a_stale_socket_is_replaced_and_one_in_use_is_not(tmp_path):
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(tmp_path / "socket"))
        other.listen()
        assert "in use" in srdlab("run", "--iut-listen", f"unix:{tmp_path}/socket", status=2)
    assert listen(tmp_path, REFERENCE, "--filter", "ud/send") == 0


def test_a_simulator_that_serves_one_connection_at_a_time(tmp_path):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(tmp_path / "socket"))
        server.listen()
        with subprocess.Popen([SRDLAB, "run", "--iut", f"unix:{tmp_path}/socket", "--iut-timeout",
                               "3s", "--filter", "ud", "--filter", "traces", "--out", tmp_path],
                              env=ENVIRONMENT) as run, server.accept()[0] as link:
            subprocess.run(REFERENCE, stdin=link, stdout=link, check=True, timeout=120)
    assert run.returncode == 0
    assert all(test["verdict"] == ("pass" if test["name"].startswith("ud/") else "unsupported")
               for test in report(tmp_path)["tests"])


def test_deviations_excuse_only_what_they_list_and_flag_what_passes(tmp_path):
    known = tmp_path / "known.txt"
    run = "run", "--iut", DELIVERS_TWICE, "--deviations", known, "--out", tmp_path, "--filter", "ud"
    known.write_text("ud/receive SRD-RCV-3\n")
    srdlab(*run, status=1)
    known.write_text("format 1\r\nud/receive srd-rcv-3 SRD-WR-1  # ticket\r\nud/send SRD-UD-1\r\n")
    output = srdlab(*run, status=0)
    assert "only where it is known to" in output and "now passes" in output
    assert [test.get("deviation") for test in report(tmp_path)["tests"]] == [
        None, "expected", "fixed"]
    assert ElementTree.parse(tmp_path / "junit.xml").find(".//failure") is None
    known.write_text("\nud/receive because\n")
    assert "known.txt:2: the spec has no requirement 'because'" in srdlab(*run, status=2)


def test_shards_merge_into_the_whole(tmp_path):
    run = "run", "--iut", DELIVERS_TWICE, "--filter", "ud"
    srdlab(*run, "--out", tmp_path / "whole", status=1)
    srdlab(*run, "--shard", "1/2", "--out", tmp_path / "1", status=0)
    srdlab(*run, "--shard", "2/2", "--out", tmp_path / "2", status=1)
    srdlab("merge", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "both", status=1)
    both, whole = report(tmp_path / "both"), report(tmp_path / "whole")
    both["tests"].sort(key=lambda test: test["name"])
    assert both == whole and (tmp_path / "both/ud/receive.pcap").exists()
    assert "earlier report too" in srdlab("merge", tmp_path / "1", tmp_path / "whole",
                                          "--out", tmp_path / "x", status=2)
    srdlab(*run, "--shard", "2/2", "--seed", 2, "--out", tmp_path / "2", status=1)
    assert "differ" in srdlab("merge", tmp_path / "1", tmp_path / "2", "--out", tmp_path / "x",
                              status=2)


def test_the_peer_is_checked_too():
    output = srdlab("run", "--peer", DELIVERS_TWICE, "--filter", "traces/stall", status=1)
    assert "on host b" in output
