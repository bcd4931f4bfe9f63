import subprocess
import sys
import tempfile

import pytest

from tcr_automl import scratch

KILLED = """
import os
from tcr_automl import scratch
with scratch.folder() as folder:
    (folder / "rows.parquet").touch()
    os._exit(1)
"""


@pytest.fixture(autouse=True)
def temp_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", None)


def test_what_a_killed_process_left_is_removed(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED], check=False)
    assert list(tmp_path.glob("*/rows.parquet"))
    scratch.sweep()
    assert not list(tmp_path.iterdir())


def test_a_folder_in_use_and_other_programs_folders_stay(tmp_path):
    (tmp_path / "other").mkdir()
    with scratch.folder() as folder:
        scratch.sweep()
        assert folder.exists()
    assert list(tmp_path.iterdir()) == [tmp_path / "other"]
