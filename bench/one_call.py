"""Does one command through the Python package, and prints the seconds that it took. scaling.py runs it."""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

import evoconv


def call(command: str, paths: list[str], options: dict[str, Any]) -> None:
    if command == "predict":
        evoconv.load(paths[0]).predict(paths[1])
    elif command == "export":
        evoconv.load(paths[0]).export(options["out"])
    elif command == "search arrays":
        folder = Path(paths[0])
        evoconv.search((np.load(folder / "images.npy", "r"), np.load(folder / "labels.npy")), **options)
    else:
        getattr(evoconv, "evaluate" if command == "eval" else command)(*paths, **options)


if __name__ == "__main__":
    start = time.perf_counter()
    call(*json.loads(sys.argv[1]))
    print(time.perf_counter() - start)
