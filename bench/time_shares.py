"""Samples a search with perf, and prints what its threads did with the wall time of the whole command."""

import argparse
import re
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

EVOCONV = Path(__file__).resolve().parents[1] / "build/evoconv"
SAMPLES_PER_SECOND = 99
# The first that matches a frame of a call stack names its work.
WORK = {"Training": r"evoconv::(Trainer::step|Trainer::train_shard|Optimiser::step)", "Scoring": r"Predictor::logits"}
WAITING = r"tbb::|libtbb|sched_yield"


def work_of(stack: str) -> str:
    innermost = stack.split("evoconv::")[0]
    if re.search(WAITING, innermost):
        return "Waiting"
    return next((name for name, frames in WORK.items() if re.search(frames, stack)), "Other")


def shares(data: Path, strategy: str, limit: str, threads: int, scratch: Path) -> dict[str, float]:
    samples = scratch / "samples"
    record = ["perf", "record", "-qBN", "-e", "cpu-clock", "-F", SAMPLES_PER_SECOND, "--call-graph", "dwarf,32768"]
    search = [EVOCONV, "search", data, "--strategy", strategy, "--time", limit, "--threads", threads, "--device", "cpu"]
    command = [*record, "-o", samples, *search, "--out", scratch / "run"]
    subprocess.run([str(word) for word in command], check=True, capture_output=True)
    script = ["perf", "script", "-i", str(samples), "-F", "time,ip,sym,dso", "--no-inline"]
    stacks = subprocess.run(script, check=True, capture_output=True, text=True).stdout.strip().split("\n\n")
    times = [float(stack.split(":")[0]) for stack in stacks]
    possible = (max(times) - min(times)) * SAMPLES_PER_SECOND
    works = [work_of(stack) for stack in stacks]
    busy = {name: works.count(name) / possible / threads for name in (*WORK, "Other")}
    # Each sample stands for the time up to the next, or for one period if that is shorter.
    useful = sorted(time for time, work in zip(times, works, strict=True) if work in WORK)
    covered = sum(min(1, (later - earlier) * SAMPLES_PER_SECOND) for earlier, later in pairwise(useful))
    return {"Wall": covered / possible, **busy, "Waiting": 1 - sum(busy.values())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--strategies", nargs="+", default=["layered", "exact", "exact-fast", "convneat"])
    parser.add_argument("--time", default="20s")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    print("| Strategy | Wall time | Training | Scoring | Other work | Waiting |\n| --- | --- | --- | --- | --- | --- |")
    for strategy in args.strategies:
        with tempfile.TemporaryDirectory() as scratch:
            found = shares(args.data, strategy, args.time, args.threads, Path(scratch))
        print(f"| `{strategy}` |", " | ".join(f"{share:.1%}" for share in found.values()), "|", flush=True)


if __name__ == "__main__":
    main()
