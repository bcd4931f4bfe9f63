"""Whether verdicts can be believed: retrofits on the clock, against the truth on many fresh rows."""

from functools import partial
from typing import Any

import common
import polars as pl
from verdict_settings import SETTINGS, World

import tcr_automl
from tcr_automl.backends.h2o import automl

BUDGET = 4
SERIOUS_HARM = -0.02


def one_run(setting: str, seed: int) -> dict[str, Any]:
    case = SETTINGS[setting](World(seed))
    predictors = [name for name in case.train.columns if name not in ("y", case.options.get("group_column"))]
    with automl.trained(case.train, "y", predictors, case.automl | {"seed": seed}) as run:
        result = tcr_automl.retrofit(run, time_budget=BUDGET, progress=False, **case.options)
        truth = None
        if result.promoted:
            scores = common.scored_in_h2o({"new": result.model, "old": run.leader}, case.fresh)
            truth = 1 - scores["new"]["rmse"] / scores["old"]["rmse"]
        common.remove_models(result)
    low, high = result.interval or (None, None)
    return {
        "setting": setting,
        "gain": result.gain,
        "low": low,
        "high": high,
        "truth": truth,
        "verdict": result.verdict,
    }


def rates(runs: pl.DataFrame) -> pl.DataFrame:
    truth = pl.col("truth")
    return runs.group_by("setting", maintain_order=True).agg(
        pl.len().alias("runs"),
        truth.count().alias("promoted"),
        (truth < 0).sum().alias("worse"),
        (truth < SERIOUS_HARM).sum().alias("worse by over 2%"),
        truth.is_between("low", "high").sum().alias("interval holds the truth"),
        (100 * pl.col("gain").filter(truth.is_not_null()).median()).round(1).alias("median claim %"),
        (100 * truth.median()).round(1).alias("median truth %"),
    )


def main() -> None:
    parser = common.parser(__doc__, data=False)
    parser.add_argument("--settings", nargs="*", default=list(SETTINGS), choices=list(SETTINGS))
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1000, help="of the first run; development used those under 1000")
    options, found = parser.parse_args(), []
    with common.cluster(options):
        for run in range(options.runs):
            for setting in options.settings:
                seed = options.seed + 100 * list(SETTINGS).index(setting) + run
                found.append(common.cached(options.cache, f"verdict.{setting}.{seed}", partial(one_run, setting, seed)))
    runs = pl.DataFrame(found, infer_schema_length=None).cast({"truth": pl.Float64})
    common.show(pl.concat([rates(runs), rates(runs.with_columns(setting=pl.lit("all")))]))


if __name__ == "__main__":
    main()
