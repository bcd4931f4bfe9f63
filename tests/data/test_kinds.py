import pytest

from tcr_automl import TcrError


def test_one_leading_zero_makes_no_category(values):
    assert values(["05", *range(900, 0, -1)])[:2] == [5, 900]


@pytest.mark.parametrize("word", ["<0.5", "unknown"])
@pytest.mark.parametrize("every", [4, 2])
def test_words_among_measurements_are_named(values, word, every):
    with pytest.raises(TcrError, match=f"line 2 has '{word}'"):
        values([f"{at / 7:.2f}" if at % every else word for at in range(800)])


@pytest.mark.parametrize(
    "levels",
    [
        ["1", "2", "3", "4", "5", "6+"],
        ["4WD", "2WD"],
        ["1st", "2nd", "3rd"],
        [f"{row}{seat}" for row in range(1, 20) for seat in "ABCD"],
        ["01234", *map(str, range(10_000, 10_050))],
        [f"555-{at + 20}-1234" for at in range(40)],
        [*map(str, range(100, 140)), *(f"PC {at}" for at in range(20))],
    ],
)
def test_codes_stay_levels(values, levels):
    assert values(levels * 3) == levels * 3
