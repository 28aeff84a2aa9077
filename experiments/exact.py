"""EXACT's searches, which two studies share."""

from dataclasses import dataclass

from runner import Lab, Search


@dataclass(frozen=True)
class Scale:
    repeats: int
    evaluations: int
    population: int
    epochs: float
    validation_images: int  # that decide fitness; 0 is all
    window: int  # candidates in training at once
    retrainings: int = 5
    uninherited: int = 3  # the most searches without inheritance, whose effect is too large to need many


SCALES = {
    "tiny": Scale(2, 12, 3, 1, 0, 2, retrainings=2),
    "small": Scale(12, 1000, 10, 0.1, 2000, 2),
    # The paper gives neither the epochs nor how many candidates were out at once.
    "paper": Scale(4, 13500, 50, 3, 0, 50),
}

# Node operators, pooling.
TYPES = {
    "Node+Edge": (True, False),
    "Node+Edge, Pooling": (True, True),
    "Edge": (False, False),
    "Edge, Pooling": (False, True),
}


def seeds(lab: Lab) -> range:
    return range(lab.repeats or SCALES[lab.scale].repeats)


def search(lab: Lab, kind: str, seed: int, inherits: bool = True) -> Search:
    scale = SCALES[lab.scale]
    node_operators, pooling = TYPES[kind]
    name = kind.lower().replace("+", "-").replace(", ", "-") + ("" if inherits else "-uninherited")
    return lab.search(
        f"exact/{name}-{seed}",
        {
            "strategy": "exact",
            "seed": seed,
            "evaluations": scale.evaluations,
            "window": scale.window,
            "exact.population": scale.population,
            "exact.epochs": scale.epochs,
            "exact.validation_images": scale.validation_images,
            "exact.node_operators": node_operators,
            "exact.pooling": pooling,
            "exact.inherit_weights": inherits,
        },
    )


def searches(lab: Lab) -> dict[str, list[Search]]:
    """One of each type at a time, so that a study that is cut short is balanced."""
    rounds = [{kind: search(lab, kind, seed) for kind in TYPES} for seed in seeds(lab)]
    return {kind: [one[kind] for one in rounds] for kind in TYPES}


def describe(lab: Lab) -> str:
    scale = SCALES[lab.scale]
    return (
        f"Searches of each type: {len(seeds(lab))}, of {scale.evaluations:,} candidates. Population: "
        f"{scale.population}. Epochs a candidate: {scale.epochs:g}."
    )
