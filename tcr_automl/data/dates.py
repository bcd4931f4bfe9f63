"""Dates and times of day in their usual spellings. pandas guesses the format of a day, and Polars applies it."""

import re
import warnings
from typing import Literal

import polars as pl

from tcr_automl.data.cells import Misfit, nulled, per_distinct, refuse

Order = Literal["dmy", "mdy"]
ORDERS: dict[Order, str] = {"dmy": "the day first", "mdy": "the month first"}

LOOKS_LIKE_DATE = (
    r"^(\w+,? )?(\d{1,4}[-/. ]+(\d{1,2}|[A-Za-z]{3,9})[-/., ]+\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2},? \d{4}|\d{4}[-/.]\d{1,2}[-/.]\d|\d{8}T)"
)
CLOCK = r"\d{1,2}(?::\d\d(?::\d\d(?:\.\d+)?)?(?:\s?[AaPp][Mm])?|\.\d\d\.\d\d)"
LOOKS_LIKE_TIME = f"^{CLOCK}$"
# pandas guesses no format for a 12-hour clock or a zone's name, so a cell is taken apart first.
MOMENT = rf"^(?P<day>.+?)(?:(?:T|,? +)(?P<clock>{CLOCK}|\d{{6}}) ?(?P<zone>[A-Z]{{1,5}}|(?:UTC|GMT)?[+-][\d:]+)?)?$"
CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%H.%M.%S", "%I:%M:%S%.f%p", "%I:%M%p", "%H%M%S")
ISO_FORMATS = ("%Y-%m-%d", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f")
OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d\d?):?(\d\d)?")
# Hours east of UTC. The American names are those of RFC 2822. A name with several meanings, such as IST, is left out.
ZONES = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
    **{"HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
}
FULL_YEAR_FIRST = r"^\d{4}-"  # Polars would take the 25 of 25-12-01 for a year.
YEAR_LAST = r"^\d{1,2}[-/. ]+\d{1,2}[-/. ]+\d{2,4}$"
SHORT_YEAR = r"^((?:\w+,? )?\d{1,2}[-/. ](?:\d{1,2}|[A-Za-z]+)[-/. ])(\d\d)$"
MOST_GUESSES = 20  # No real column has more formats, and each guess costs a pass over the days.
# A two-digit year lies in the hundred years from 1950, as in Windows. A column that reaches back before 1970 holds
# birth dates or the like, and its hundred years start in 1930.
USUAL_FIRST_YEAR, EARLY_FIRST_YEAR, EARLY_BEFORE = 1950, 1930, 1970
DECADE = 10


def _day_format(day: str, order: Order) -> str | None:
    from pandas.tseries.api import guess_datetime_format

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas warns when the day comes first, which is settled below.
        guessed = guess_datetime_format(day)
    if not guessed or "%d" not in guessed or "%Y" not in guessed:
        return None
    if "%m" not in guessed:
        return str(guessed)
    fields = iter(["%d", "%m"] if order == "dmy" and not guessed.startswith("%Y") else ["%m", "%d"])
    return re.sub("%[dm]", lambda _: next(fields), guessed)


def _parse_days(days: pl.Series, order: Order) -> pl.Series:
    parsed = nulled(days.str.to_date(ISO_FORMATS[0], strict=False), ~days.str.contains(FULL_YEAR_FIRST))
    tried: list[str] = []
    while len(tried) < MOST_GUESSES and len(left := days.filter(parsed.is_null() & ~days.is_in(tried)).drop_nulls()):
        tried.append(left[0])
        if day_format := _day_format(left[0], order):
            parsed = parsed.fill_null(days.str.to_date(day_format, strict=False))
    return parsed


def first_year_for(years: pl.Series) -> int:
    """Where the hundred years start in which two-digit years lie, for a column that has these years."""
    return EARLY_FIRST_YEAR if (years < EARLY_BEFORE).any() else USUAL_FIRST_YEAR


def _full_years(short: pl.Series, first_year: int) -> pl.Series:
    return (short + 100 - first_year % 100) % 100 + first_year


def _with_centuries(days: pl.Series, first_year: int | None) -> pl.Series:
    short = days.str.extract(SHORT_YEAR, 2).cast(pl.Int32, strict=False)
    if not short.count():
        return days
    first_year = first_year or first_year_for(_full_years(short, USUAL_FIRST_YEAR))
    return (days.str.extract(SHORT_YEAR, 1) + _full_years(short, first_year).cast(pl.String)).fill_null(days)


def _check_century(text: pl.Series, days: pl.Series) -> None:
    """Years that run from the twenties to the fifties could be birth dates, or the dates on which loans end."""
    decades = days.str.extract(SHORT_YEAR, 2).cast(pl.Int32, strict=False) // DECADE * DECADE
    if {20, 30, 40, 50} <= set(decades.unique()):
        refuse(text, decades == 40, "could be in the 1940s or the 2040s", "Write the years with four digits.")


