"""The scoring script, against the package's own predictions."""

import subprocess
import sys
import venv
from importlib.metadata import distribution, packages_distributions
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st
from support import houses, rows_of

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.fit import to_dmatrix
from tcr_automl.data.columns import kind_of
from tcr_automl.data.formats import Format
from tcr_automl.networks.network import Network, ridge
from tcr_automl.networks.ramps import Ramps
from tcr_automl.portable import score
from tcr_automl.portable.files import read_portable, write_portable
from tcr_automl.portable.model import NativeMember, NativeModel

ROWS = rows_of(houses(300))
NEW = houses(40, 1).drop("price")


def saved(folder, layout="dense", markers=(), formats=None, **params):
    encoding = Encoding(ROWS.features.columns, Encoding.of(ROWS.features).levels, layout)
    matrix = to_dmatrix(encoding.encode(ROWS.features), ROWS.y, encoding.feature_types, 1)
    ramps, random = Ramps.of(ROWS.features, encoding, 4), np.random.default_rng(0)
    layers = [(random.normal(size=(ramps.width, 5)), random.normal(size=5)), (random.normal(size=(5, 1)), np.ones(1))]
    members = [xgb.train(params | {"nthread": 1}, matrix, 8), ridge(ramps, ROWS), Network(ramps, layers)]
    model = NativeModel(encoding, tuple(NativeMember("any", one, 0.3) for one in members))
    known = {one.name: Format(kind=kind_of(one.dtype), levels=encoding.levels.get(one.name)) for one in ROWS.features}
    write_portable(model, known | (formats or {}), {name: list(markers) for name in known}, folder / "portable")
    return model, folder / "portable"


@settings(max_examples=12)
@given(
    st.sampled_from(["dense", "sparse", "codes"]),
    st.sampled_from([{}, {"objective": "reg:tweedie"}, {"objective": "reg:quantileerror", "quantile_alpha": 0.9}]),
    st.integers(1, 99),
)
def test_script_and_files_predict_as_the_model_did(tmp_path_factory, layout, params, seed):
    model, folder = saved(tmp_path_factory.mktemp("run"), layout, **params)
    rows = houses(30, seed)
    expected = model.predict(rows)
    np.testing.assert_allclose(score.predict(rows.select(reversed(rows.columns)), folder), expected, rtol=1e-6)
    np.testing.assert_allclose(read_portable(folder).predict(rows), expected, rtol=1e-9)


def test_a_new_level_counts_as_missing_with_a_warning(tmp_path):
    model, folder = saved(tmp_path)
    with pytest.warns(UserWarning, match="'district' has new levels"):
        predictions = score.predict(NEW.with_columns(district=pl.lit("Mars")), folder)
    np.testing.assert_allclose(predictions, model.predict(NEW.with_columns(district=pl.lit(None, pl.String))), 1e-6)


def test_the_markers_of_training_mean_missing(tmp_path):
    model, folder = saved(tmp_path, markers=["-200"])
    marked = NEW.with_columns(area=pl.lit(-200.0), district=pl.lit("-200"))
    gaps = NEW.with_columns(area=pl.lit(None, pl.Float64), district=pl.lit(None, pl.String))
    np.testing.assert_allclose(score.predict(marked, folder), model.predict(gaps), rtol=1e-6)


@pytest.mark.parametrize(("name", "cell"), [("sold", "03/04/2021"), ("area", "1.250"), ("age", "5%")])
def test_text_that_could_be_misread_is_refused(tmp_path, name, cell):
    _, folder = saved(tmp_path, formats={"area": Format(kind="number", decimal=",")})
    with pytest.raises(ValueError, match=f"Cannot read column '{name}'"):
        score.predict(NEW.with_columns(pl.lit(cell).alias(name)), folder)


def environment_with(folder, packages):
    """A Python that has these packages, with what they require, and nothing else."""
    venv.create(folder)
    site = next(folder.glob("[Ll]ib/**/site-packages"))
    for package in packages:
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            (site / top).symlink_to(package.locate_file(top))
    return folder / Path(sys.executable).parent.name / "python"


def test_the_script_runs_without_this_package(tmp_path):
    owners = packages_distributions()
    modules = [name for name in owners if name in ("numpy", "scipy", "xgboost") or "polars" in name]
    names = {name for module in modules for name in owners[module]}
    python = environment_with(tmp_path / "bare", map(distribution, names))
    model, folder = saved(tmp_path)
    NEW.write_csv(tmp_path / "new.csv")

    def run(*arguments):
        return subprocess.run([python, "-E", *arguments], cwd=tmp_path, capture_output=True, timeout=120, check=False)

    assert b"No module named 'tcr_automl'" in run("-c", "import tcr_automl").stderr
    done = run(folder / "score.py", "new.csv")
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(pl.read_csv(done.stdout)["predict"], model.predict(NEW), rtol=1e-6)
