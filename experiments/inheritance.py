"""EXACT's inherited weights against training from scratch: the paper's Tables 2 and 3."""

import exact
from figures import dot_plot, span, table, with_interval
from runner import Json, Lab, Search


def ancestors(run: Search) -> int:
    """How many trainings the winner's weights have had, following the fitter parent."""
    parents = {row["id"]: row["parents"].split() for row in run.history()}
    count, candidate = 1, str(run.result["candidate"])
    # The first population starts from new weights, whatever its parents.
    while int(candidate) >= exact.SCALES[run.lab.scale].population and parents.get(candidate):
        count, candidate = count + 1, parents[candidate][0]
    return count


def retrain(run: Search, epochs: float, seed: int) -> Json:
    """The winner's network from new weights, with the search's own recipe and splits, kept at its best epoch."""
    lab, name = run.lab, f"{run.name}/retrained-{epochs:g}-{seed}"
    model = lab.folder / f"{name}.safetensors"
    common = [lab.data, "--config", run.folder / "settings.toml"]

    def step() -> Json:
        model.unlink(missing_ok=True)  # of a training that was cut short
        lab.call("train", run.folder, *common, "--from-scratch", "--epochs", epochs, "--seed", seed, "--out", model)
        scores = {split: lab.call("eval", model, *common, "--split", split) for split in ("validation", "test")}
        return {f"{split}_{field}": score[field] for split, score in scores.items() for field in ("loss", "accuracy")}

    return lab.once(name, run.inputs, step)


def retraining(lab: Lab, searches: dict[str, list[Search]]) -> list[str]:
    scale = exact.SCALES[lab.scale]
    rows, points = [], {}
    for kind, runs in searches.items():
        winners = [(run, run.population()) for run in runs]
        run, scores = min(winners, key=lambda pair: pair[1]["winner"]["validation_loss"])
        lineage = round(scale.epochs * ancestors(run), 6)
        arms = {"Inherited": (lineage, [scores["winner"]])}
        for name, epochs in {"New, a candidate's epochs": scale.epochs, "New, the ancestors' epochs": lineage}.items():
            arms[name] = epochs, [retrain(run, epochs, seed) for seed in range(scale.retrainings)]
        points[kind] = {name: [100 * one["test_accuracy"] for one in results] for name, (_, results) in arms.items()}
        for name, (epochs, results) in arms.items():
            cells = [f"{kind} ({run.result['weights']:,})" if name == "Inherited" else "", name, f"{epochs:g}"]
            for split in ("validation", "test"):
                errors = [one[f"{split}_loss"] * scores[f"{split}_images"] for one in results]
                cells.append(span(errors, ".0f"))
            cells += [span([100 * one[f"{split}_accuracy"] for one in results]) for split in ("validation", "test")]
            rows.append(cells)
    head = ["Best of (its weights)", "Start", "Epochs", "Validation error", "Test error", "Validation, %", "Test, %"]
    return [table(head, rows), dot_plot(lab.folder / "inheritance.svg", "Test accuracy, %", "", points)]


def whole_searches(inherited: list[Search], uninherited: list[Search]) -> str:
    """Not in the paper, which retrains only the winners."""
    return table(
        ["Node+Edge searches", "Runs", "Winner's test accuracy, %", "Its weights"],
        (
            [
                name,
                str(len(runs)),
                with_interval([100 * run.result["test_accuracy"] for run in runs]),
                with_interval([run.result["weights"] for run in runs], ",.0f"),
            ]
            for name, runs in {"With inheritance": inherited, "Without": uninherited}.items()
        ),
    )


def main() -> None:
    lab = Lab.from_command_line(__doc__)
    searches = exact.searches(lab)
    scale = exact.SCALES[lab.scale]
    uninherited = [
        exact.search(lab, "Node+Edge", seed, inherits=False) for seed in exact.seeds(lab)[: scale.uninherited]
    ]
    lab.publish(
        "inheritance",
        f"{exact.describe(lab)} Retrainings: {scale.retrainings}, as mean (least to most).",
        *retraining(lab, searches),
        whole_searches(searches["Node+Edge"], uninherited),
    )


if __name__ == "__main__":
    main()
