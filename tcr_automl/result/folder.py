"""The run folder: writing it without ever leaving half a result, and reading it back."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tcr_automl.errors import TcrError, writing_to

FORMAT = 2
SUMMARY = "result.json"
FILES = (SUMMARY, "report.html", "comparison.csv", "rows.parquet", "params.yaml")
# A run has only some of these, and those of an earlier run must not linger.
OPTIONAL = (
    *("added_rows.parquet", "splits.json", "networks.json", "intervals.json"),
    *("model.h2o", "model.ubj", "stack.json", "portable"),
)


def file_hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _flush(file: Path) -> None:
    with file.open("rb+") as stream:
        os.fsync(stream.fileno())


def _merge(draft: Path, folder: Path, spent: Path) -> None:
    """Moves the draft's entries into `folder`. What they make obsolete moves to `spent`, each entry in one step."""
    entries = sorted(
        draft.iterdir(), key=lambda entry: (entry.name == SUMMARY, not entry.name.startswith(("model", "stack")))
    )
    names = {entry.name for entry in entries}
    replaces_a_run = SUMMARY in names and (folder / SUMMARY).exists()
    stale = [folder / name for name in OPTIONAL if replaces_a_run and name not in names]
    for entry in entries:
        if entry.is_dir() and (folder / entry.name).exists():
            (folder / entry.name).rename(spent / entry.name)  # No system replaces a folder that has content.
        entry.replace(folder / entry.name)
    for entry in filter(Path.exists, stale):
        entry.rename(spent / entry.name)


@contextmanager
def staged(folder: Path, scratch: Path | None = None) -> Iterator[Path]:
    """A place to write files, which reach `folder` only if all goes well. Other files in `folder` are left alone.

    A new folder appears in one step. In an existing one result.json changes last, and holds the model's hash.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    if folder.exists() and not folder.is_dir():
        raise TcrError(f"{folder} is a file, so no run folder can go there. Choose another path.")
    beside = scratch or (folder if folder.exists() else folder.parent)
    with writing_to(folder), tempfile.TemporaryDirectory(prefix=".tcr-", dir=beside) as parent:
        (draft := Path(parent, "draft")).mkdir()
        yield draft
        for file in filter(Path.is_file, draft.rglob("*")):
            _flush(file)
        if folder.exists():
            _merge(draft, folder, spent=Path(parent))
        else:
            draft.rename(folder)


def read_files(folder: Path) -> dict[str, bytes]:
    """The content of every file, by its path within the folder."""
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def write_json(file: Path, content: Any, indent: int | None = 1) -> None:
    file.write_text(json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False), encoding="utf-8")


def read_summary(folder: Path, *, with_model: bool = True) -> dict[str, Any]:
    """The content of result.json, once it is known to be whole and to belong to the model beside it."""
    try:
        summary: dict[str, Any] = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        version, model = summary["format_version"], summary.get("model")
        if version > FORMAT:
            raise TcrError(f"{folder} has format {version}, and this tcr-automl reads up to {FORMAT}. Upgrade it.")
        if with_model and model and file_hash(folder / Path(model["file"]).name) != model["sha256"]:
            raise TcrError(f"The model in {folder} is not the one that {SUMMARY} describes. Run or save it again.")
    except (OSError, KeyError, TypeError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise TcrError(
            f"{folder} is not a whole run folder ({error}). Give a folder with a {SUMMARY} in it."
        ) from error
    return summary
