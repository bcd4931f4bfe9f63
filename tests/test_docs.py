"""The examples in the README and the docs."""

import re
import shlex
import subprocess
import sys

import h2o
import numpy as np
import polars as pl
import pytest
import yaml
from support import QUICK, ROOT, STACKING, houses
from xgboost import XGBRegressor

from tcr_automl import RetrofitRegressor, retrofit
from tcr_automl.batch import config
from tcr_automl.weightings.registry import METHODS


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert found
    return found


def executed(page, **names):
    for block in blocks(page, "python"):
        exec(block, names)
    return names


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_readme(server, tmp_path):
    source = blocks("README.md", "python")[0].replace("h2o.init()", "").replace("time_budget=30", "time_budget=3")
    exec(source.replace("max_runtime_secs=60", "max_models=1, nfolds=0"), names := {})
    assert names["result"].verdict in (tmp_path / "runs/first/result.json").read_text(encoding="utf-8")


def test_tutorial(tmp_path, cli):
    make_orders, load_the_model = blocks("docs/tutorial.md", "python")
    exec(make_orders, names := {})
    shell = "".join(blocks("docs/tutorial.md", "sh")).replace("seconds 60", "seconds 5").replace("get 30", "get 4")
    for program, *arguments in map(shlex.split, shell.splitlines()):
        done = subprocess.run([sys.executable, *arguments], timeout=120) if program == "python" else cli(*arguments)
        assert done.returncode == 0, done.stderr
    exec(load_the_model, names)
    predictions = names["predictions"]
    np.testing.assert_allclose(pl.read_csv("scored.csv")[predictions.columns], predictions, rtol=1e-6)
    for block in blocks("docs/tutorial.md", "yaml"):
        (tmp_path / "batch.yaml").write_text(block)
        assert cli("run", "batch.yaml", "--check").returncode == 0


def test_python_api(server, tmp_path):
    names = executed("docs/python-api.md")
    assert names["predictions"].shape == names["bounds"].shape == (5, 3) and names["unseen"].height == 42
    assert "Adversarial validation" in (tmp_path / "runs/diabetes/report.html").read_text(encoding="utf-8")


def test_config():
    assert [len(config.validate(yaml.safe_load(block)).datasets) for block in blocks("docs/config.md", "yaml")] == [
        1,
        2,
    ]


def test_commands(tmp_path, cli):
    houses(300).write_csv("houses.csv")
    houses(9, 1).drop("price").write_csv("new.csv")
    (tmp_path / "batch.yaml").write_text(blocks("docs/config.md", "yaml")[0])
    for line in "".join(blocks("docs/commands.md", "sh")).splitlines():
        done = cli(*shlex.split(line)[1:])
        assert done.returncode == 0, done.stderr
    assert len((tmp_path / "scored.csv").read_text(encoding="utf-8").splitlines()) == 10


def test_refitting_a_stack_from_a_run_folder(upload):
    table = houses(2000)["area", "age", "pool", "price"]
    table.write_csv("houses.csv")
    source, frame = h2o.estimators.H2OXGBoostEstimator(ntrees=8, seed=1), upload(table)
    source.train(y="price", training_frame=frame)
    result = retrofit(source, **STACKING)
    result.save("runs/houses")
    exec("".join(blocks("docs/deployment.md", "python")[::2]), names := {})
    assert result.members.height > 1
    assert names["stack"].model_performance(frame).rmse() == pytest.approx(
        result.model.model_performance(frame).rmse(), rel=0.01
    )


def test_refitting_from_a_run_folder(upload):
    table = houses(2000)["area", "pool", "price"]
    table.write_csv("houses.csv")
    source, frame = h2o.estimators.H2OXGBoostEstimator(ntrees=8, seed=1), upload(table)
    source.train(y="price", training_frame=frame)
    result = retrofit(source, **QUICK)
    result.save("runs/houses")
    exec("".join(blocks("docs/deployment.md", "python")[:2]), names := {})
    again = names["model"]
    assert again.model_performance(frame).rmse() == pytest.approx(
        result.model.model_performance(frame).rmse(), rel=1e-3
    )


def test_adding_a_weighting(monkeypatch):
    monkeypatch.setitem(METHODS, "trim", executed("docs/architecture.md")["TRIM"])
    X = np.random.default_rng(0).random((300, 2))
    model = RetrofitRegressor(XGBRegressor(n_estimators=5), **QUICK | {"methods": ["trim"]}).fit(X, X[:, 0])
    assert model.comparison_.filter(method="trim")["status"].item() == "ok"


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles]
