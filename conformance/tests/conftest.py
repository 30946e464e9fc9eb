import signal
import socket

import pytest

from lab import PLUGIN, srdlab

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
