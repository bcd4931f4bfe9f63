"""A batch at a glance: its index page and its summary table."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from tcr_automl.analysis import ranking
from tcr_automl.analysis.factor_guide import LEAST_DATASETS, fit_guide
from tcr_automl.report.html import page
from tcr_automl.report.terminal import STATUS_TITLES

TEXTS = ("dataset", "status", "verdict", "error", "metric")
NUMBERS = (
    "gain",
    "gain_low",
    "gain_high",
    "test_gain",
    "automl_seconds",
    "robustness_seconds",
    "retrofit_seconds",
    "least_gain",
)


@dataclass
class Entry:
    """A dataset of a batch. After a failed rerun it has an error and the earlier runs."""

    name: str
    runs: list[dict[str, Any]] = field(default_factory=list)  # a summary per split
    error: str | None = None

    @property
    def retrofits(self) -> list[dict[str, Any]]:
        return [run for run in self.runs if "verdict" in run]

    @property
    def status(self) -> str:
        if self.error:
            return "failed"
        return "baselines only" if not self.retrofits else "promoted" if self.runs[0]["promoted"] else "kept the leader"

    def test_errors(self) -> dict[str, dict[str, float]]:
        """Means over the splits, for each model that all of them have."""
        scores = [run["test"]["scores"] for run in self.runs]
        return {
            name: {
                "mae": float(np.mean([one[name]["mae"] for one in scores])),
                "mse": float(np.mean([one[name]["rmse"] ** 2 for one in scores])),
            }
            for name in (scores[0] if scores else ())
            if all(name in one for one in scores)
        }

    def row(self) -> dict[str, Any]:
        row: dict[str, Any] = dict.fromkeys((*TEXTS, *NUMBERS, "promoted_splits"))
        row |= {"dataset": self.name, "status": self.status, "error": self.error, "splits": len(self.runs)}
        if self.error or not (runs := self.retrofits):
            return row
        row |= {"verdict": runs[0]["verdict"], "metric": runs[0]["metric"]}
        row |= {name: (runs[0]["evidence"] or {}).get(name) for name in ("gain", "gain_low", "gain_high", "least_gain")}
        row["promoted_splits"] = sum(run["promoted"] for run in runs)
        row["test_gain"] = float(np.mean([run["test"]["gain"] if run["promoted"] else 0 for run in runs]))
        for column, part in (("automl", "automl"), ("robustness", "robustness"), ("retrofit", "total")):
            row[f"{column}_seconds"] = float(np.mean([run["seconds"].get(part, 0) for run in runs]))
        return row


def summary_table(entries: list[Entry]) -> pl.DataFrame:
    schema = (
        dict.fromkeys(TEXTS, pl.String)
        | dict.fromkeys(("splits", "promoted_splits"), pl.Int64)
        | dict.fromkeys(NUMBERS, pl.Float64)
    )
    return pl.DataFrame([entry.row() for entry in entries], schema=schema)


def render(entries: list[Entry]) -> str:
    done = [entry.retrofits for entry in entries if entry.retrofits and not entry.error]
    points = ranking.points([[ranking.run_gains(run) for run in runs] for runs in done])
    # Summaries of format 1 have no test of the weightings.
    effects = [runs[0]["weightings"]["effects"] for runs in done if "weightings" in runs[0]]
    return page(
        "index.html",
        entries=entries,
        done=len(done),
        points=points,
        tested=Counter(method for own in effects for method in own),
        helped=Counter(method for own in effects for method, effect in own.items() if effect["finding"] == "helped"),
        statuses=STATUS_TITLES,
        guide=fit_guide(done),
        least=LEAST_DATASETS,
    )
