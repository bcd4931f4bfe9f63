import pytest

from tcr_automl import TcrError


@pytest.mark.parametrize("classes", [("yes", "no"), ("True", "False"), ("cheap", "dear")])
def test_a_target_of_classes_is_refused(read, classes):
    with pytest.raises(TcrError, match="regression only"):
        read("x,price\n1,{}\n2,{}\n".format(*classes))


def test_a_target_of_zeros_and_ones_gets_a_note(read):
    assert "regression only" in read("x,price\n1,0\n2,1\n").notes[0]
    assert not read("x,price\n1,0\n2,1\n3,2\n").notes


def test_rows_without_a_target_do_not_shift_the_line_in_a_message(read):
    with pytest.raises(TcrError, match="line 15 has 'oops'"):
        read("Title\n\nx,price\n1,\n\n" + "1.5,2\n" * 9 + "oops,3\n")


@pytest.mark.parametrize("name", ["^a$", "*"])
def test_a_name_that_polars_takes_for_a_pattern_is_refused_unless_ignored(read, name):
    content = f"{name},x,price\n1,2,3\n4,5,\n6,7,8\n"
    with pytest.raises(TcrError, match="Rename the column, or ignore it"):
        read(content)
    assert read(content, ignore=[name]).table.rows() == [(2, 3), (7, 8)]
