"""The Python template, alone and against the reference."""
import pytest

from lab import TEMPLATE, report, srdlab

pytestmark = [pytest.mark.once, pytest.mark.slow]


@pytest.mark.parametrize("extent", ["--quick", pytest.param("--full", marks=pytest.mark.long)])
def test_it_passes_all_that_it_declares(extent, tmp_path):
    assert "conforms in part" in srdlab("run", "--iut", TEMPLATE, extent, "--jobs", 2,
                                        "--out", tmp_path, status=0)
    assert report(tmp_path)["summary"]["warn"] == 0
    assert all("does not declare" in test["reason"] for test in report(tmp_path)["tests"]
               if test["verdict"] != "pass")


@pytest.mark.parametrize("option", ["--iut", "--peer"])
def test_it_interoperates_with_the_reference(option, tmp_path):
    srdlab("run", option, TEMPLATE, "--filter", "traces", "--jobs", 2, "--out", tmp_path, status=0)
    assert report(tmp_path)["summary"]["pass"] >= 15
