from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, houses

from tcr_automl import TcrError
from tcr_automl.batch import config
from tcr_automl.batch.prepare import prepare

ONE = "datasets:\n  - path: a.csv\n    target: y\n"


def validated(*datasets, **top):
    return config.validate(
        {"datasets": [{"path": "houses.csv", "target": "price"} | one for one in datasets]} | top
    ).datasets


def test_the_shipped_configs_load():
    assert all(config.load(file).datasets for file in (ROOT / "configs").glob("*.yaml"))
    assert (ROOT / "configs/demo.yaml").read_text() == (ROOT / "tcr_automl/demo.yaml").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            ONE + "retrofit:\n  time_budgte: 3\n",
            r"line 5, retrofit.time_budgte: unknown key. Did you mean 'time_budget'",
        ),
        (ONE + "    ignroe: [a]\n", r"line 4, datasets\[0\].ignroe: .*'ignore'"),
        (ONE + "automl: {max_runtime_sec: 3}\n", r"line 4, automl.max_runtime_sec: .*'max_runtime_secs'"),
        (ONE + "split: 3\n", "Did you mean 'splits'"),
        (ONE + "retrofit: {methods: [axl]}\n", "'axil'"),
        (ONE + "    target: z\n", "line 4: the key 'target' stands twice"),
        (ONE + "    name: ../outside\n", "cannot name a folder"),
        (ONE + "h2o: {url: 'http://me:secret@localhost:1'}\n", "H2O_PASSWORD"),
        (ONE + "loop: &a [*a]\n", "aliases"),
        ("datasets: [", "line 1"),
        ("", "mapping"),
    ],
)
def test_mistakes_are_placed_and_named(tmp_path, text, message):
    (tmp_path / "batch.yaml").write_text(text)
    with pytest.raises(TcrError, match=message) as caught:
        config.load(tmp_path / "batch.yaml")
    assert "secret" not in str(caught.value)


def test_a_dataset_overrides_single_keys_and_clashing_files_get_their_own_folders():
    first, second = validated(
        {"path": "a/train.csv", "retrofit": {"seed": 2}},
        {"path": "b/train.csv"},
        retrofit={"seed": 1, "time_budget": 5},
        splits=10,
    )
    assert (first.retrofit.seed, first.retrofit.time_budget, second.retrofit.seed, first.splits.count) == (2, 5, 1, 10)
    assert (first.name, second.name) == ("a_train", "b_train")


@given(st.text("./\\:a \0", max_size=6), st.sampled_from(["name", "path"]))
def test_no_name_leaves_the_output_folder(text, key):
    name = "refused"
    with suppress(TcrError):
        name = validated({key: text})[0].name
    assert (ROOT / name).resolve().parent == ROOT.resolve() and not name.startswith(".")


def test_numbers_that_yaml_reads_as_text_reach_automl_as_numbers():
    settings = validated({}, automl={"stopping_tolerance": "1e-3", "max_models": "5", "sort_metric": "mae"})[0].automl
    assert settings == {"stopping_tolerance": 0.001, "max_models": 5, "sort_metric": "mae"}


def test_splits(tmp_path):
    houses(500).with_columns(shop=np.arange(500) // 10).write_csv(tmp_path / "houses.csv")
    houses(80, 1)[:, ::-1].with_columns(shop=1).write_parquet(tmp_path / "new.parquet")

    def prepared(**dataset):
        return prepare(validated(dataset)[0], tmp_path)

    folds = prepared(splits={"folds": 4, "repeats": 2})
    tests = [folds.split(number).test for number in range(8)]
    assert sorted(np.concatenate(tests[:4])) == list(range(500)) and set(tests[0]) != set(tests[4])
    grouped = prepared(retrofit={"group_column": "SHOP"})
    assert "shop" not in grouped.predictors and not set(grouped.split(0).train // 10) & set(grouped.split(0).test // 10)
    timed = prepared(retrofit={"time_column": "sold"}, ignore=["sold"])
    assert "sold" not in timed.predictors
    assert timed.table["sold"][timed.split(0).train].max() < timed.table["sold"][timed.split(0).test].min()
    assert list(prepared(test="new.parquet").split(0).test) == list(range(500, 580))
    assert (
        len(
            {folds.fingerprint, grouped.fingerprint, prepared().fingerprint, prepared(h2o={"memory": "1g"}).fingerprint}
        )
        == 3
    )


@pytest.mark.parametrize("marker", ["0000-00-00", "null", "1900-01-01", "no", "010", "-200"])
def test_a_missing_marker_is_the_text_that_was_written(tmp_path, marker):
    (tmp_path / "batch.yaml").write_text(f"{ONE}    missing: [{marker}]\n    features: null\n")
    dataset = config.load(tmp_path / "batch.yaml").datasets[0]
    assert dataset.missing == [marker] and dataset.features is None


def test_very_deep_yaml_is_refused(tmp_path):
    (tmp_path / "batch.yaml").write_text("datasets: " + "{a: " * 2000 + "}" * 2000)
    with pytest.raises(TcrError, match="20 levels deep"):
        config.load(tmp_path / "batch.yaml")


def test_a_huge_grid_is_refused_before_it_is_built():
    axis = np.linspace(0, 1, 3000).tolist()
    with pytest.raises(TcrError, match="limit of 10,000 settings"):
        validated({}, retrofit={"methods": {"tcr": {"factor": axis, "fraction": axis}}})
