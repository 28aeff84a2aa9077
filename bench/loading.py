"""Times loading a folder of images beside a Pillow loop that fills the same array. Usage: loading.py FOLDER"""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

EVOCONV = Path(__file__).resolve().parents[1] / "build/evoconv"


def ours(folder: Path) -> tuple[float, int, int]:
    """The whole command, which also splits the data and looks for copies."""
    start = time.perf_counter()
    done = subprocess.run([EVOCONV, "inspect", folder, "--json"], check=True, capture_output=True)
    _, height, width = json.loads(done.stdout)["input"]
    return time.perf_counter() - start, height, width


def pillow(folder: Path, height: int, width: int, drafts: bool) -> float:
    start = time.perf_counter()
    files = sorted(folder.rglob("*.jpg"))
    images = np.empty((len(files), height, width, 3), np.uint8)
    for i, file in enumerate(files):
        with Image.open(file) as opened:
            if drafts:
                opened.draft("RGB", (2 * width, 2 * height))
            ImageOps.exif_transpose(opened, in_place=True)
            images[i] = np.asarray(opened.convert("RGB").resize((width, height), Image.Resampling.BOX))
    return time.perf_counter() - start


def main() -> None:
    folder = Path(sys.argv[1])
    rounds = []
    for _ in range(3):
        seconds, height, width = ours(folder)
        rounds.append((seconds, pillow(folder, height, width, False), pillow(folder, height, width, True)))
    own, plain, drafted = map(statistics.median, zip(*rounds, strict=True))
    print(f"evoconv {own:.2f} s; Pillow {plain:.2f} s, or with draft {drafted:.2f} s")


if __name__ == "__main__":
    main()
