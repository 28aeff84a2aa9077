"""EXACT's four search types: the paper's Table 1 and Figures 1 to 3."""

from collections.abc import Callable
from statistics import mean

import numpy as np

import exact
from figures import dot_plot, line_plots, table, with_interval
from runner import Lab, Search

Searches = dict[str, list[Search]]
Members = dict[str, list[list[dict[str, float]]]]  # by type and seed
COLUMNS = ["Validation error", "Test error", "Validation accuracy", "Test accuracy"]


def members_of(run: Search) -> list[dict[str, float]]:
    """In the paper's units: an error is the cross entropy summed over the images."""
    scores = run.population()
    return [
        {
            "Validation error": member["validation_loss"] * scores["validation_images"],
            "Test error": member["test_loss"] * scores["test_images"],
            "Validation accuracy": 100 * member["validation_accuracy"],
            "Test accuracy": 100 * member["test_accuracy"],
        }
        for member in scores["members"]
    ]


def over_each(
    populations: list[list[dict[str, float]]], column: str, pick: Callable[[list[float]], float] = mean
) -> list[float]:
    return [pick([member[column] for member in population]) for population in populations]


def by_search(members: Members) -> str:
    def cell(population: list[dict[str, float]], column: str) -> str:
        values = sorted((member[column] for member in population), reverse=column.endswith("error"))
        return f"{values[0]:.2f} / {mean(values):.2f} / {values[-1]:.2f}"

    return table(
        ["Search: worst / mean / best member", *COLUMNS],
        (
            [f"{kind} {seed}", *(cell(population, column) for column in COLUMNS)]
            for kind, populations in members.items()
            for seed, population in enumerate(populations)
        ),
    )


def by_type(searches: Searches, members: Members) -> str:
    return table(
        ["Search type", *COLUMNS, "Picked on validation", "Picked on the test"],
        (
            [
                kind,
                *(with_interval(over_each(populations, name), ".0f" if "error" in name else ".2f") for name in COLUMNS),
                with_interval([100 * run.result["test_accuracy"] for run in searches[kind]]),
                with_interval(over_each(populations, "Test accuracy", max)),
            ]
            for kind, populations in members.items()
        ),
    )


def effects(members: Members) -> str:
    """Each seed's four searches give one estimate of an effect."""
    both, both_pooled, edge, edge_pooled = (np.array(over_each(members[kind], "Test accuracy")) for kind in exact.TYPES)
    changes = {
        "Node operators, without pooling": both - edge,
        "Node operators, with pooling": both_pooled - edge_pooled,
        "Pooling, with node operators": both_pooled - both,
        "Pooling, without node operators": edge_pooled - edge,
    }
    return table(
        ["Switching on", "Change in test accuracy, points"],
        ([name, with_interval(values.tolist(), "+.2f")] for name, values in changes.items()),
    )


def sizes(searches: Searches) -> str:
    fields = {"Nodes": "nodes", "Convolutions": "convolutions", "Poolings": "poolings", "Weights": "weights"}
    rows = []
    for kind, runs in searches.items():
        winners = [next(row for row in run.history() if int(row["id"]) == run.result["candidate"]) for run in runs]
        rows.append([kind, *(with_interval([int(row[field]) for row in winners], ",.0f") for field in fields.values())])
    return table(["Winners of", *fields], rows)


def progress(lab: Lab, searches: Searches) -> str:
    evaluations = exact.SCALES[lab.scale].evaluations
    steps = min(20, evaluations // 4)
    histories = {kind: [run.history() for run in runs] for kind, runs in searches.items()}

    def curves(*fields: str) -> dict[str, list[list[float]]]:
        """The median candidate of each stretch of a search."""

        def curve(history: list[dict[str, str]]) -> list[float]:
            values = [sum(float(row[field]) for field in fields) for row in history]
            return [float(np.median(stretch)) for stretch in np.array_split(values, steps)]

        return {kind: [curve(history) for history in runs] for kind, runs in histories.items()}

    panels = {
        "Validation loss": curves("validation_loss"),
        "Nodes": curves("nodes"),
        "Weights": curves("weights"),
        "Convolution edges": curves("convolutions"),
        "Pooling edges": curves("poolings"),
        "All edges": curves("convolutions", "poolings"),
    }
    return line_plots(lab.folder / "progress.svg", [evaluations * (i + 0.5) / steps for i in range(steps)], panels)


def insertion_rates(lab: Lab, searches: Searches) -> list[str]:
    def rates(runs: list[Search], operator: str) -> list[float]:
        counts = [run.result["operators"][operator] for run in runs if operator in run.result["operators"]]
        return [100 * count["inserted"] / count["generated"] for count in counts]

    used = {name for runs in searches.values() for run in runs for name in run.result["operators"]}
    rows = {
        operator: {kind: rates(runs, operator) for kind, runs in searches.items()}
        for operator in sorted(used - {"minimal", "copy"})
    }
    return [
        table(
            ["Children inserted, %", *searches],
            ([name, *(with_interval(values, ".0f") for values in row.values())] for name, row in rows.items()),
        ),
        dot_plot(lab.folder / "insertion-rates.svg", "Children that entered the population, %", "", rows),
    ]


def main() -> None:
    lab = Lab.from_command_line(__doc__)
    searches = exact.searches(lab)
    members = {kind: [members_of(run) for run in runs] for kind, runs in searches.items()}
    folders = [run.folder for runs in searches.values() for run in runs]
    lab.call("report", *folders, "--out", lab.folder / "search-types.html")
    lab.publish(
        "search-types",
        exact.describe(lab),
        by_type(searches, members),
        effects(members),
        sizes(searches),
        progress(lab, searches),
        *insertion_rates(lab, searches),
        by_search(members),
    )


if __name__ == "__main__":
    main()
