"""Runs a batch: checks every dataset, then does the splits that are not yet done."""

import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tcr_automl import logs, parallel, scratch
from tcr_automl.backends.h2o import automl, session
from tcr_automl.batch.config import Config, DatasetConfig
from tcr_automl.batch.job import Done, Job, run_job
from tcr_automl.batch.prepare import prepare
from tcr_automl.batch.store import Store
from tcr_automl.errors import TcrError
from tcr_automl.report.batch_page import Entry
from tcr_automl.report.summary import versions
from tcr_automl.report.terminal import Terminal

OVERHEAD_SECONDS = 4

log = logging.getLogger(__name__)


@dataclass
class Pending:
    config: DatasetConfig
    entry: Entry
    fingerprint: str
    numbers: list[int]  # of the splits still to do

    @property
    def seconds(self) -> float:
        """Expected for one split."""
        if self.config.report.baselines_only:
            return 0.2
        training = self.config.automl.get("max_runtime_secs") or automl.DEFAULT_SECONDS
        return float(training + self.config.retrofit.time_budget + OVERHEAD_SECONDS)


def check(
    config: Config, base: Path, terminal: Terminal, *, show_columns: bool = False
) -> Iterator[tuple[DatasetConfig, Entry, str]]:
    """Reads every dataset. Each comes with an error, or with the fingerprint of its work."""
    for dataset in config.datasets:
        entry, fingerprint = Entry(str(dataset.name)), ""
        try:
            prepared = prepare(dataset, base, with_overview=show_columns)
            fingerprint = prepared.fingerprint
            size = f"{prepared.table.height:,} rows, {len(prepared.predictors)} predictors."
            terminal.say(entry.name, " ".join([size, *prepared.notes]))
            if show_columns:
                terminal.columns(entry.name, prepared.overview)
        except Exception as error:  # whatever one dataset does, the others go on
            entry.error = logs.describe(error)
            log.info("%s failed its check.\n%s", entry.name, logs.trace(error))
            terminal.fail(entry.name, entry.error)
        yield dataset, entry, fingerprint


def _is_done(dataset: DatasetConfig, fingerprint: str, summary: dict[str, Any]) -> bool:
    """The fingerprint is the same whether `report.rows` is unset or true, so the summary must tell them apart."""
    lacks_rows = dataset.report.rows and not summary["config"]["report"]["rows"]
    return summary["fingerprint"] == fingerprint and not lacks_rows


@dataclass
class Batch:
    config: Config
    base: Path
    store: Store
    terminal: Terminal

    def __post_init__(self) -> None:
        self.entries: list[Entry] = []
        self.pending: dict[str, Pending] = {}

    def _plan(self) -> None:
        for dataset, entry, fingerprint in check(self.config, self.base, self.terminal):
            self.entries.append(entry)
            entry.runs = self.store.published(entry.name)
            if entry.runs and _is_done(dataset, fingerprint, entry.runs[0]):
                self.terminal.say(entry.name, "Already done, so it is skipped.")
            elif not entry.error:
                numbers = [
                    at for at in range(dataset.splits.count) if not self.store.has_split(entry.name, fingerprint, at)
                ]
                self.pending[entry.name] = Pending(dataset, entry, fingerprint, numbers)
                entry.error = "Not finished yet. If the batch has stopped, the same command resumes it."

    def _close(self, name: str, error: str | None) -> None:
        work = self.pending.pop(name)
        work.entry.error = error
        if error:
            self.terminal.fail(name, error)
        else:
            self.store.publish(name, work.fingerprint, work.config.splits.count)
            work.entry.runs = self.store.published(name)
            self.terminal.say(name, work.entry.runs[0].get("verdict", "Done."))
        self.store.write_index(self.entries)

    def _jobs(self) -> Iterator[Job]:
        """Reads each dataset again as its turn comes, so that a long batch holds few in memory."""
        for name, work in list(self.pending.items()):
            try:
                data = prepare(work.config, self.base)
                if data.fingerprint != work.fingerprint:
                    raise TcrError("The data changed while the batch was running. Run the same command again.")
            except Exception as error:  # whatever one dataset does, the others go on
                self._take(Done(name, work.numbers[0], error=logs.describe(error), trace=logs.trace(error)))
                continue
            for number in list(work.numbers):
                if name in self.pending:
                    log.info("%s, split %d, is next.", name, number)
                    yield Job(data, number, is_remote=bool(self.config.scheduler))

    def _take(self, done: Done) -> None:
        if (work := self.pending.get(done.name)) is None:
            return
        if done.error:
            log.info("%s, split %d, failed.\n%s", done.name, done.number, done.trace)
        else:
            log.info("%s, split %d, is done.", done.name, done.number)
            self.store.keep_split(done.name, work.fingerprint, done.number, done.files)
            work.numbers.remove(done.number)
        if done.error or not work.numbers:
            self._close(done.name, done.error)

    def _expect(self) -> None:
        left = [(name, work.seconds) for name, work in self.pending.items() for _ in work.numbers]
        self.terminal.expect(left[0][0] if left else "", [seconds for _, seconds in left])

    def _work(self, executor: parallel.Executor) -> None:
        while self.pending:
            try:
                self._expect()
                with closing(executor.map(run_job, None, self._jobs())) as finished:
                    for done in finished:
                        self._take(done)
                        self._expect()
            except parallel.WorkersDied as error:
                name, work = next(iter(self.pending.items()))
                self._take(Done(name, work.numbers[0], error=str(error), trace=logs.trace(error)))

    def _run(self) -> None:
        with parallel.executor(self.config.scheduler, n_jobs=1) as executor:
            self._plan()
            for name in [name for name, work in self.pending.items() if not work.numbers]:
                self._close(name, None)
            self.store.write_index(self.entries)
            with self.terminal.progress():
                self._work(executor)

    def run(self) -> list[Entry]:
        scratch.sweep()
        with self.store.locked(), logs.in_file(self.store.log):
            log.info("Starting a batch of %d datasets with %s.", len(self.config.datasets), versions())
            try:
                self._run()
            except BaseException as error:
                log.info("The batch stopped.\n%s", logs.trace(error))
                raise
            finally:
                session.stop()
        return self.entries
