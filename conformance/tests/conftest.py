import pytest

from lab import PLUGIN, srdlab


@pytest.fixture(scope="session")
def whole_run(tmp_path_factory):
    """The folder of a run of the whole suite through the plugin, with everything kept."""
    out = tmp_path_factory.mktemp("whole")
    srdlab("run", "--plugin", PLUGIN, "--out", out, "--keep", status=0)
    return out
