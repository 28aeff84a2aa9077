"""Times every command on an input and on ten times as much, through the program and through Python.

It prints the tables of docs/scaling.md. The inputs are generated once, into build/bench.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build"


@dataclass(frozen=True)
class Data:
    layout: str
    side: int
    channels: int
    classes: int
    count: int

    def __str__(self) -> str:
        return f"{self.count:,} {self.layout} {self.side}×{self.side}×{self.channels}, {self.classes} classes"

    def folder(self) -> Path:
        folder = BUILD / "bench" / "-".join(map(str, astuple(self))).replace(" ", "-")
        if not folder.exists():
            draft = folder.with_name("draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            # In a process of its own, since children inherit this one's peak memory.
            subprocess.run([sys.executable, BENCH / "inputs.py", *map(str, astuple(self)), draft], check=True)
            draft.rename(folder)
        return folder

    def warm_up(self) -> None:
        """So that no turn waits for the disk."""
        subprocess.run(["find", self.folder(), "-type", "f", "-exec", "cat", "{}", "+"], stdout=subprocess.DEVNULL)


@dataclass(frozen=True)
class Call:
    """Its paths are relative to a scratch folder, in which `run` is the result of the case's search."""

    command: str
    paths: list[str]
    options: dict[str, Any] = field(default_factory=dict)

    def words(self) -> Iterator[str]:
        yield from (str(BUILD / "evoconv"), self.command.split()[0], *self.paths)
        for name, value in self.options.items():
            if name == "settings":
                yield from (f"--set={key}={setting}" for key, setting in value.items())
            else:
                yield f"--{name.replace('_', '-')}={value}"


class Cost(NamedTuple):
    seconds: float
    megabytes: float


# One epoch of one network, so that the work follows the input and not the clock.
ONE_EPOCH = {"layered.search": "none", "layered.epochs": 1, "layered.choose_augmentation": "false"}


@dataclass(frozen=True)
class Case:
    data: Data
    weights: int = 2000
    evaluations: int = 1

    def search(self) -> dict[str, Any]:
        if self.evaluations > 1:
            brief = {"exact.epochs": 0.1, "exact.population": 10}
            return {"strategy": "exact", "max_weights": 500, "evaluations": self.evaluations, "settings": brief}
        settings = ONE_EPOCH | ({"layered.effort": 10**8} if self.weights > Case.weights else {})
        return {"max_weights": self.weights, "evaluations": 1, "settings": settings}

    def call(self, feature: str) -> Call:
        folder = self.data.folder()
        data = str(folder)
        images = str(folder / "images.npy") if self.data.layout == "npy" else data
        return {
            "inspect": Call("inspect", [data]),
            "search": Call("search", [data], self.search() | {"out": "new"}),
            "search arrays": Call("search arrays", [data], self.search() | {"out": "new"}),
            "search 5 s": Call("search", [data], {"time": 5, "out": "new"}),
            "resume": Call("resume", ["run"], {"evaluations": 1}),
            "train": Call("train", ["run", data], {"epochs": 1, "out": "new.safetensors"}),
            "eval": Call("eval", ["run", data], {"split": "all"}),
            "predict": Call("predict", ["run", images]),
            "export ONNX": Call("export", ["run"], {"out": "model.onnx"}),
            "export C": Call("export", ["run"], {"out": "model.c"}),
            "report": Call("report", ["run"]),
        }[feature]


@dataclass(frozen=True)
class Series:
    title: str
    large: Case
    small: Case | None
    features: tuple[str, ...]

    def cases(self) -> list[Case]:
        return [self.large, self.small] if self.small else [self.large]


