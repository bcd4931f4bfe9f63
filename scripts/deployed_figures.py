"""What a result's intervals and its portable model give on test rows. `bench_accuracy.py` reports them."""

import tempfile
from dataclasses import replace

import common
import numpy as np
import polars as pl

import tcr_automl

COVERAGE, FIFTHS = 0.9, 5


def _intervals(result: tcr_automl.Result, test: pl.DataFrame) -> dict[str, float]:
    """Constant-width intervals are calibrated on the same rows, around the same predictions."""
    bounds, outcome = result.predict(test, COVERAGE), result.outcome
    is_covered = test[:, -1].is_between(bounds["lower"], bounds["upper"]).to_numpy()
    fifths = np.array_split(np.argsort(bounds["predict"].to_numpy(), kind="stable"), FIFTHS)
    constant_width = 2 * np.quantile(np.abs(outcome.sample.y - outcome.judged_predictions), COVERAGE)
    widths = (bounds["upper"] - bounds["lower"]) / constant_width
    return {
        "covered": 100 * is_covered.mean(),
        "worst fifth": 100 * min(is_covered[fifth].mean() for fifth in fifths),
        "narrower, mean": 100 * (1 - widths.mean()),
        "narrower, median": 100 * (1 - widths.median()),
    }


def deployed_figures(result: tcr_automl.Result, test: pl.DataFrame, leader_rmse: float) -> dict[str, float]:
    """All in %. The leader's intervals are those that this run would have given, had it kept the leader."""
    kept = tcr_automl.Result(replace(result.outcome, decision=None, stack=None))
    with tempfile.TemporaryDirectory() as folder:
        portable = tcr_automl.load(result.save(folder), portable=True)
        rmse = common.errors(test[:, -1].to_numpy(), portable.predict(test)["predict"].to_numpy())["rmse"]
    return (
        _intervals(result, test)
        | {f"leader: {name}": figure for name, figure in _intervals(kept, test).items()}
        | {"portable gain": 100 * (1 - rmse / leader_rmse), "as stated": 100 * portable.summary["portable"]["gain"]}
    )
