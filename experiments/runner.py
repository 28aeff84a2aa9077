"""What the studies share: their options, and running the program so that no finished step is done twice."""

import argparse
import csv
import json
import resource
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
ROOT = Path(__file__).resolve().parents[1]


@dataclass
class Lab:
    """One scale's folder of runs and results."""

    program: Path
    data: str
    folder: Path
    scale: str
    repeats: int | None = None
    threads: int = 0
    cpu_seconds: float = 0  # of every step asked for so far, whenever it ran

    @classmethod
    def from_command_line(cls, description: str | None) -> "Lab":
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", nargs="?", default="mnist", help="as for `evoconv search` (default: mnist)")
        parser.add_argument("--scale", choices=["tiny", "small", "paper"], default="small", help="default: small")
        parser.add_argument("--repeats", type=int, help="searches of each kind, in place of the scale's number")
        parser.add_argument("--threads", type=int, default=0, help="default: all; the results do not depend on it")
        parser.add_argument("--out", type=Path, default=Path("runs/papers"), help="default: runs/papers")
        parser.add_argument("--program", type=Path, default=ROOT / "build/evoconv", help="default: build/evoconv")
        given = parser.parse_args()
        if given.repeats is not None and given.repeats < 1:
            parser.error("--repeats must be more than zero")
        if not given.program.is_file():
            parser.error(f"there is no {given.program}; run `./dev build`, or give --program")
        return cls(
            given.program.resolve(), given.data, given.out / given.scale, given.scale, given.repeats, given.threads
        )

    def call(self, command: str, *arguments: object) -> Json:
        threads = [] if command == "report" else ["--set", f"threads={self.threads}"]
        words = [str(word) for word in (self.program, command, *arguments, *threads, "--json")]
        try:
            done = subprocess.run(words, capture_output=True, text=True, check=False)
        except KeyboardInterrupt:
            sys.exit("Interrupted; the same command continues from here.")
        if done.returncode != 0:
            sys.exit(f"{' '.join(words)}\n{done.stderr}")
        return dict(json.loads(done.stdout))

    def once(self, name: str, inputs: object, step: Callable[[], Json]) -> Json:
        """The step's result, from the folder if it has run with these inputs."""
        file = self.folder / f"{name}.json"
        kept = json.loads(file.read_text()) if file.exists() else {}
        if kept.get("inputs") != inputs:
            print(name, file=sys.stderr)
            file.parent.mkdir(parents=True, exist_ok=True)
            before = _cpu_seconds_of_children()
            kept = {"inputs": inputs, "result": step(), "cpu_seconds": _cpu_seconds_of_children() - before}
            partial = file.with_suffix(".partial")
            partial.write_text(json.dumps(kept))
            partial.replace(file)
        self.cpu_seconds += kept["cpu_seconds"]
        return dict(kept["result"])

    def search(self, name: str, settings: Mapping[str, object]) -> "Search":
        """Ordered, so that a seed gives one result on any number of threads, however often the search is stopped."""
        words = [self.data, "--ordered"]
        for key, value in settings.items():
            words += ["--set", f"{key}={str(value).lower()}"]
        result = self.once(name, words, lambda: self.call("search", *words, "--out", self.folder / name, "--resume"))
        return Search(self, name, words, result)

    def publish(self, study: str, *sections: str) -> None:
        text = (
            "\n\n".join(
                [*sections, f"The runs that this rests on took {self.cpu_seconds / 60:.1f} minutes of CPU time."]
            )
            + "\n"
        )
        (self.folder / f"{study}.md").write_text(text)
        print(text, end="")


@dataclass(frozen=True)
class Search:
    """A finished search."""

    lab: Lab
    name: str
    inputs: list[str]
    result: Json

    @property
    def folder(self) -> Path:
        return self.lab.folder / self.name

    def population(self) -> Json:
        return self.lab.once(
            f"{self.name}/population", self.inputs, lambda: self.lab.call("eval", self.folder, "--population")
        )

    def history(self) -> list[dict[str, str]]:
        """The candidates that were trained, in order."""
        file = self.folder / "history.csv"
        self.lab.call("report", self.folder, "--out", file)
        with file.open(newline="") as lines:
            return [row for row in csv.DictReader(lines) if row["operators"]]


def _cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