def more_images(data: Data, *features: str) -> Series:
    return Series(str(data), Case(data), Case(replace(data, count=data.count // 10)), features)


def all_series() -> Iterator[Series]:
    for layout in ("npy", "float npy", "npz", "IDX", "CIFAR", "JPEG", "PNG", "labels table", "zip", "tar.gz"):
        yield more_images(Data(layout, 32, 3, 10, 50_000), "inspect")
    yield more_images(Data("TIFF", 32, 3, 10, 2000), "inspect")
    yield more_images(Data("pixel rows", 28, 1, 10, 50_000), "inspect")

    on_data = ("inspect", "search", "resume", "train", "eval", "predict")
    million = Data("npy", 8, 1, 2, 1_000_000)
    large = [million, Data("npy", 64, 4, 10, 10_000), Data("JPEG", 224, 3, 10, 1000)]
    yield more_images(Data("npy", 8, 1, 2, 1000), *on_data)
    for data in large:
        yield more_images(data, *on_data, *(["search arrays"] if data is million else []))
    many = Data("npy", 16, 2, 200, 50_000)
    yield Series(f"{many}, from 20", Case(many), Case(replace(many, classes=20)), (*on_data, "report"))
    few = Data("npy", 16, 3, 10, 20_000)
    on_model = ("eval", "export ONNX", "export C", "report")
    yield Series("At most 300,000 weights", Case(few, weights=300_000), Case(few, weights=30_000), on_model)
    tiny = Data("npy", 8, 1, 2, 100)
    yield Series(
        "2,000 evaluations", Case(tiny, evaluations=2000), Case(tiny, evaluations=200), ("search", "resume", "report")
    )
    for data in (*large, many):
        yield Series(str(data), Case(data), None, ("search 5 s",))


def execute(words: list[str], folder: Path, output: Path | str) -> Cost:
    environment = os.environ | {"PYTHONPATH": str(BUILD / "package")}
    with open(output, "w") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(words, cwd=folder, stdout=out, stderr=errors, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = status
        if status != 0:
            errors.seek(0)
            sys.exit(f"{' '.join(words)}\n{errors.read()}")
    return Cost(seconds, usage.ru_maxrss / 1024)


class Timer:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self.runs: dict[Case, Path] = {}

    def run_of(self, case: Case) -> Path:
        if case not in self.runs:
            self.measure(case, "search", in_python=False)
        return self.runs[case]

    def measure(self, case: Case, feature: str, in_python: bool) -> Cost:
        call = case.call(feature)
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            folder = Path(name)
            if "run" in call.paths:
                shutil.copytree(self.run_of(case), folder / "run")
            if not in_python:
                cost = execute(list(call.words()), folder, os.devnull)
                if feature == "search" and case not in self.runs:
                    self.runs[case] = (folder / "new").rename(tempfile.mkdtemp(dir=self.scratch))
                return cost
            script = [sys.executable, str(BENCH / "one_call.py"), json.dumps(astuple(call))]
            return execute(script, folder, folder / "time")._replace(seconds=float((folder / "time").read_text()))

    def row(self, series: Series, feature: str, rounds: int, patience: float) -> str:
        turns = [(series.large, False), (series.large, True), *([(series.small, False)] if series.small else [])]
        for case in series.cases():
            case.data.warm_up()
        costs: list[list[Cost]] = []
        while len(costs) < rounds and sum(cost.seconds for turn in costs for cost in turn) < patience:
            costs.append([self.measure(case, feature, in_python) for case, in_python in turns])
        large, python, *small = (Cost(*map(min, zip(*column, strict=True))) for column in zip(*costs, strict=True))
        time_growth, memory_growth = (f"{large[i] / small[0][i]:.1f}×" if small else "" for i in (0, 1))
        return (
            f"| {series.title} | {feature} | {large.seconds:.3f} | {time_growth} | {large.megabytes:.0f}"
            f" | {memory_growth} | {python.seconds / large.seconds - 1:+.0%} | {python.megabytes:.0f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the rows whose 'input: command' matches this")
    parser.add_argument("--rounds", type=int, default=5, help="the best counts; 0 only generates the inputs")
    parser.add_argument("--patience", type=float, default=3, help="seconds after which a row gets no further round")
    args = parser.parse_args()
    print("| Input | Command | Seconds | Growth | MiB | Growth | Python's time | Python's MiB |\n" + "|---" * 8 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        timer = Timer(Path(scratch))
        for series in all_series():
            for feature in series.features:
                if not re.search(args.pattern, f"{series.title}: {feature}"):
                    continue
                for case in series.cases():
                    case.data.folder()
                if args.rounds > 0:
                    print(timer.row(series, feature, args.rounds, args.patience), flush=True)


if __name__ == "__main__":
    main()
