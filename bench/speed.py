"""Times full training steps, beside PyTorch if this Python has it, and prints the tables of docs/benchmarks.md.

Each figure is the median of several rounds in which the two programs take turns.
"""

import argparse
import importlib.util
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
EVOCONV = BENCH.parent / "build/evoconv"
PEAK = BENCH.parent / "build/bench/evoconv_peak"
HAS_TORCH = importlib.util.find_spec("torch") is not None


def output(*command: object) -> Any:
    return json.loads(subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE).stdout)


def ours(shape: Path, seconds: float, *options: object) -> float:
    return float(output(EVOCONV, "bench", shape, "--json", "--seconds", seconds, *options)["images_per_second"])


def gflops(shape: Path, images_per_second: float) -> float:
    once = output(EVOCONV, "bench", shape, "--json", "--seconds", 0, "--threads", 1)
    return float(images_per_second * once["gflops"] / once["images_per_second"])


class Peak:
    """The core's multiply-add peak: the best of all measurements so far, of which each row takes another."""

    def __init__(self) -> None:
        self.gflops = float(output(PEAK))

    def beside(self, shape: Path, images_per_second: float) -> tuple[str, str]:
        self.gflops = max(self.gflops, float(output(PEAK)))
        reached = gflops(shape, images_per_second)
        return f"{reached:.0f}", f"{reached / self.gflops:.0%}"

    def report(self) -> None:
        print(f"\nThe core's peak was {self.gflops:.0f} GFLOP/s.")


def shape_peer(peer: str, shape: Path, seconds: float) -> float:
    return float(output(sys.executable, BENCH / "peers" / peer, shape, "--seconds", seconds)) if HAS_TORCH else 0


def cnn_peer(data: Path, width: int, seconds: float, *options: str) -> float:
    peer = BENCH / "peers/torch_cnn.py"
    return (
        float(output(sys.executable, peer, data, "--width", width, "--seconds", seconds, *options)["images_per_second"])
        if HAS_TORCH
        else 0
    )


def medians(rounds: int, *measures: Callable[[], float]) -> list[float]:
    return [
        statistics.median(column)
        for column in zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)
    ]


def cnn_shape(image: list[int], width: int) -> dict[str, Any]:
    """The network of peers/torch_cnn.py."""
    nodes: list[dict[str, Any]] = []
    edges: list[dict[str, Any]] = []

    def square(side: int) -> dict[str, int]:
        return {"y": side, "x": side}

    def convolution(side: int) -> dict[str, Any]:
        return {
            "type": "convolution",
            "kernel": square(side),
            "stride": square(1),
            "padding": square(side // 2),
            "groups": 1,
        }

    def pooling(kind: str, side: int) -> dict[str, Any]:
        return {"type": "pooling", "kind": kind, "window": square(side), "scaled": False}

    def add(edge: dict[str, Any] | None, shape: list[int], role: str = "hidden", is_layer: bool = False) -> None:
        if edge:
            edges.append({"from": len(nodes) - 1, "to": len(nodes), "weights": len(edges), **edge})
        norm = "before_activation" if is_layer else "none"
        activation = {"leak": 0 if is_layer else 1, "cap": 3.4028234663852886e38}
        node = {"role": role, "shape": shape, "first_channel": 0, "bias": role == "output"}
        nodes.append({"id": len(nodes), "norm": norm, "activation": activation, **node})

    add(None, image, "input")
    side = image[1]
    for channels in (width, 2 * width, 4 * width):
        add(convolution(3), [channels, side, side])
        side //= 2
        add(pooling("max", 2), [channels, side, side], is_layer=True)
        add(convolution(3), [channels, side, side], is_layer=True)
    add(pooling("average", side), [4 * width, 1, 1])
    add(convolution(1), [10, 1, 1], "output")
    standard = {"image": image, "mean": [0] * image[0], "deviation": [1] * image[0], "padding": 0}
    return {"graph": {"input": standard, "nodes": nodes, "edges": edges}}


def row(*cells: object) -> None:
    print("|", " | ".join(str(cell) for cell in cells), "|", flush=True)


def header(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def beside(speed: float, peer: float) -> tuple[str, str, str]:
    return (f"{speed:,.0f}", f"{peer:,.0f}", f"{speed / peer:.1f}") if peer else (f"{speed:,.0f}", "-", "-")


def time_exact(seconds: float, rounds: int) -> None:
    header("Shape", "GFLOP/s", "Of peak", "evoconv", "PyTorch", "Ratio", "Two threads against one")
    peak = Peak()
    ratios = []
    for shape in sorted((BENCH / "networks").glob("*.json")):
        threaded = [partial(ours, shape, seconds, "--threads", threads) for threads in (1, 2)]
        one, two, peer = medians(rounds, *threaded, partial(shape_peer, "torch_exact.py", shape, seconds))
        row(f"`{shape.stem}`", *peak.beside(shape, one), *beside(one, peer), f"{two / one:.2f}")
        ratios += [one / peer] if peer else []
    if ratios:
        row("Geometric mean", "", "", "", "", f"{statistics.geometric_mean(ratios):.1f}", "")
    peak.report()


def time_cnn(data: Path, seconds: float, rounds: int) -> None:
    image = output(EVOCONV, "inspect", data, "--json")["input"]
    header("Width", "evoconv", "PyTorch", "Ratio", "evoconv, fp32", "PyTorch, fp32", "Ratio")
    augmentation = ["--set", "layered.augmentation.affine=0.12", "--set", "layered.augmentation.shift=0.06"]
    for width in (8, 16, 32):
        with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
            json.dump(cnn_shape(image, width), file)
            file.flush()
            run = partial(ours, Path(file.name), seconds, "--batch", 256, *augmentation)
            peer = partial(cnn_peer, data, width, seconds)
            speeds = medians(
                rounds, run, peer, partial(run, "--set", "layered.training.precision=fp32"), partial(peer, "--fp32")
            )
        row(width, *beside(*speeds[:2]), *beside(*speeds[2:]))


def time_convneat(seconds: float, rounds: int) -> None:
    header("Shape", "GFLOP/s", "Of peak", "evoconv", "PyTorch", "Ratio")
    peak = Peak()
    ratios = []
    for shape in sorted((BENCH / "networks/convneat").glob("*.json")):
        options = "--threads", 1, "--batch", 128
        peer = partial(shape_peer, "torch_convneat.py", shape, seconds)
        speed, peer_speed = medians(rounds, partial(ours, shape, seconds, *options), peer)
        row(f"`{shape.stem}`", *peak.beside(shape, speed), *beside(speed, peer_speed))
        ratios += [speed / peer_speed] if peer_speed else []
    if ratios:
        row("Geometric mean", "", "", "", "", f"{statistics.geometric_mean(ratios):.1f}")
    peak.report()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cnn", type=Path, metavar="DATA", help="time the hand-tuned CNN on this data's image size, not EXACT's shapes"
    )
    parser.add_argument("--convneat", action="store_true", help="time a final ConvNEAT population")
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if not HAS_TORCH:
        print("This Python has no PyTorch, so the peer is left out.", file=sys.stderr)
    if args.cnn:
        time_cnn(args.cnn, args.seconds, args.rounds)
    elif args.convneat:
        time_convneat(args.seconds, args.rounds)
    else:
        time_exact(args.seconds, args.rounds)


if __name__ == "__main__":
    main()
