"""ConvNEAT's mutation rates: how much they matter, and what the winners look like."""

import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass
from statistics import mean, stdev

from figures import dot_plot, span, table, with_interval
from runner import Json, Lab, Search

GRID = {
    "Add convolution": (0.2, 0.8),
    "Add dense": (0.2, 0.8),
    "Add edge": (0, 0.3, 0.5, 0.8),
    "Delete": (0.3, 0.5, 0.8),
}
CORNERS = {name: (rates[0], rates[-1]) for name, rates in GRID.items()}
Rates = tuple[float, ...]


@dataclass(frozen=True)
class Scale:
    repeats: int
    population: int
    generations: int
    epochs: float
    only_corners: bool = True


SCALES = {
    "tiny": Scale(1, 2, 2, 1),
    "small": Scale(4, 4, 15, 0.2),
    # The paper's 375 runs are 7.8 for each point of its grid.
    "paper": Scale(8, 100, 15, 50, only_corners=False),
}


@dataclass(frozen=True)
class Outcome:
    rates: Rates
    seed: int
    accuracy: float  # the winner's, on the test images, in %
    population_accuracy: float
    weights: int
    paths: list[list[Json]]  # the winner's, each as its nodes

    @property
    def depth(self) -> int:
        """The most convolutions on one path."""
        return max(path.count("c") for path in self.layers)

    @property
    def has_dense(self) -> bool:
        return any(node["units"] > 0 for path in self.paths for node in path)

    @property
    def layers(self) -> tuple[str, ...]:
        """The kinds of node along each path, whatever their sizes."""
        return tuple(sorted("".join("d" if node["units"] else "c" for node in path) for path in self.paths))


def grid(lab: Lab) -> list[Rates]:
    return list(itertools.product(*(CORNERS if SCALES[lab.scale].only_corners else GRID).values()))


def search(lab: Lab, rates: Rates, seed: int) -> Search:
    scale = SCALES[lab.scale]
    convolution, dense, edge, delete = rates
    return lab.search(
        f"convneat/{'-'.join(f'{100 * rate:.0f}' for rate in rates)}-{seed}",
        {
            "strategy": "convneat",
            "seed": seed,
            "evaluations": scale.population * scale.generations,
            "window": scale.population,
            "convneat.paper_only": True,
            "convneat.population": scale.population,
            "convneat.epochs": scale.epochs,
            "convneat.mutation.add_convolution": convolution,
            "convneat.mutation.add_dense": dense,
            "convneat.mutation.add_edge": edge,
            "convneat.mutation.delete_node": delete,
            "convneat.mutation.delete_edge": delete,
        },
    )


def winners_paths(run: Search) -> list[list[Json]]:
    with (run.folder / "best.safetensors").open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    genome = json.loads(header["__metadata__"]["genome"])
    nodes = {node["id"]: node for node in genome["nodes"]}
    return [[nodes[id] for id in path["nodes"]] for path in genome["paths"]]


def outcome(lab: Lab, rates: Rates, seed: int) -> Outcome:
    run = search(lab, rates, seed)
    population = mean(member["test_accuracy"] for member in run.population()["members"])
    return Outcome(
        rates, seed, 100 * run.result["test_accuracy"], 100 * population, run.result["weights"], winners_paths(run)
    )


def share(outcomes: list[Outcome], holds: Callable[[Outcome], bool]) -> str:
    return f"{mean(map(holds, outcomes)):.0%}"


def effects(outcomes: list[Outcome], seeds: range) -> str:
    """Each seed's whole grid gives one estimate of a rate's effect."""

    def average(seed: int, axis: int, rate: float) -> float:
        return mean(one.accuracy for one in outcomes if one.seed == seed and one.rates[axis] == rate)

    rows = []
    for axis, (name, (low, high)) in enumerate(CORNERS.items()):
        gains = [average(seed, axis, high) - average(seed, axis, low) for seed in seeds]
        rows.append([name, f"{low:g} to {high:g}", with_interval(gains, "+.2f")])
    return table(["Rate", "Raised from", "Change in test accuracy, points"], rows)


def overall(outcomes: list[Outcome]) -> str:
    accuracies = [one.accuracy for one in outcomes]
    populations = [one.population_accuracy for one in outcomes]
    return table(
        ["Over all runs", ""],
        [
            ["Winners' test accuracy, %", span(accuracies)],
            ["Populations' mean test accuracy, %", span(populations)],
            ["Its standard deviation between runs, points", f"{stdev(populations):.2f}"],
            ["Winners with at most two convolutions on a path", share(outcomes, lambda one: one.depth <= 2)],
            ["Winners with a dense node", share(outcomes, lambda one: one.has_dense)],
            ["Winners with a direct path from input to output", share(outcomes, lambda one: [] in one.paths)],
            ["Winners with several", share(outcomes, lambda one: one.paths.count([]) > 1)],
            ["Different architectures, sizes aside", f"{len({one.layers for one in outcomes})} of {len(outcomes)}"],
        ],
    )


def main() -> None:
    lab = Lab.from_command_line(__doc__)
    scale = SCALES[lab.scale]
    seeds = range(lab.repeats or scale.repeats)
    outcomes = [outcome(lab, rates, seed) for seed in seeds for rates in grid(lab)]
    groups = {rates: [one for one in outcomes if one.rates == rates] for rates in grid(lab)}
    rows = [
        [
            *(f"{rate:g}" for rate in rates),
            with_interval([one.accuracy for one in group]),
            f"{mean(one.weights for one in group):,.0f}",
            share(group, lambda one: one.has_dense),
        ]
        for rates, group in groups.items()
    ]
    points = {
        " / ".join(f"{rate:g}" for rate in rates): {"": [one.accuracy for one in group]}
        for rates, group in groups.items()
    }
    lab.publish(
        "mutation-rates",
        f"Runs at each of {len(groups)} points: {len(seeds)}, of {scale.generations} generations. Population: "
        f"{scale.population}. Epochs a child: {scale.epochs:g}.",
        overall(outcomes),
        effects(outcomes, seeds),
        table([*GRID, "Test accuracy, %", "Weights", "With a dense node"], rows),
        dot_plot(lab.folder / "mutation-rates.svg", "Test accuracy, %", " / ".join(GRID).lower(), points),
    )


if __name__ == "__main__":
    main()
