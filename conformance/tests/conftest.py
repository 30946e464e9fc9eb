import json
import signal
import socket

import pytest

from lab import NETWORKS, PLUGIN, audit, srdlab

# A shell's background job ignores it, and so would every program that a test means to interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def whole_run(tmp_path_factory):
    """The folder of a quick run of the suite through the plugin, with everything kept."""
    out = tmp_path_factory.mktemp("whole")
    srdlab("run", "--quick", "--plugin", PLUGIN, "--out", out, "--keep", status=0)
    return out


@pytest.fixture(scope="session")
def sweep_run(tmp_path_factory):
    """The same for the sweeps, without evidence."""
    out = tmp_path_factory.mktemp("sweeps")
    srdlab("run", "--filter", "sweeps", "--plugin", PLUGIN, "--out", out, status=0)
    return out


@pytest.fixture(scope="session")
def service_run(tmp_path_factory):
    """The same for the service profile, without evidence."""
    out = tmp_path_factory.mktemp("service")
    srdlab("run", "--plugin", PLUGIN, "--profile", "service", "--out", out, status=0)
    return out


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture(params=NETWORKS)
def on_cards(request, tmp_path):
    """Runs a command under 'srdlab exec', on each network. Gives its output and the counters."""
    def run(*command, options=(), env=None, is_in_lockstep=False):
        output = srdlab("exec", *NETWORKS[request.param], *options, "--require-traffic", "--pcap",
                        tmp_path / "run.pcap", "--counters", tmp_path / "run.json", "--", *command,
                        status=0, env=env)
        summary = json.loads((tmp_path / "run.json").read_text())
        counters = [device["counters"] for device in summary["devices"]]
        network = summary["network"]
        assert audit(tmp_path / "run.pcap")["srd_packets"] == network["packets"]
        if request.param == "bad":
            assert network["dropped"] and summary["faults"][0]["fired"]
            # A packet that is alone in the network has none to overtake.
            assert network["reordered"] or is_in_lockstep
            assert sum(device["retrans_pkts"] for device in counters) > 0
        else:
            assert network["dropped"] == 0
        return output, counters

    return run
