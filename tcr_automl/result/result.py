"""What `retrofit` hands back."""

from collections.abc import Iterable
from functools import cached_property, partial
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from tcr_automl.boosting.losses import named_losses
from tcr_automl.clock import now
from tcr_automl.data.new_rows import features_of, formats_of, without_marker
from tcr_automl.data.settings import Reading
from tcr_automl.data.writing import write_csv
from tcr_automl.errors import TcrError
from tcr_automl.intervals import conformal
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.problem.models import Baseline
from tcr_automl.report.findings import BatchRun, Findings
from tcr_automl.report.summary import plain, summarise
from tcr_automl.result import folder as run_folder
from tcr_automl.result.calibration import Calibration
from tcr_automl.result.deployed import Deployed, row_weights, weight_columns
from tcr_automl.result.files import write_calibrated, write_model
from tcr_automl.result.params import Params
from tcr_automl.result.suspects import suspects_of


class Result:
    """The model to deploy, the verdict on it, and the evidence.

    `retrofit` returns one, and a fitted `RetrofitRegressor` holds one as `result_`.

    Example:
        >>> from sklearn.datasets import make_friedman1
        >>> from tcr_automl import RetrofitRegressor
        >>> X, y = make_friedman1(2000, noise=1, random_state=0)
        >>> result = RetrofitRegressor(n_trials=3, methods=[], max_trees=200).fit(X, y).result_
        >>> result.promoted, result.members.columns
        (True, ['model', 'kind', 'coefficient'])
    """

    def __init__(self, outcome: Outcome, batch: BatchRun | None = None) -> None:
        self.outcome, self.findings, self._calibration = outcome, Findings(outcome, batch), Calibration(outcome)

    @property
    def model(self) -> Any:
        """The model to deploy: a stack, the challenger, or the leader when nothing beat it."""
        return self.outcome.model

    @property
    def members(self) -> pl.DataFrame:
        """What `model` is made of. Its prediction is the sum of each `model`'s times its `coefficient`."""
        return self.outcome.members

    @property
    def promoted(self) -> bool:
        """Whether `model` is a new one."""
        return self.outcome.promoted

    @property
    def verdict(self) -> str:
        """The decision and its evidence, in words."""
        return self.outcome.verdict

    @property
    def advice(self) -> list[str]:
        """Sentences on what to try next, and on what the verdict does not cover."""
        return self.findings.advice

    def _intervals(self) -> conformal.Intervals:
        if self._calibration.deployed is None:
            raise TcrError(f"There are no intervals, as the model's errors were not measured. {self.verdict}")
        return self._calibration.deployed

    def predict(self, rows: Any, coverage: float | None = None) -> pl.DataFrame:
        """Predicts these rows with `model`.

        Args:
            rows: A pandas, Polars or H2O frame with the model's columns, in any order.
            coverage: The share of actual values that the intervals are to hold, such as 0.9.

        Returns:
            A Polars frame with `predict`, and with a coverage also `lower` and `upper`.
        """
        outcome, archive = self.outcome, self.outcome.archive
        formats = formats_of(outcome.setup.kinds, outcome.setup.encoding.levels, {})
        features = without_marker(features_of(archive.table(rows, list(formats)), formats, Reading()), archive.missing)
        return conformal.predicted(partial(archive.predict, self.model), features, coverage, self._intervals)

    @cached_property
    def suspects(self) -> pl.DataFrame:
        """Every training row, the most doubtful label first: `row`, `score`, the target, `expected` and `partner`."""
        return suspects_of(self.outcome, self.findings.problem)

    @property
    def challenger(self) -> Any:
        """The best retrofitted single model, promoted or not. It is None if it lost to the source and is not used."""
        return self.outcome.challenger and self.outcome.challenger.model

    @property
    def gain(self) -> float | None:
        """The share of the leader's error that the verdict's model removes, or None if nothing could be judged."""
        return self.outcome.decision.contender.gain.value if self.outcome.decision else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The two-sided 95% interval of `gain`."""
        return self.outcome.decision.contender.gain.interval if self.outcome.decision else None

    @property
    def comparison(self) -> pl.DataFrame:
        """A row for each method and model, scored on the confirmation rows."""
        return self.findings.comparison

    @property
    def trials(self) -> pl.DataFrame:
        """A row for each trial, scored on the validation rows."""
        return self.outcome.trials

    @property
    def attribution(self) -> dict[str, float | None]:
        """The gains of `refit`, `refinement`, `weighting`, `registration` and `stack`, beside the `seed_noise`."""
        return self.outcome.attribution

    @property
    def costs(self) -> dict[str, dict[str, float | None]]:
        """Trees, megabytes, prediction time and mean bias of the leader, the challenger and the stack."""
        return self.findings.costs

    @property
    def notes(self) -> list[str]:
        """What was left out or approximated."""
        return list(self.outcome.notes)

    def _scaled_scores(self, role: str) -> dict[str, float]:
        """A model's scores on the leaderboard's scale: the leader's, times the ratio on the confirmation rows."""
        outcome, sample, known = self.outcome, self.outcome.sample, self.outcome.predictions
        if sample is None or "leader" not in known:
            return {}
        losses = named_losses(outcome.setup.recipe.params) | {outcome.loss.name: outcome.loss}
        scores = {}
        for name, recorded in outcome.setup.leader.scores.items():
            if losses[name].accepts(sample.y):
                ours, leaders = (losses[name].score(sample.y, known[one], sample.weights) for one in (role, "leader"))
                scores[name] = recorded * ours / (leaders or np.nan)
        return scores

    @cached_property
    def leaderboard(self) -> Any:
        """AutoML's models and ours. It is built on first use, since scoring them all on a holdout takes a while."""
        models = {"challenger": self.outcome.challenger, "stack": self.outcome.stack}
        ours = [Baseline(one.name, one.model, self._scaled_scores(role)) for role, one in models.items() if one]
        return self.outcome.archive.leaderboard(ours, self.outcome.problem)

    @property
    def params(self) -> Params:
        """The source's hyperparameters."""
        return Params(self.outcome.setup.recipe, self.outcome.setup.encoding)

    @property
    def challenger_params(self) -> Params | None:
        """The challenger's hyperparameters."""
        challenger = self.outcome.challenger
        return Params(challenger.recipe, self.outcome.setup.encoding) if challenger and challenger.recipe else None

    @property
    def weights(self) -> np.ndarray | None:
        """The weights that the challenger was trained with, in the order of the training frame."""
        challenger = self.outcome.challenger
        return row_weights(self.findings.problem, challenger) if challenger else None

    @cached_property
    def robustness(self) -> pl.DataFrame | None:
        """In the order of the training frame, with nulls for rows left out. None if the budget had no room for it."""
        if (table := self.outcome.robustness) is None:
            return None
        problem = self.findings.problem
        table = table.with_columns(row=problem.positions, partner=problem.positions[table["partner"].to_numpy()])
        every_row = pl.DataFrame({"row": np.arange(problem.frame_rows)})
        return every_row.join(table, on="row", how="left").sort("row").drop("row")

    def analyse(self, *names: str) -> Self:
        """Adds `misalignment`, `adversarial` or `proxies` to the report, and returns this result."""
        self.findings.analyse(names)
        return self

    def add_baselines(self, names: Iterable[str] = ("lowess", "boosted_lowess"), *, tau: float = 1.2) -> Self:
        """Adds rows for `lowess`, `boosted_lowess` or `xgboost` to the comparison. `tau` is LOWESS's bandwidth."""
        self.findings.add_baselines(names, tau)
        return self

    def summary(self) -> dict[str, Any]:
        """The content of result.json."""
        return {"format_version": run_folder.FORMAT} | summarise(self.findings) | plain(self._calibration.summary())

    def _native_params(self) -> dict[str, dict[str, Any]]:
        both = {"source": self.params, "challenger": self.challenger_params}
        return {name: dict(own) for name, own in both.items() if own}

    def _page(self, summary: dict[str, Any], rows: bool) -> str:
        from tcr_automl.report import dataset_page

        return dataset_page.render(self.findings, summary, self._native_params(), rows=rows)

    def report(self, *, rows: bool = False) -> str:
        """The report as HTML. It holds no cell of your rows, unless `rows=True` adds the most telling ones."""
        return self._page(self.summary(), rows)

    def deployed(self) -> Deployed:
        """The model that `save` writes, with a row of weights and robustness for each training row."""
        outcome, problem, table = self.outcome, self.outcome.problem, pl.DataFrame(schema={"row": pl.Int64})
        if problem:
            numbers = pl.Series("row", self.findings.row_numbers)
            table = numbers.to_frame().hstack(weight_columns(problem, outcome.terms, bool(outcome.stack)))
            if self.weights is not None:
                table = table.with_columns(challenger_weight=self.weights)
            if self.robustness is not None:
                table = table.hstack(self.robustness.with_columns(partner=numbers.gather(self.robustness["partner"])))
        return Deployed(self.model, outcome.terms, table)

    def write(self, draft: Path, deployed: Deployed, *, rows: bool, since: float) -> None:
        """Writes the files of a run into an empty folder. The time `since` then counts as scoring and reporting."""
        summary = self.summary()
        summary["model"] = write_model(draft, self.outcome, deployed, self._native_params())
        write_calibrated(draft, self._calibration, summary)
        write_csv(self.comparison, draft / "comparison.csv")
        (draft / "report.html").write_text(self._page(summary, rows), encoding="utf-8")
        summary["seconds"]["scoring_and_report"] = now() - since
        run_folder.write_json(draft / run_folder.SUMMARY, summary)

    def save(self, folder: str | PathLike[str], *, rows: bool = False) -> Path:
        """Writes a run folder: the report, the model and its portable twin. `rows` is that of `report`."""
        with run_folder.staged(folder := Path(folder).expanduser()) as draft:
            self.write(draft, self.deployed(), rows=rows, since=now())
        return folder

    def __repr__(self) -> str:
        return f"<Result: {self.verdict}>"

    def _repr_html_(self) -> str:
        style, page = "width:100%;height:720px;border:0", escape(self.report())
        return f'<iframe sandbox title="Retrofit report" style="{style}" srcdoc="{page}"></iframe>'
