"""`tcr-automl run` as a real process, with real faults."""

import json
import os
import resource
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import h2o
import numpy as np
import polars as pl
import psutil
import pytest
import requests
import yaml
from support import COMMAND, command, houses, until
from typer.testing import CliRunner

from tcr_automl import robustness_scores
from tcr_automl.backends.h2o.frames import all_keys
from tcr_automl.cli import app
from tcr_automl.result.folder import read_files

TINY = {
    "automl": {"max_models": 1, "include_algos": ["XGBoost"], "nfolds": 0, "stopping_tolerance": 0.1},
    "retrofit": {"n_trials": 3, "methods": ["tcr"], "max_trees": 100, "stack": False},
}


def batch(folder, names, **top):
    for seed, name in enumerate(names):
        if not (folder / f"{name}.csv").exists():
            houses(400, seed).write_csv(folder / f"{name}.csv")
    datasets = [{"path": f"{name}.csv", "target": "price"} for name in names]
    (folder / "batch.yaml").write_text(yaml.safe_dump(TINY | {"datasets": datasets} | top))
    return ["run", folder / "batch.yaml", "--out", folder / "out"]


def summary(folder, name):
    return json.loads((folder / "out" / name / "result.json").read_text())


def statuses(folder):
    return pl.read_csv(folder / "out/summary.csv")["status"].to_list()


