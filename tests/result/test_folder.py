"""Writing a run folder, and reading those of format 1, as release 0.1.0 wrote them."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
from support import command

from tcr_automl.batch.predict import predict
from tcr_automl.result.folder import staged

FORMAT_1 = Path(__file__).with_name("format_1")


def test_a_saved_model_predicts_as_it_did():
    scored, _ = predict(FORMAT_1 / "saved", FORMAT_1 / "rows.csv", {})
    np.testing.assert_allclose(scored["predict"], scored["released"].cast(pl.Float64), rtol=1e-6)


def test_a_finished_batch_is_not_done_again(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "copy")
    done = command("run", folder / "batch.yaml", "--out", folder / "runs")
    assert "Already done" in done.stderr


def save(folder, *files):
    with staged(folder) as draft:
        for file in ("result.json", *files):
            (draft / file).parent.mkdir(exist_ok=True)
            (draft / file).write_text("{}")
    return {entry.relative_to(folder).as_posix() for entry in folder.rglob("*")} - {"result.json"}


def test_a_sub_folder_is_replaced_whole(tmp_path):
    save(tmp_path / "run", "portable/old.json", "mine.txt")
    assert save(tmp_path / "run", "portable/new.json") == {"portable", "portable/new.json", "mine.txt"}


def test_what_only_the_earlier_run_had_is_removed(tmp_path):
    save(tmp_path / "run", "portable/old.json", "intervals.json")
    assert save(tmp_path / "run") == set()
