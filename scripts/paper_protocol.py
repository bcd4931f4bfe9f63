"""The TCR paper's comparison, on test rows: the source's hyperparameters, its grids, and its four methods.

Each split has two retrofits whose holdout is the test fifth: one with the conservative settings, and one in which
validation rows choose from the grids. `--guide FILE` also fits the factor guide from the grids.
"""

import json
from functools import partial
from pathlib import Path
from typing import Any

import common
import numpy as np
import polars as pl

import tcr_automl
from tcr_automl.analysis.factor_guide import fit_guide
from tcr_automl.backends.h2o import automl, frames, rest
from tcr_automl.boosting.splits import stratified_folds
from tcr_automl.search import plan

CONSERVATIVE = {"tcr": {"factor": 0.9, "fraction": 0.1}, "denseweight": {"alpha": 0.1}, "axil": None, "smogn": None}
GRIDS = {"tcr": None, "denseweight": None}
MEASURES = ("mae", "rmse", "r2")


def one_split(table: pl.DataFrame, seed: int) -> dict[str, Any]:
    held, found = stratified_folds(table[:, -1].to_numpy(), 5, seed) == 0, {}
    settings = {"max_models": 3, "include_algos": ["XGBoost"], "nfolds": 0, "seed": seed}
    with (
        automl.trained(table.filter(~held), table.columns[-1], table.columns[:-1], settings) as run,
        rest.temporary("test") as key,
    ):
        test = frames.upload(table.filter(held), key)
        for label, methods in (("conservative", CONSERVATIVE), ("best", GRIDS)):
            result = tcr_automl.retrofit(
                run,
                holdout=test,
                methods=methods,
                refine=False,
                stack=False,
                metric="mae",
                n_trials=1,
                seed=seed,
                progress=False,
            )
            summary = result.summary()
            found[label] = {part: summary[part] for part in ("comparison", "trials", "data", "attribution")}
            common.remove_models(result)
    return found


def gains(splits: list[dict[str, Any]], label: str, method: str) -> np.ndarray:
    """Mean gain over the control in each measure. As in the paper, a method that gave nothing gains 0."""
    found = []
    for split in splits:
        rows = {row["method"]: row for row in split[label]["comparison"]}
        own, control = rows[method] if rows[method]["status"] == "ok" else rows["control"], rows["control"]
        found.append([1 - own["mae"] / control["mae"], 1 - own["rmse"] / control["rmse"], own["r2"] - control["r2"]])
    return np.mean(found, axis=0)


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--guide", type=Path)
    options = parser.parse_args()
    plan.ENOUGH_VALIDATION = 1  # one validation fold chooses from the grids, since the splits repeat it
    with common.cluster(options):
        results = {
            name: [
                common.cached(options.cache, f"{name}.paper.{seed}", partial(one_split, table, seed))
                for seed in range(options.splits)
            ]
            for name, table in common.datasets(options, in_paper=True).items()
        }
    columns = {method: ("conservative", method) for method in (*CONSERVATIVE, "placebo")}
    columns |= {f"{method} best": ("best", method) for method in (*GRIDS, "placebo")}
    table = {
        name: {column: gains(splits, *which) for column, which in columns.items()} for name, splits in results.items()
    }
    noise = {
        name: np.mean([split["best"]["attribution"]["seed_noise"] for split in splits])
        for name, splits in results.items()
    }
    print("% less MAE than the control")
    common.show(
        [
            {"set": name}
            | {column: f"{100 * gain[0]:+.2f}" for column, gain in own.items()}
            | {"seed noise": f"{100 * noise[name]:.2f}"}
            for name, own in table.items()
        ]
    )
    common.show(
        [
            {
                "method": column,
                "sets better in all three measures": sum(bool((own[column] > 0).all()) for own in table.values()),
            }
            | {
                f"median {measure} %": 100 * float(np.median([own[column][at] for own in table.values()]))
                for at, measure in enumerate(MEASURES[:2])
            }
            for column in columns
        ]
    )
    if options.guide:
        guide = fit_guide([[split["best"] for split in splits] for splits in results.values()])
        options.guide.write_text(json.dumps(guide, indent=1) + "\n")


if __name__ == "__main__":
    main()