def _order(text: pl.Series, days: pl.Series) -> Order | None:
    """The order under which more cells are dates. It is None if no cell depends on it."""
    distinct = days.filter(days.str.contains(YEAR_LAST)).unique(maintain_order=True)
    if not len(distinct):
        return None
    day_first, month_first = (_parse_days(distinct, order) for order in ORDERS)
    if day_first.count() != month_first.count():
        return "dmy" if day_first.count() > month_first.count() else "mdy"
    if (differ := day_first != month_first).any():
        cell = text.filter(days == distinct.filter(differ)[0])[0]
        raise Misfit(cell, "could have the day or the month first", "Set the date_order option to dmy or mdy.")
    return None if day_first.equals(month_first) else "dmy"


def parse_times(text: pl.Series) -> pl.Series:
    """Null where the text is no time of day."""

    def parse(cells: pl.Series) -> pl.Series:
        tidy = cells.str.to_uppercase().str.replace(r"\s", "").alias("clock").to_frame()
        tries = (pl.col("clock").str.to_time(clock, strict=False) for clock in CLOCKS)
        return tidy.select(pl.coalesce(tries)).to_series()

    return per_distinct(text, parse)


def _minutes_east(zone: str) -> int | None:
    if offset := OFFSET.fullmatch(zone):
        sign, hours, minutes = offset.groups()
        return (60 * int(hours) + int(minutes or 0)) * (-1 if sign == "-" else 1)
    return 60 * ZONES[zone] if zone in ZONES else None


def _parse_iso(text: pl.Series) -> pl.Series | None:
    """The quick way, for a column that is in one ISO format throughout."""
    first = text.drop_nulls().head(1)
    iso = next((iso for iso in ISO_FORMATS if first.str.to_datetime(iso, strict=False).count()), None)
    if iso is None:
        return None

    def parse(cells: pl.Series) -> pl.Series:
        moments = cells.str.to_datetime(iso, strict=False, time_unit="ms")
        return nulled(moments, ~cells.str.contains(FULL_YEAR_FIRST))

    moments = per_distinct(text, parse)
    return moments if moments.null_count() == text.null_count() else None


def _parts(text: pl.Series) -> pl.DataFrame:
    return per_distinct(text, lambda cells: cells.str.extract_groups(MOMENT)).struct.unnest()


def has_short_years(text: pl.Series) -> bool:
    return bool(_parts(text)["day"].str.contains(SHORT_YEAR).any())


def starts_with_day(text: pl.Series) -> pl.Series:
    """Whether each cell starts with a day of the calendar, under one order or the other."""
    looks_right = text.str.contains(LOOKS_LIKE_DATE)
    if not looks_right.any() or _parse_iso(text) is not None:
        return looks_right
    days = _with_centuries(_parts(text.set(~looks_right, None))["day"], USUAL_FIRST_YEAR)
    return _parse_days(days, "dmy").is_not_null() | _parse_days(days, "mdy").is_not_null()


def read_dates(text: pl.Series, order: Order | None, first_year: int | None) -> tuple[pl.Series, Order | None]:
    """The moments, in UTC if they have a zone, and the order of day and month. What is not given is inferred."""
    if (moments := _parse_iso(text)) is not None:
        return moments, order
    written_days, clocks, zones = _parts(text)
    if first_year is None:
        _check_century(text, written_days)
    days = per_distinct(written_days, lambda cells: _with_centuries(cells, first_year))
    order = order or _order(text, days)
    dates, times = per_distinct(days, lambda cells: _parse_days(cells, order or "dmy")), parse_times(clocks)
    strays = dates.is_null() & text.is_not_null()
    if order:
        remedy = "Correct it, list it under the missing option, or set the date_order option."
        refuse(text, strays & days.str.contains(YEAR_LAST), f"is not a date with {ORDERS[order]}", remedy)
    refuse(text, strays | (times.is_null() & clocks.is_not_null()), "is not a date")
    offsets = {zone: _minutes_east(zone) for zone in zones.drop_nulls().unique()} | {"": 0}
    minutes = zones.fill_null("").replace_strict(offsets, return_dtype=pl.Int64)
    refuse(text, minutes.is_null(), "has a time zone that is unknown or ambiguous", "Write it as an offset: +05:30.")
    since_midnight = times.cast(pl.Duration("ms")).cast(pl.Int64).fill_null(0)
    milliseconds = dates.dt.epoch("ms") + since_midnight - 60_000 * minutes
    return milliseconds.cast(pl.Datetime("ms")).alias(text.name), order
