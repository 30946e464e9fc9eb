"""Today's EFA software from conda-forge, and rdma-core's own tests. './dev efa' runs this file."""
import gzip
import os
import pathlib
import re
import subprocess

import pytest

from lab import BUILD, PAIR, RING, ROOT, srdlab

OPEN_MPI = pathlib.Path(os.environ["SRDLAB_EFA_SOFTWARE"]) / "openmpi"
MPICH = OPEN_MPI.with_name("mpich")
CURRENT = {"LD_LIBRARY_PATH": str(OPEN_MPI / "lib")}
WATCHED = {**CURRENT, "LD_PRELOAD": str(BUILD / "lib/libdirect-queues.so")}
MPIRUN = [OPEN_MPI / "bin/mpirun", "--allow-run-as-root", "--oversubscribe", "-np", 4]
LAUNCHERS = {
    "open-mpi": (OPEN_MPI, [*MPIRUN, "--mca", "pml", "cm", "--mca", "mtl", "ofi",
                            "--mca", "mtl_ofi_provider_include", "efa"]),
    "open-mpi-over-ucx": (OPEN_MPI, [*MPIRUN, "--mca", "pml", "ucx", "--mca", "pml_ucx_tls", "any",
                                     "--mca", "pml_ucx_devices", "any", "-x", "UCX_TLS=srd,self"]),
    "mpich": (MPICH, ["env", "MPIR_CVAR_NOLOCAL=1", "MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=efa",
                      MPICH / "bin/mpiexec", "-n", 4]),
}


def test_our_tests_of_verbs_pass_with_the_current_libefa_and_none_is_skipped():
    done = subprocess.run(["ctest", "--test-dir", BUILD, "-R", "^verbs$", "-V"], text=True,
                          env={**os.environ, **CURRENT}, capture_output=True)
    assert done.returncode == 0, done.stdout
    tests = sum(path.read_text().count("\nTest(")
                for path in ROOT.glob("conformance/device/uverbs/tests/*.c"))
    assert f"Passing: {tests} " in done.stdout


def test_rdma_cores_own_tests_of_efa(on_cards, tmp_path):
    (tmp_path / "tests").mkdir()
    for path in pathlib.Path("/usr/share/doc/rdma-core/tests").glob("*.py*"):
        opener = gzip.open if path.suffix == ".gz" else open
        with opener(path, "rb") as file:
            (tmp_path / "tests" / path.name.removesuffix(".gz")).write_bytes(file.read())
    output, _ = on_cards("/usr/bin/python3", tmp_path / "tests/run_tests.py", "--dev", "efa_0",
                         "test_efa_srd", "test_efadv", env={"PYTHONPATH": str(tmp_path)})
    assert re.search(r"Ran 16 tests.*\n\nOK\n", output)


@pytest.mark.parametrize("flags", [[], ["block"]], ids=["spinning", "blocking"])
@pytest.mark.parametrize("fabric, size", [("efa", 64), ("efa", 1 << 20), ("efa-direct", 8000)])
def test_libfabric_uses_direct_queues(on_cards, fabric, size, flags):
    output, _ = on_cards(RING, f"efa/{fabric}", 2, size, 100 if size < 1 << 20 else 5, "check",
                         *flags, env=WATCHED, is_in_lockstep=size < 1 << 20)
    assert output.count("direct queues") == 2


@pytest.mark.parametrize("without", ["direct-queues", "rdma-read,rdma-write",
                                     "unsolicited-receive"])
def test_libfabric_adapts_to_an_older_card(without):
    output = srdlab("exec", "--without", without, "--require-traffic", "--", RING, "efa/efa", 2,
                    1 << 22, 2, "check", status=0, env=WATCHED)
    assert ("direct queues" in output) == (without != "direct-queues")
    assert "rdma_read_bytes" not in output or "read" not in without


@pytest.mark.parametrize("prefix, launcher", LAUNCHERS.values(), ids=LAUNCHERS)
def test_four_ranks_check_their_collectives(on_cards, prefix, launcher, tmp_path):
    subprocess.run([prefix / "bin/mpicc", ROOT / "conformance/tests/programs/collectives.c", "-o",
                    tmp_path / "collectives", f"-Wl,-rpath,{prefix}/lib"], check=True,
                   env={**os.environ, "OMPI_CC": "gcc", "MPICH_CC": "gcc"})
    output, counters = on_cards("timeout", 120, *launcher, tmp_path / "collectives",
                                options=["--devices", 4, "--device-per-rank"])
    assert output.count(": 0 wrong") == 4 and "ERROR" not in output
    assert all(device["rx_bytes"] > 3 * 4 << 16 for device in counters)


def test_ucx_perftest(on_cards, free_port):
    command = f"{OPEN_MPI}/bin/ucx_perftest -t tag_bw -s 20000 -n 200 -w 10 -p {free_port}"
    _, counters = on_cards(PAIR, free_port, command, f"{command} 127.0.0.1",
                           env={"UCX_TLS": "srd"})
    assert counters[0]["rx_bytes"] > 200 * 20000
