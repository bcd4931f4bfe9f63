import pytest

from tcr_automl.data.dataset import conform, labelled
from tcr_automl.data.settings import Reading
from tcr_automl.data.sources import read_files


def column_file(cells):
    return "x,price\n" + "".join(f'"{cell}",{at % 7 + 2}\n' for at, cell in enumerate(cells))


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """A folder that all examples of a property-based test can share."""
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture
def read(tmp_path):
    """Reads a file's content for training."""

    def reading(content, name="data.csv", target="price", ignore=(), **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        how = Reading(**options)
        return labelled(read_files(tmp_path / name, how, [target], parse_numbers=True), how, target, ignore=ignore)

    return reading


@pytest.fixture
def trained(read):
    """Reads cells as the column x of a training file."""
    return lambda cells, **options: read(column_file(cells), **options)


@pytest.fixture
def values(trained):
    return lambda cells, **options: trained(cells, **options).table["x"].to_list()


@pytest.fixture
def later(trained, tmp_path):
    """Reads new cells by the format that the training cells gave."""

    def reading(training_cells, new_cells, **options):
        formats = {"x": trained(training_cells).formats["x"]}
        (tmp_path / "new.csv").write_text(column_file(new_cells), encoding="utf-8")
        how = Reading(**options)
        return conform(read_files(tmp_path / "new.csv", how, ["x"]), how, formats)[0]["x"].to_list()

    return reading
