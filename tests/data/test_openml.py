"""OpenML sets, from a stand-in for its server that needs no socket."""

import hashlib
import io
import json
import urllib.request
from datetime import datetime
from email.message import Message
from urllib.response import addinfourl

import pytest

from tcr_automl import TcrError
from tcr_automl.data.dataset import labelled
from tcr_automl.data.settings import Reading
from tcr_automl.data.sources import from_openml


class OpenML(urllib.request.BaseHandler):
    """Answers every request, so that none leaves this process."""

    def __init__(self, attributes, rows, default_target):
        header = "".join(f"@attribute {name} {kind}\n" for name, kind in attributes.items())
        self.arff = f"@relation set\n{header}@data\n{rows}".encode()
        description = {
            **{"id": "1", "name": "set", "version": "1", "status": "active", "description": "", "file_id": "1"},
            "format": "Sparse_ARFF" if rows.startswith("{") else "ARFF",
            "url": "http://localhost/download/1",
            "md5_checksum": hashlib.md5(self.arff).hexdigest(),
        } | ({"default_target_attribute": default_target} if default_target else {})
        features = [
            {
                **{"index": str(at), "name": name, "is_ignore": "false", "is_row_identifier": "false"},
                "data_type": "nominal" if kind.startswith("{") else kind.split()[0],
                "is_target": str(name in (default_target or "").split(",")).lower(),
                "number_of_missing_values": "0",
            }
            for at, (name, kind) in enumerate(attributes.items())
        ]
        self.answers = {
            "data/features/1": {"data_features": {"feature": features}},
            "data/qualities/1": {"data_qualities": {"quality": []}},
            "data/1": {"data_set_description": description},
        }

    def default_open(self, request):
        found = [answer for path, answer in self.answers.items() if request.full_url.endswith(path)]
        content = json.dumps(found[0]).encode() if found else self.arff
        response = addinfourl(io.BytesIO(content), Message(), request.full_url, 200)
        response.msg = "OK"
        return response


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))

    def loading(attributes, rows, default_target="price", target=None):
        server = OpenML(attributes | {"price": "numeric"}, rows, default_target)
        urllib.request.install_opener(urllib.request.build_opener(server))
        return labelled(from_openml(1, target), Reading(), target)

    yield loading
    urllib.request.install_opener(None)


def test_nominal_columns_are_levels_and_numbers_are_exact(load):
    found = load({"cut": "{fair,good}", "floor": "{1,2}", "x": "numeric"}, "good,1,0.1234567890123456789,3\n?,2,?,4\n")
    assert found.table.rows() == [("good", "1", 0.1234567890123456789, 3), (None, "2", None, 4)]


def test_text_loads(load):
    assert load({"town": "string"}, "'Paris, Texas',3\nRome,4\n").table.rows() == [("Paris, Texas", 3), ("Rome", 4)]


@pytest.mark.filterwarnings("ignore:Invalid cache")
def test_dates_load(load):
    found = load({"day": 'date "yyyy-MM-dd HH:mm"'}, "'2024-01-31 10:00',3\n?,4\n")
    assert found.table.rows() == [(datetime(2024, 1, 31, 10), 3), (None, 4)]


def test_sparse_rows_load_with_zeros(load):
    found = load({"x": "numeric", "cut": "{fair,good}"}, "{0 1.5, 2 3}\n{1 good, 2 4}\n")
    assert found.table.rows() == [(1.5, "fair", 3), (0, "good", 4)]


@pytest.mark.parametrize(("default", "cause"), [(None, "no default target"), ("y,price", r"targets \['y', 'price'\]")])
def test_a_set_without_one_target_asks_for_it(load, default, cause):
    with pytest.raises(TcrError, match=cause):
        load({"x": "numeric", "y": "numeric"}, "1,2,3\n", default)


def test_one_of_two_targets_is_not_predicted_from_the_other(load):
    assert load({"x": "numeric", "y": "numeric"}, "1,2,3\n", "y,price", target="price").predictors == ["x"]
