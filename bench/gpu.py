"""Measures the CUDA engine beside PyTorch on a GPU host, and prints each figure with its goal. See docs/gpu.md.

The peers run in this Python, which needs PyTorch with CUDA. The exit status is 1 if a goal is missed.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
SPEED_UP = 600
SHARE_IN_SEARCH = 0.8
PAPER_ACCURACY = 0.9926
PAPER_SECONDS = 300


def output(*command: object) -> Any:
    return json.loads(subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout)


def peer(name: str, *arguments: object) -> Any:
    return output(sys.executable, BENCH / "peers" / name, *arguments, "--device", "cuda")


class Trial:
    def __init__(self, program: Path, scratch: Path) -> None:
        self.program = program
        self.scratch = scratch
        self.has_missed = False
        print("| Figure | Measured | Goal | Met |\n| --- | --- | --- | --- |")

    def ours(self, *arguments: object) -> Any:
        return output(self.program, *arguments, "--device", "cuda", "--json")

    def search(self, name: str, data: Path, seconds: float, *options: str) -> Any:
        return self.ours("search", data, "--time", f"{seconds:g}s", "--out", self.scratch / name, *options)

    def row(self, figure: str, measured: str, goal: str, is_met: bool) -> None:
        self.has_missed |= not is_met
        print(f"| {figure} | {measured} | {goal} | {'yes' if is_met else 'NO'} |", flush=True)

    def time_shapes(self, seconds: float) -> None:
        for shape in sorted((BENCH / "networks").glob("*.json")):
            speed = self.ours("bench", shape, "--batch", 64, "--seconds", seconds)["images_per_second"]
            theirs = peer("torch_exact.py", shape, "--graph", "--batch", 64, "--seconds", seconds)
            measured = f"{speed:,.0f} against {theirs:,.0f}: {speed / theirs:.0f} times"
            self.row(f"`{shape.stem}`, images a second", measured, f"{SPEED_UP} times", speed >= SPEED_UP * theirs)

    def time_search(self, mnist: Path, seconds: float) -> None:
        """A whole search, loading and scoring included, against copies of the network that it found."""
        result = self.search("exact", mnist, seconds, "--strategy", "exact", "--set", "exact.training.batch=64")
        speed = result["training_flops"] / result["seconds"] / 1e9
        ceiling = self.ours("bench", result["model"], "--batch", 64)["gflops"]
        measured = f"{speed:,.0f} against {ceiling:,.0f}: {speed / ceiling:.0%}"
        self.row("An `exact` search, GFLOP/s", measured, f"{SHARE_IN_SEARCH:.0%}", speed >= SHARE_IN_SEARCH * ceiling)

    def match_paper(self, mnist: Path) -> None:
        accuracy = self.search("exact-fast", mnist, PAPER_SECONDS, "--strategy", "exact-fast")["test_accuracy"]
        figure = f"`exact-fast` on MNIST in {PAPER_SECONDS} s"
        self.row(figure, f"{accuracy:.2%}", f"{PAPER_ACCURACY:.2%}", accuracy >= PAPER_ACCURACY)

    def match_cnn(self, data: Path, folders: Path, seconds: float, widths: list[int]) -> None:
        """The peer gets the best of its widths."""
        runs = (peer("torch_cnn.py", folders, "--augment", "flip", "--seconds", seconds, "--width", w) for w in widths)
        best = max(runs, key=lambda run: run["test_accuracy"])
        accuracy = self.search("layered", data, seconds / 2)["test_accuracy"]
        goal = f"{best['test_accuracy']:.2%}, the peer's at width {best['width']} in {seconds:g} s"
        figure = f"The default search on CIFAR-10 in {seconds / 2:g} s"
        self.row(figure, f"{accuracy:.2%}", goal, accuracy >= best["test_accuracy"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=BENCH.parent / "build/evoconv")
    parser.add_argument("--mnist", type=Path, help="a folder of the four IDX files; adds two searches")
    parser.add_argument("--cifar10", type=Path, help="train/CLASS/ and test/CLASS/ images; adds the default search")
    parser.add_argument("--cifar10-arrays", type=Path, help="the same images as npy files, for the slim build")
    parser.add_argument("--shape-seconds", type=float, default=3, help="for each shape; 0 leaves them out")
    parser.add_argument("--seconds", type=float, default=60, help="of the `exact` search, and of the CNN peer")
    parser.add_argument("--widths", type=int, nargs="+", default=[32, 64, 128], help="of the CNN peer")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trial = Trial(args.program.resolve(), Path(scratch))
        if args.shape_seconds > 0:
            trial.time_shapes(args.shape_seconds)
        if args.mnist:
            trial.time_search(args.mnist, args.seconds)
            trial.match_paper(args.mnist)
        if args.cifar10:
            trial.match_cnn(args.cifar10_arrays or args.cifar10, args.cifar10, args.seconds, args.widths)
    return int(trial.has_missed)


if __name__ == "__main__":
    sys.exit(main())
