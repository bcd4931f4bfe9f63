"""What `retrofit` hands back."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
import yaml

from tcr_automl.data.writing import write_csv
from tcr_automl.problem.problem import Baseline, Problem
from tcr_automl.report.findings import Findings
from tcr_automl.report.summary import plain, summarise
from tcr_automl.result import folder as run_folder
from tcr_automl.result.params import Params
from tcr_automl.search.outcome import Outcome
from tcr_automl.weightings.method import Weighted


def row_weights(problem: Problem, weighted: Weighted | None, scale: float = 1.0) -> np.ndarray:
    """For each row of the user's frame: their weight times ours, and 0 for a row that was left out."""
    weights = np.zeros(problem.frame_rows)
    weights[problem.positions] = problem.training.weights * (weighted.factors * scale if weighted else 1)
    return weights


@dataclass(frozen=True)
class Deployed:
    """The model that a run folder holds, and the rows and weights that train it again."""

    model: Any
    rows: pl.DataFrame
    weighted: Weighted | None
    scale: float = 1.0


class Result:
    """The model to deploy, the verdict on it, and the evidence."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self._since = outcome, time.monotonic()
        self.findings = Findings(outcome, f"Retrofit for {outcome.backend.target}")

    @property
    def model(self) -> Any:
        """The winner, or the leader when nothing beat it."""
        return self.outcome.model

    @property
    def promoted(self) -> bool:
        return self.outcome.promoted

    @property
    def verdict(self) -> str:
        return self.outcome.verdict

    @property
    def challenger(self) -> Any:
        """The best retrofitted model if it beat the source, promoted or not; else None."""
        return self.outcome.challenger and self.outcome.challenger.model

    @property
    def gain(self) -> float | None:
        """The share of the leader's error that the finalist removes."""
        return self.outcome.judgement.over_leader.value if self.outcome.judgement else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return self.outcome.judgement.over_leader.interval if self.outcome.judgement else None

    @property
    def comparison(self) -> pl.DataFrame:
        return self.outcome.comparison

    @property
    def trials(self) -> pl.DataFrame:
        return self.outcome.trials

    @property
    def attribution(self) -> dict[str, float | None]:
        """The gains of `refit`, `refinement`, `weighting` and `registration`, beside the `seed_noise`."""
        return self.outcome.attribution

    @property
    def costs(self) -> dict[str, dict[str, float | None]]:
        """Trees, megabytes, prediction time and mean bias of the leader and the challenger. Measured on first use."""
        return self.findings.costs

    @property
    def notes(self) -> list[str]:
        return self.outcome.notes

    @cached_property
    def leaderboard(self) -> Any:
        """AutoML's models and ours. Built on first use, since scoring them all on a holdout takes a while."""
        outcome, ours = self.outcome, None
        if outcome.challenger and outcome.judgement:
            ours = Baseline(outcome.challenger.name, outcome.challenger.model, outcome.judgement.scores)
        return outcome.backend.leaderboard(ours, outcome.plan.basis if outcome.plan else "")

    @property
    def params(self) -> Params:
        """The source's hyperparameters."""
        return Params(self.outcome.backend.recipe, self.outcome.backend.encoding)

    @property
    def challenger_params(self) -> Params | None:
        challenger = self.outcome.challenger
        return Params(challenger.recipe, self.outcome.backend.encoding) if challenger else None

    @property
    def weights(self) -> np.ndarray | None:
        """The weights that the challenger was trained with, in the order of the training frame."""
        challenger = self.outcome.challenger
        return (
            row_weights(self.findings.problem, self.outcome.weighted, challenger.recipe.weight_scale)
            if challenger
            else None
        )

    @cached_property
    def robustness(self) -> pl.DataFrame | None:
        """In the order of the training frame, with nulls for rows left out. None if the budget had no room for it."""
        if (table := self.outcome.robustness) is None:
            return None
        problem = self.findings.problem
        table = table.with_columns(row=problem.positions, partner=problem.positions[table["partner"].to_numpy()])
        return (
            pl.DataFrame({"row": np.arange(problem.frame_rows)})
            .join(table, on="row", how="left")
            .sort("row")
            .drop("row")
        )

    def analyse(self, *names: str) -> Self:
        """Adds `misalignment`, `adversarial` or `proxies` to the report."""
        self.findings.analyse(names)
        return self

    def add_baselines(self, names: Iterable[str] = ("lowess", "boosted_lowess"), *, tau: float = 1.2) -> Self:
        """Adds rows for `lowess`, `boosted_lowess` or `xgboost` to the comparison."""
        self.findings.add_baselines(names, tau)
        return self

    def summary(self) -> dict[str, Any]:
        """The content of result.json."""
        return {"format_version": run_folder.FORMAT} | summarise(self.findings)

    def _native_params(self) -> dict[str, dict[str, Any]]:
        both = {"source": self.params, "challenger": self.challenger_params}
        return {name: dict(own) for name, own in both.items() if own}

    def _page(self, summary: dict[str, Any], rows: bool) -> str:
        from tcr_automl.report import dataset_page

        return dataset_page.render(self.findings, summary, self._native_params(), rows=rows)

    def report(self, *, rows: bool = True) -> str:
        """The report as HTML. `rows=False` leaves out the rows of the data."""
        return self._page(self.summary(), rows)

    def deployed(self) -> Deployed:
        outcome, problem, table = self.outcome, self.outcome.problem, pl.DataFrame(schema={"row": pl.Int64})
        weighted = outcome.weighted if self.promoted else None
        scale = outcome.challenger.recipe.weight_scale if outcome.challenger and weighted else 1.0
        if problem:
            numbers = np.arange(problem.frame_rows) if self.findings.row_numbers is None else self.findings.row_numbers
            table = pl.DataFrame({"row": numbers, "weight": row_weights(problem, weighted, scale)})
            if self.weights is not None:
                table = table.with_columns(challenger_weight=self.weights)
            if self.robustness is not None:
                table = table.hstack(
                    self.robustness.with_columns(partner=pl.Series(numbers).gather(self.robustness["partner"]))
                )
        return Deployed(self.model, table, weighted, scale)

    def write(self, draft: Path, deployed: Deployed, *, rows: bool) -> None:
        """The files of a run, into an empty folder."""
        backend, summary = self.outcome.backend, self.summary()
        saved = backend.save(deployed.model, draft)
        summary["model"] = saved | {"sha256": run_folder.file_hash(draft / saved["file"])}
        encoding = {
            "columns": backend.encoding.columns,
            "levels": backend.encoding.levels,
            "layout": backend.encoding.layout,
        }
        params = {"model": backend.blueprint(deployed.model), **self._native_params(), "encoding": encoding}
        (draft / "params.yaml").write_text(
            yaml.safe_dump(plain(params), sort_keys=False, allow_unicode=True), encoding="utf-8"
        )
        deployed.rows.write_parquet(draft / "rows.parquet")
        if deployed.weighted and (added := deployed.weighted.added):
            labels = pl.Series(backend.target, added.y), pl.Series("tcr_weight", added.weights * deployed.scale)
            added.features.with_columns(labels).write_parquet(draft / "added_rows.parquet")
        write_csv(self.comparison, draft / "comparison.csv")
        (draft / "report.html").write_text(self._page(summary, rows), encoding="utf-8")
        summary["seconds"]["scoring_and_report"] = time.monotonic() - self._since
        run_folder.write_json(draft / run_folder.SUMMARY, summary)

    def save(self, folder: str | PathLike[str], *, rows: bool = True) -> Path:
        """Writes the report, the model, its parameters and its weights. `rows=False` keeps data rows off the report."""
        self._since = time.monotonic()
        with run_folder.staged(folder := Path(folder).expanduser()) as draft:
            self.write(draft, self.deployed(), rows=rows)
        return folder

    def __repr__(self) -> str:
        return f"<Result: {self.verdict}>"

    def _repr_html_(self) -> str:
        style, page = "width:100%;height:720px;border:0", escape(self.report())
        return f'<iframe sandbox title="Retrofit report" style="{style}" srcdoc="{page}"></iframe>'
