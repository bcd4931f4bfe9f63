from datetime import datetime

import pytest

from tcr_automl import TcrError
from tcr_automl.batch import config
from tcr_automl.batch.prepare import prepare

TRAINING = "size,day,grade,price\n" + "".join(
    f'"{at % 9},25",{at % 28 + 1}/03/2024,{("Good", "Average")[at % 2]},{at}\n' for at in range(80)
)


def prepared(folder, test=None):
    (folder / "train.csv").write_text(TRAINING)
    dataset = {"path": "train.csv", "target": "price"}
    if test:
        (folder / "test.csv").write_text("size,day,grade,price\n" + test)
        dataset["test"] = "test.csv"
    return prepare(config.validate({"datasets": [dataset]}).datasets[0], folder)


def test_a_test_file_is_read_by_the_training_formats(tmp_path):
    found = prepared(tmp_path, '"1,250",01/02/2024,GOOD,5\n\nNA,,,\n"2,500",03/04/2024,Average,6\n')
    assert found.table[80:].rows() == [
        (1.25, datetime(2024, 2, 1), "Good", 5),
        (2.5, datetime(2024, 4, 3), "Average", 6),
    ]
    assert found.lines[79:].tolist() == [81, 2, 5]


def test_a_test_cell_that_does_not_fit_is_named(tmp_path):
    with pytest.raises(TcrError, match=r"test\.csv: In column 'day', line 3 has '12/25/2024'"):
        prepared(tmp_path, "1,01/02/2024,Good,5\n2,12/25/2024,Good,6\n")


def test_a_clean_file_has_the_digest_that_folders_of_format_1_recorded(tmp_path):
    assert prepared(tmp_path).sha256 == "c7d77cd2b4cfcb3822fdd65aa984e100e37625232ba24a89236f1f82aeefd05e"
