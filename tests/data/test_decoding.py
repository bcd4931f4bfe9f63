import pytest

from tcr_automl import TcrError
from tcr_automl.data.decoding import read_utf8

TOWNS = "город,price\nМосква,1\nКазань,2\n"  # noqa: RUF001


def decoded(folder, content, *arguments):
    (folder / "towns.csv").write_bytes(content)
    content, notes = read_utf8(folder / "towns.csv", *arguments)
    return content.decode(), notes


def test_an_assumed_encoding_is_named_with_its_option(tmp_path):
    (note,) = decoded(tmp_path, TOWNS.encode("cp1251"), None)[1]
    assert "Windows-1252 is assumed" in note and "encoding option" in note


def test_the_option_gives_the_letters(tmp_path):
    assert decoded(tmp_path, TOWNS.encode("cp1251"), "windows-1251") == (TOWNS, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1251"])
def test_unicode_comes_before_the_encoding_that_training_had(tmp_path, encoding):
    assert decoded(tmp_path, TOWNS.encode(encoding), None, "cp1251")[0] == TOWNS


def test_valid_utf8_is_never_taken_for_another_encoding(tmp_path):
    text = 'x,price\n"\u22125.5",0\n"2",1\n'
    assert decoded(tmp_path, text.encode(), None) == (text, [])


def test_a_nul_is_placed(tmp_path):
    with pytest.raises(TcrError, match="line 3 has a NUL"):
        decoded(tmp_path, b"name,price\nnorth,1\nsouth\0,2\n", None)
