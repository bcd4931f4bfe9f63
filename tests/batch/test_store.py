import itertools
import json
from pathlib import Path

import pytest

from tcr_automl.batch.store import Store
from tcr_automl.errors import TcrError
from tcr_automl.result.folder import read_files


def run_files(**changes):
    config = {"path": None, "sklearn": None, "openml": None, "target": "y"} | changes
    summary = json.dumps({"format_version": 2, "config": config, "data_sha256": str(changes)})
    return dict.fromkeys(("result.json", "report.html", "model.h2o", "portable/model.json"), summary.encode())


def publish(out, files):
    with (store := Store(out)).locked():
        store.keep_split("a", "fingerprint", 0, files)
        store.publish("a", "fingerprint", 1)


@pytest.mark.parametrize(("key", "sources"), [("sklearn", ["diabetes", "friedman1"]), ("openml", [1, 2])])
def test_the_result_for_another_source_is_kept_and_the_users_files_stay(tmp_path, key, sources):
    first, second = (run_files(**{key: source}) for source in sources)
    publish(tmp_path, first)
    (tmp_path / "a/mine.txt").write_bytes(b"kept")
    publish(tmp_path, second)
    assert read_files(tmp_path / "a.earlier-1") == first
    assert read_files(tmp_path / "a") == second | {"mine.txt": b"kept"}


@pytest.mark.parametrize("fatal_move", range(4))
def test_a_kill_at_any_move_leaves_each_folder_whole(tmp_path, monkeypatch, fatal_move):
    first, second, moves = run_files(target="y"), run_files(target="z"), itertools.count()
    publish(tmp_path, first)

    def dying(move):
        def moving(source, destination):
            if next(moves) == fatal_move:
                raise SystemExit
            return move(source, destination)

        return moving

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "rename", dying(Path.rename))
        patch.setattr(Path, "replace", dying(Path.replace))
        publish(tmp_path, second)
    assert all(read_files(folder) in (first, second) for folder in tmp_path.glob("a*"))
    publish(tmp_path, second)
    assert [read_files(folder) for folder in sorted(tmp_path.glob("a*"))] == [second, first]


def test_a_worker_cannot_write_outside_its_run_folder(tmp_path):
    with pytest.raises(TcrError, match="outside its run folder"):
        publish(tmp_path, {"../../../escaped": b""})
