"""Searches under the real mpirun."""

import json
import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, ROOT, SMALL, bars, program, shell, wait_for

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]


@pytest.fixture(autouse=True)
def data(in_scratch_folder):
    images, labels = bars(300)
    np.savez("bars.npz", x_train=images, y_train=labels)


def launch(ranks, *arguments):
    return [str(word) for word in (*MPIRUN, "-n", ranks, BUILD / "evoconv", *arguments)]


def on_ranks(ranks, *arguments):
    return json.loads(shell(*launch(ranks, *arguments, "--workers", "mpi", "--json")))


def history(run):
    with closing(sqlite3.connect(Path(run, "store.sqlite"))) as store:
        return store.execute("SELECT id, operators, parents, fitness FROM history ORDER BY number").fetchall()


def children(process):
    return [int(word) for word in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


@pytest.mark.parametrize("strategy", ["exact", "exact-fast", "convneat", "layered"])
def test_three_ranks_give_what_threads_give(strategy):
    search = ["search", "bars.npz", "--strategy", strategy, "--evaluations", 20, "--ordered", *SMALL]
    program(*search, "--out", "threads")
    assert on_ranks(3, *search, "--out", "ranks")["evaluations"] == 20
    assert history("ranks") == history("threads")
    assert Path("ranks/best.safetensors").read_bytes() == Path("threads/best.safetensors").read_bytes()


def test_the_time_stops_every_ranks_job():
    endless = ["--set", "exact.fit_to_time=false", "--set", "exact.epochs=1e6"]
    result = on_ranks(3, "search", "bars.npz", "--strategy", "exact", "--time", "2s", "--threads", 1, *endless)
    assert (result["stopped_by"], result["evaluations"]) == ("time", 3)


def test_a_lost_rank_ends_the_job_and_any_number_resume_it():
    search = ["search", "bars.npz", "--strategy", "exact", "--evaluations", 300, "--ordered", *SMALL]
    program(*search, "--out", "whole")
    with subprocess.Popen(launch(3, *search, "--workers", "mpi", "--out", "cut"), stderr=subprocess.DEVNULL) as job:
        wait_for(lambda: Path("cut/store.sqlite").exists() and history("cut"), pause=0.005)
        os.kill(children(job)[-1], signal.SIGKILL)
    assert job.returncode != 0
    assert on_ranks(2, "resume", "cut")["evaluations"] == 300
    assert history("cut") == history("whole")
    assert program("resume", "cut", "--evaluations", 2)["evaluations"] == 302


def test_a_launch_without_the_option_starts_no_search():
    done = subprocess.run(launch(2, "search", "bars.npz", "--time", "1s"), capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert "--workers mpi" in done.stderr
    assert not Path("runs").exists()


def test_bad_input_on_rank_0_lets_the_others_go():
    command = launch(3, "search", "nowhere", "--workers", "mpi")
    done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=60)
    assert done.returncode == 2
    assert done.stderr.count("evoconv: ") == 1


def test_the_program_runs_without_the_plugin():
    assert "mpi" not in shell("ldd", BUILD / "evoconv")


def test_the_slurm_example_goes_on_when_it_is_requeued():
    """srun and scontrol are stand-ins; the signal is the one that Slurm sends before the time limit."""
    Path("bin").mkdir()
    Path("bin/evoconv").symlink_to(BUILD / "evoconv")
    Path("bin/srun").write_text('#!/bin/sh\nexec "$@"\n')
    Path("bin/scontrol").write_text('#!/bin/sh\necho "$@" >requeued\n')
    for stand_in in ("srun", "scontrol"):
        Path("bin", stand_in).chmod(0o755)
    environment = {**os.environ, "PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}", "SLURM_JOB_ID": "7"}
    script = ["bash", ROOT / "examples/search.slurm", "bars.npz", "--strategy", "exact", "--time", "4s"]
    with subprocess.Popen(script, env=environment) as job:
        wait_for(Path("runs/slurm-7/best.safetensors").exists)
        time.sleep(0.2)
        os.kill(children(job)[0], signal.SIGTERM)
    assert Path("requeued").read_text() == "requeue 7\n"
    first = history("runs/slurm-7")

    Path("requeued").unlink()
    subprocess.run(script, env=environment, check=True)
    assert not Path("requeued").exists()
    assert program("inspect", "runs/slurm-7")["stopped_by"] == "time"
    assert history("runs/slurm-7")[: len(first)] == first
