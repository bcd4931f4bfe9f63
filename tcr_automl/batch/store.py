"""A batch's output folder. Finished splits wait in `.work` until their dataset is whole."""

import itertools
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tcr_automl.data.writing import write_csv
from tcr_automl.errors import TcrError
from tcr_automl.report import batch_page
from tcr_automl.result import folder

SPLITS = "splits.json"
SOURCES = ("path", "sklearn", "openml")


def _write(draft: Path, files: dict[str, bytes]) -> None:
    for path, content in files.items():
        if not (file := draft / path).resolve().is_relative_to(draft.resolve()):
            raise TcrError(f"A worker sent the file {path!r}, which lies outside its run folder.")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)


class Store:
    def __init__(self, out: Path) -> None:
        self.out, self.work = out, out / ".work"
        self.scratch, self.log = self.work / ".scratch", out / "run.log"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock however its holder dies."""
        try:
            self.work.mkdir(parents=True, exist_ok=True)
            held = FileLock(self.work / ".lock", timeout=0).acquire()
        except Timeout:
            raise TcrError(f"Another run is writing to {self.out}. Wait for it, or choose another --out.") from None
        except OSError as error:
            raise TcrError(f"Cannot write to {self.out}: {error.strerror}. Choose another --out.") from error
        with held:
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir()
            yield

    def published(self, name: str) -> list[dict[str, Any]]:
        """A summary per split; none if the dataset's folder is absent or damaged."""
        try:
            first = folder.read_summary(self.out / name)
            if "config" not in first or (
                "model" in first and not all((self.out / name / file).exists() for file in folder.FILES)
            ):
                return []
            count = first["config"]["splits"]["repeats"] * (first["config"]["splits"]["folds"] or 1)
            runs = json.loads((self.out / name / SPLITS).read_text(encoding="utf-8")) if count > 1 else [first]
        except TcrError, OSError, ValueError:
            return []
        return runs if all(run["fingerprint"] == first["fingerprint"] for run in runs) else []

    def _split(self, name: str, fingerprint: str, number: int) -> Path:
        return self.work / name / fingerprint / str(number)

    def has_split(self, name: str, fingerprint: str, number: int) -> bool:
        return self._split(name, fingerprint, number).is_dir()

    def keep_split(self, name: str, fingerprint: str, number: int, files: dict[str, bytes]) -> None:
        with folder.staged(self._split(name, fingerprint, number), self.scratch) as draft:
            _write(draft, files)

    def _holds_other_work(self, name: str, new: dict[str, Any]) -> bool:
        """A result for another source or target is no earlier version of the new one."""
        if not (summary := self.out / name / folder.SUMMARY).exists():
            return False
        try:
            old = json.loads(summary.read_text(encoding="utf-8"))
            same_place = all(old["config"][key] == new["config"][key] for key in SOURCES)
            same_source = same_place or old["data_sha256"] == new["data_sha256"]
            same_target = old["config"]["target"] == new["config"]["target"]
            return not (same_source and same_target and old["format_version"] <= folder.FORMAT)
        except ValueError, KeyError, TypeError:
            return True

    def _set_aside(self, name: str) -> None:
        """The result moves in one step, so a kill leaves it whole. The user's own files then go back."""
        places = (self.out / f"{name}.earlier-{number}" for number in itertools.count(1))
        aside = (self.out / name).rename(next(place for place in places if not place.exists()))
        for entry in list(aside.iterdir()):
            if entry.name not in (*folder.FILES, *folder.OPTIONAL):
                (self.out / name).mkdir(exist_ok=True)
                entry.rename(self.out / name / entry.name)

    def publish(self, name: str, fingerprint: str, count: int) -> None:
        runs = [folder.read_summary(self._split(name, fingerprint, number)) for number in range(count)]
        with folder.staged(self.out / name, self.scratch) as draft:
            _write(draft, folder.read_files(self._split(name, fingerprint, 0)))
            if count > 1:
                folder.write_json(draft / SPLITS, runs)
            if self._holds_other_work(name, runs[0]):
                self._set_aside(name)
        # The splits go in one step, so that none which is half removed looks finished.
        spent = (self.work / name).rename(self.scratch / "spent")
        shutil.rmtree(spent)

    def write_index(self, entries: list[batch_page.Entry]) -> None:
        with folder.staged(self.out, self.scratch) as draft:
            (draft / "index.html").write_text(batch_page.render(entries), encoding="utf-8")
            write_csv(batch_page.summary_table(entries), draft / "summary.csv")
