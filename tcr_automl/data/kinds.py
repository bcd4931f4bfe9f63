"""Tells from a column of text whether it holds numbers, dates, times or levels."""

import polars as pl

from tcr_automl.data import dates, numbers
from tcr_automl.data.cells import sample_of, without_blanks
from tcr_automl.data.settings import Kind

MOSTLY = 0.8
FEW_LEVELS = 12  # Up to here, numbers among words are levels, as in 1, 2, 3 and "4+".
MANY_LEVELS = 30  # Beyond this, they are measurements, however many cells say "unknown".
FEW_WORDS = 5  # Measurements have this many words for a gap, or units, at most. Codes have more.
PADDED_SHARE = 0.05  # Fewer leading zeros than this are slips of the hand.
PADDED = "^0[0-9]+$"
DETECTION_LIMIT = r"^([<>≤≥~]=?) ?[\d.,]+.*"
# Seat 12A and the 3rd floor have no unit.
NO_UNIT = r"\d(\p{L}|st|nd|rd|th)$"


def _prevails(sample: pl.Series, fits: pl.Series) -> bool:
    """Whether the cells that fit set the column's kind. The others are then mistakes, which get a message."""
    if fits.sum() > MOSTLY * len(sample):
        return True
    words = sample.filter(~fits).str.replace(DETECTION_LIMIT, "${1}")
    return sample.filter(fits).n_unique() > MANY_LEVELS and words.n_unique() <= FEW_WORDS


def _are_measurements(cells: pl.Series, units: pl.Series) -> bool:
    """Whether numbers with letters after them have a unit, or a few units, and are not codes."""
    if units.n_unique() == 1:
        is_spaced = cells.str.contains(r"\d\s").all()
        return is_spaced or cells.n_unique() > FEW_LEVELS or bool(cells.is_unique().all())
    is_code = cells.str.contains(NO_UNIT).all() and not cells.str.contains(r"[.,]").any()
    return units.n_unique() <= FEW_WORDS and cells.n_unique() > MANY_LEVELS and not is_code


def _is_quantity(sample: pl.Series) -> pl.Series:
    digits, units = numbers.quantities(sample)
    fits = numbers.is_number(digits) | sample.cast(pl.Float64, strict=False).is_not_null()
    lettered = fits & numbers.is_lettered(units)
    is_usual = 2 * lettered.sum() > fits.sum()
    return fits if is_usual and _are_measurements(sample.filter(lettered), units.filter(lettered)) else fits & ~lettered


def padded_code(text: pl.Series) -> str | None:
    """A cell such as 007, if leading zeros show that the column holds codes."""
    padded = text.filter(text.str.contains(PADDED))
    if not len(padded) or text.str.contains("[.,]").any():
        return None
    lengths = without_blanks(text).drop_nulls().str.len_chars()
    has_one_length = lengths.n_unique() == 1 and lengths[0] >= numbers.SHORTEST_CODE
    return padded[0] if has_one_length or len(padded) > PADDED_SHARE * len(lengths) else None


def guess_kind(text: pl.Series) -> Kind:
    sample = without_blanks(sample_of(text)).drop_nulls()
    if len(sample) <= MANY_LEVELS:
        sample = sample_of(without_blanks(text))
    if not len(sample):
        return "number"
    is_plain = not sample.cast(pl.Float64, strict=False).null_count()
    if not is_plain and _prevails(sample, sample.str.contains(dates.LOOKS_LIKE_TIME)):
        return "time"
    if is_plain or _prevails(sample, _is_quantity(sample)):
        return "category" if padded_code(text) else "number"
    looks_like_dates = _prevails(sample, sample.str.contains(dates.LOOKS_LIKE_DATE))
    return "date" if looks_like_dates and _has_real_days(sample) else "category"


def _has_real_days(sample: pl.Series) -> bool:
    """Telephone and part numbers look like dates, but few of them are in the calendar."""
    looking_right = sample.filter(sample.str.contains(dates.LOOKS_LIKE_DATE))
    return 2 * dates.starts_with_day(looking_right).sum() >= len(looking_right)


def are_levels(text: pl.Series) -> bool:
    """Whether a column that is not all numbers is a short scale with words on it, such as 1, 2, 3 and "4+"."""
    if text.n_unique() > FEW_LEVELS + MANY_LEVELS:
        return False
    known = without_blanks(text).drop_nulls()
    digits, units = numbers.quantities(known)
    is_plain = numbers.is_number(digits) & ~numbers.is_lettered(units)
    return known.filter(is_plain).n_unique() < FEW_LEVELS and bool(known.filter(~is_plain).is_duplicated().any())
