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


def true_gain(result: tcr_automl.Result, leader: Any, fresh: pl.DataFrame) -> float | None:
    """It is None for a kept leader."""
    if not result.promoted:
        return None
    scores = common.scored_in_h2o({"new": result.model, "old": leader}, fresh)
    return 1 - scores["new"]["rmse"] / scores["old"]["rmse"]


def one_run(setting: str, seed: int) -> dict[str, Any]:
    """Where the leader is kept, the search goes on once, as a hopeful user's would."""
    case = SETTINGS[setting](World(seed))
    predictors = [name for name in case.train.columns if name not in ("y", case.options.get("group_column"))]
    with automl.trained(case.train, "y", predictors, case.automl | {"seed": seed}) as run:
        first = tcr_automl.retrofit(run, time_budget=BUDGET, progress=False, **case.options)
        last = first if first.promoted else tcr_automl.retrofit(first, time_budget=BUDGET, progress=False)
        truth = true_gain(first, run.leader, case.fresh)
        second_truth = None if first.promoted else true_gain(last, run.leader, case.fresh)
        for result in (first, last):
            common.remove_models(result)
    low, high = first.interval or (None, None)
    claims = {"setting": setting, "gain": first.gain, "low": low, "high": high}
    return claims | {"truth": truth, "second_truth": second_truth, "verdict": first.verdict}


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
        pl.col("second_truth").count().alias("promoted at a second look"),
        (pl.col("second_truth") < 0).sum().alias("of those, worse"),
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
    runs = pl.DataFrame(found, infer_schema_length=None).cast({"truth": pl.Float64, "second_truth": pl.Float64})
    common.show(pl.concat([rates(runs), rates(runs.with_columns(setting=pl.lit("all")))]))


if __name__ == "__main__":
    main()