def started(arguments):
    def allow_ctrl_c():
        """A shell starts background jobs with Ctrl-C ignored."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return psutil.Popen([*COMMAND, *map(str, arguments)], preexec_fn=allow_ctrl_c, **silent)


def java_of(process):
    return until(lambda: next((child for child in process.children(recursive=True) if child.name() == "java"), None))


def is_training(java):
    flags = java.cmdline()
    port, realm = (flags[flags.index(flag) + 1] for flag in ("-port", "-login_conf"))
    with suppress(requests.RequestException):
        answer = requests.get(
            f"http://127.0.0.1:{port}/3/Jobs", auth=tuple(Path(realm).read_text().strip().split(": ")), timeout=9
        )
        return answer.ok and any("AutoML" in job["description"] for job in answer.json()["jobs"])


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def borrowed(server, monkeypatch):
    monkeypatch.setenv("H2O_USERNAME", server.auth[0])
    monkeypatch.setenv("H2O_PASSWORD", server.auth[1])
    return {"url": server.url}


def test_our_server_is_on_loopback_behind_a_password(server):
    java = java_of(psutil.Process(server.process.pid))
    assert {one.laddr.ip.removeprefix("::ffff:") for one in java.net_connections()} == {"127.0.0.1"}
    assert not java.net_connections("udp")
    assert requests.get(f"{server.url}/3/Frames", timeout=10).status_code == 401
    assert server.auth[1] not in " ".join(java.cmdline())


def test_kill_9_then_a_dead_h2o_then_resuming(tmp_path, monkeypatch):
    (temp_folder := tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temp_folder))
    arguments = batch(tmp_path, ["a", "b", "c"])
    process = started(arguments)
    java = java_of(process)
    until((tmp_path / "out/a/result.json").exists)
    until(lambda: list(temp_folder.glob("*/draft")))
    process.kill()
    process.wait()
    until(lambda: gone(java))
    first = summary(tmp_path, "a")

    process = started(arguments)
    java = java_of(process)
    until(lambda: is_training(java))
    java.kill()
    killed_at = time.monotonic()
    until(lambda: "H2O died" in (tmp_path / "out/run.log").read_text())
    assert time.monotonic() - killed_at < 10
    assert process.wait() == 1
    assert [status == "failed" for status in statuses(tmp_path)] == [False, True, False]
    assert "H2O died" in (tmp_path / "out/index.html").read_text()

    third, done = summary(tmp_path, "c"), command(*arguments)
    assert done.returncode == 0 and done.stderr.count("skipped") == 2
    assert (summary(tmp_path, "a"), summary(tmp_path, "c")) == (first, third) and "failed" not in statuses(tmp_path)
    assert not list(temp_folder.iterdir())


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_during_automl_ends_the_batch_and_leaves_no_job_or_key(tmp_path, borrowed, stop, status):
    def running():
        return [job for job in h2o.api("GET /3/Jobs")["jobs"] if job["status"] == "RUNNING"]

    before = all_keys()
    process = started(batch(tmp_path, ["a", "b"], h2o=borrowed, automl={"max_runtime_secs": 100}))
    until(lambda: any("XGBoost" in job["dest"]["name"] for job in running()))
    process.send_signal(stop)
    assert process.wait(60) == status
    assert "b, split 0" not in (tmp_path / "out/run.log").read_text()
    assert not running() and all_keys() == before


def test_the_traceback_of_an_unexpected_error_is_in_the_log_and_verbose_shows_it(tmp_path, monkeypatch):
    monkeypatch.setattr("tcr_automl.batch.job.scores_on", lambda *_: 1 / 0)
    arguments = list(map(str, batch(tmp_path, ["a"], **BASELINES)))
    brief, verbose = (CliRunner().invoke(app, arguments + flags) for flags in ([], ["--verbose"]))
    assert brief.exit_code == 1 and "ZeroDivisionError" in brief.stderr and "run.log" in brief.stderr
    assert "Traceback" not in brief.stderr and "in run_job" in verbose.stderr
    assert (tmp_path / "out/run.log").read_text().count("in run_job") == 2


def test_a_disk_without_room_is_named_and_no_draft_stays(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    done = command(*batch(tmp_path, ["a"], **BASELINES), preexec_fn=limit_files)
    assert f"Cannot write to {tmp_path / 'out'}" in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.rglob(".tcr-*"))


def test_a_borrowed_cluster_changes_failures_and_predictions(tmp_path, borrowed, stacked, cli):
    before, stacking = (
        all_keys(),
        {"max_models": 2, "nfolds": 2, "include_algos": ["XGBoost", "GLM", "StackedEnsemble"]},
    )
    (tmp_path / "broken.csv").write_text("area,cost\n1,2\n")
    done = cli(*batch(tmp_path, ["a", "broken"], h2o=borrowed, automl=stacking, splits=2))
    assert done.returncode == 1 and done.stderr.index("'price' is not a column") < done.stderr.index("Training")
    assert all_keys() == before
    assert len(json.loads((tmp_path / "out/a/splits.json").read_text())) == 2
    assert not any(os.environ["H2O_PASSWORD"].encode() in content for content in read_files(tmp_path / "out").values())

    earlier = summary(tmp_path, "a")
    assert (
        cli(*batch(tmp_path, ["a"], h2o=borrowed, automl={"max_models": 1, "include_algos": ["GLM"]})).returncode == 1
    )
    assert summary(tmp_path, "a") == earlier and "earlier run" in (tmp_path / "out/index.html").read_text()

    (tmp_path / "out/a/mine.txt").write_text("kept")
    table = houses(400, 5)
    table.write_csv(tmp_path / "a.csv")
    assert cli(*batch(tmp_path, ["a"], h2o=borrowed, refit=True)).returncode == 0
    assert summary(tmp_path, "a")["data_sha256"] != earlier["data_sha256"] and all_keys() == before
    assert (tmp_path / "out/a/mine.txt").exists() and not (tmp_path / "out/a/splits.json").exists()
    assert pl.read_parquet(tmp_path / "out/a/rows.parquet")["row"].to_list() == list(range(400))

    table[:, ::-1].write_csv(tmp_path / "new.tsv", separator="\t")
    assert (
        cli("predict", tmp_path / "out/a", tmp_path / "new.tsv", "--out", tmp_path / "scored.parquet").returncode == 0
    )
    assert (pl.read_parquet(tmp_path / "scored.parquet")["predict"] - table["price"]).abs().mean() < 30

    saved = summary(tmp_path, "a")
    (tmp_path / "out/a/result.json").write_text(
        json.dumps(saved | {"model": saved["model"] | {"h2o_version": "3.1.4"}})
    )
    refused = cli("predict", tmp_path / "out/a", tmp_path / "new.tsv")
    assert refused.returncode == 2 and "3.1.4" in refused.stderr and saved["model"]["h2o_version"] in refused.stderr


def test_groups_get_folds_of_their_own_and_a_stack_is_refitted_on_all_rows(tmp_path, borrowed, cli):
    table, before = houses(1500).with_columns(shop=pl.int_range(1500) // 10), all_keys()
    table.write_csv(tmp_path / "a.csv")
    options = TINY["retrofit"] | {"stack": True, "group_column": "shop", "methods": []}
    automl = {"max_models": 2, "nfolds": 2, "include_algos": ["XGBoost", "GLM", "StackedEnsemble"]}
    done = cli(*batch(tmp_path, ["a"], h2o=borrowed, automl=automl, retrofit=options, refit=True))
    assert done.returncode == 0, done.stderr
    saved = summary(tmp_path, "a")
    assert saved["evidence"]["leader_measured_by"] == "out of fold"
    assert saved["model"]["algo"] == "stackedensemble"
    assert saved["test"]["gain"] > 0
    assert pl.read_parquet(tmp_path / "out/a/rows.parquet").height == 1500
    assert all_keys() == before


def test_stores_by_day_are_tested_on_the_latest_days(tmp_path, cli):
    houses(400).with_columns(day=pl.int_range(400) // 10, store=pl.int_range(400) % 10).write_csv(tmp_path / "a.csv")
    arguments = batch(tmp_path, ["a"], retrofit={"time_column": "day", "group_column": "store"})
    assert cli(*arguments, "--check").returncode == 0


BASELINES = {
    "report": {"baselines": ["lowess", "boosted_lowess", "xgboost"], "baselines_only": True},
    "splits": {"folds": 3},
}


def test_a_second_run_is_refused_and_another_targets_result_is_kept(tmp_path, cli):
    from tcr_automl.batch.store import Store

    arguments = batch(tmp_path, ["a"], **BASELINES)
    with Store(tmp_path / "out").locked():
        assert "Another run is writing" in cli(*arguments).stderr
    assert cli(*arguments).returncode == 0 and "boosted_lowess" in (tmp_path / "out/index.html").read_text()
    earlier = summary(tmp_path, "a")
    assert cli(*batch(tmp_path, ["a"], **BASELINES, datasets=[{"path": "a.csv", "target": "area"}])).returncode == 0
    assert summary(tmp_path, "a.earlier-1") == earlier != summary(tmp_path, "a")


def test_asking_for_rows_in_the_report_does_a_finished_dataset_again(tmp_path, cli):
    cli(*batch(tmp_path, ["a"], **BASELINES))
    assert not summary(tmp_path, "a")["config"]["report"]["rows"]
    cli(*batch(tmp_path, ["a"], **BASELINES | {"report": BASELINES["report"] | {"rows": True}}))
    assert summary(tmp_path, "a")["config"]["report"]["rows"]


def test_dask_gives_the_local_results_though_a_worker_is_killed(tmp_path, borrowed, cli):
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        address, table = cluster.scheduler_address, houses(6000)
        X, y = table.drop("price"), table["price"]
        assert robustness_scores(X, y, scheduler=address).equals(robustness_scores(X, y))

        workers = client.run(os.getpid)
        process = started(batch(tmp_path, ["a", "b"], scheduler=address))
        victim = psutil.Process(
            workers[
                until(
                    lambda: next(
                        (
                            name
                            for name, tasks in client.processing().items()
                            if any("_on_worker" in str(task) for task in tasks)
                        ),
                        None,
                    )
                )
            ]
        )
        java = java_of(victim)
        victim.kill()
        assert process.wait() == 0
        until(lambda: gone(java))
        survivors = map(psutil.Process, client.run(os.getpid).values())
        assert "java" not in [child.name() for worker in survivors for child in worker.children(recursive=True)]

    (local := tmp_path / "local").mkdir()
    assert cli(*batch(local, ["a", "b"], h2o=borrowed)).returncode == 0
    for name in "ab":
        here, there = summary(local, name), summary(tmp_path, name)
        assert here["verdict"] == there["verdict"]
        np.testing.assert_allclose(here["test"]["scores"]["source"]["rmse"], there["test"]["scores"]["source"]["rmse"])
