"""Real Open MPI and MPICH, over the fake GPU."""

import shutil
import subprocess
import time

import pytest
import warpsight as ws
from cli.test_python_results import assert_fits
from compiling import FAKES, compile_cpp
from harness import environment, report
from lined import tagged_lines
from peers import WARPSIGHT

HALO = """
    #include <mpi.h>
    #include <stdio.h>
    #include <stdlib.h>
    int main(int count, char** words) {
      MPI_Init(&count, &words);
      int rank, sum = 0, halo;
      MPI_Comm_rank(MPI_COMM_WORLD, &rank);
      MPI_Comm reversed;
      MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
      fake_set_device(rank);
      for (int step = 0; step < 60; ++step) {
        fake_launch(rank == 0 ? "left" : "right", 2000000, 0, 32); fake_synchronize();
        if (rank == 1) usleep(words[1][0] == 'h' && step == 40 ? 100000000 : 15000);  // <sleep>
        if (words[1][0] == 'p') {
          MPI_Request both[2];
          MPI_Irecv(&halo, 1, MPI_INT, rank, 0, reversed, both);
          MPI_Isend(&step, 1, MPI_INT, rank, 0, reversed, both + 1);
          MPI_Waitall(2, both, MPI_STATUSES_IGNORE);  // <wait>
          sum = halo + step;
        } else {
          MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);  // <all_reduce>
        }
        if (sum != 2 * step) abort();
      }
      MPI_Comm_free(&reversed);
      MPI_Finalize();
    }
"""


@pytest.fixture(params=["openmpi", "mpich"])
def mpi(request):
    if not shutil.which(f"mpirun.{request.param}"):
        pytest.skip(f"needs {request.param}")
    return request.param


def build(host, mpi):
    flags = subprocess.check_output([f"mpicc.{mpi}", "-show"], text=True).split()[1:]
    return compile_cpp(host, HALO, "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX", *flags)


def start(host, mpi, *command, flags=()):
    options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none"] * (mpi == "openmpi")
    run = [WARPSIGHT, "run", "-q", "-o", host.capture, *flags, "--"]
    process = subprocess.Popen(
        [*run, f"mpirun.{mpi}", *options, "-n", "2", *command],
        env=environment(host.env()),
        start_new_session=True,
    )
    host.started.append(process)
    return process


@pytest.mark.parametrize(
    ("mode", "call", "flags"),
    [("slow", "all_reduce", []), ("pairs", "wait", []), ("slow", "all_reduce", ["--sample"])],
)
def test_a_slow_rank_is_named_with_its_line(host, mpi, mode, call, flags):
    program = build(host, mpi)
    assert start(host, mpi, program, mode, flags=flags).wait(120) == 0
    result, lines = report(host.capture), tagged_lines(program.with_suffix(".cpp"))
    straggler = next(row for row in result["findings"] if row["rule"] == "straggler")
    assert (straggler["rank"], straggler["line"]) == (1, lines["sleep"])
    assert "exposed_communication" not in [row["rule"] for row in result["findings"]]
    (row,) = result["collectives"]
    assert (row["name"], row["count"], row["communicator"]) == (call, 60, "mpi")
    assert [(one["line"], one["waited_for_rank"]) for one in row["lines"]] == [(lines[call], 1)]
    assert_fits(ws.load(host.capture).collectives[0], ws.results.CollectiveRow, "row", set())
    first = next(row for row in result["budget"] if row["rank"] == 0)
    assert (first["cause"], first["line"]) == ("communication", lines[call])


def test_a_hung_rank_is_named_with_its_line(host, mpi):
    program = build(host, mpi)
    run, hangs = start(host, mpi, program, "hang"), []
    deadline = time.monotonic() + 60
    while not hangs and time.monotonic() < deadline:
        time.sleep(2)
        findings = report(host.capture, status=None)["findings"]
        hangs = [row for row in findings if row["rule"] == "hang"]
    run.terminate()
    run.wait(60)
    sleep = tagged_lines(program.with_suffix(".cpp"))["sleep"]
    assert [(row["rank"], row["line"]) for row in hangs] == [(1, sleep)]
    assert "all_reduce" in hangs[0]["message"]


def test_fortrans_calls_are_seen(host, mpi):
    (host.folder / "sum.f90").write_text("""
        program total
          use mpi
          integer :: error, step, total_
          call MPI_Init(error)
          call start_cuda
          do step = 1, 5
            call MPI_Allreduce(step, total_, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! <sum>
            if (total_ /= 2 * step) stop 1
          end do
          call MPI_Finalize(error)
        end program
    """)
    link = ["start.c", FAKES / "cuda" / "libcuda.so.1"]
    (host.folder / "start.c").write_text(
        "int fake_launch(const char*, long, long, long);"
        'void start_cuda_() { fake_launch("k", 9, 0, 32); }'
    )
    subprocess.run([f"mpif90.{mpi}", "-g", "sum.f90", *link], cwd=host.folder, check=True)
    assert start(host, mpi, host.folder / "a.out").wait(120) == 0
    (row,) = report(host.capture)["collectives"]
    assert (row["count"], row["bytes"], row["ranks"]) == (5, 20, 2)
    assert row["lines"][0]["line"] == tagged_lines(host.folder / "sum.f90")["sum"]
