"""Dates and times of day in their usual spellings."""

import polars as pl

from tcr_automl.errors import TcrError

LOOKS_LIKE_DATE = (
    r"^(\w+,? )?(\d{1,4}[-/. ]+(\d{1,2}|[A-Za-z]{3,9})[-/., ]+\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2},? \d{4}|\d{4}[-/.]\d{1,2}[-/.]\d|\d{8}T)"
)
LOOKS_LIKE_TIME = r"^\d{1,2}(:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?|\.\d\d\.\d\d)$"
CLOCKS = ("%H:%M:%S%.f", "%H:%M", "%H.%M.%S", "%I:%M:%S %p", "%I:%M %p")
YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d")
WORDS = ("%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y", "%A, %B %d, %Y", "%A, %d %B %Y")
ORDERS = {"dmy": ("%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y"), "mdy": ("%m/%d/%Y", "%m-%d-%Y")}
SHORT_YEAR = r"^(\d{1,2}[-/. ](?:\d{1,2}|[A-Za-z]+)[-/. ])(%s\d)( |$)"


def _parse(text: pl.Series, days: tuple[str, ...]) -> pl.Series:
    suffixes = ["", *(f" {clock}" for clock in CLOCKS), " %H:%M:%S%.f%#z", " %H:%M%#z", " %H%M%S"]
    tries = [
        pl.col("text").str.to_datetime(day + suffix, strict=False, time_unit="ms").dt.replace_time_zone(None)
        for day in days
        for suffix in suffixes
    ]
    return pl.DataFrame({"text": text}).select(pl.coalesce(tries)).to_series()


def parse_dates(text: pl.Series, order: str | None) -> pl.Series:
    """Null where the text is no date. Times with a zone become UTC; two-digit years lie from 1970 to 2069."""
    distinct = text.drop_nulls().unique(maintain_order=True)
    tidy = distinct.str.replace(r"(\d)T(\d)", "${1} ${2}").str.replace(r" ?(Z|UTC|GMT)$", "+00:00")
    tidy = tidy.str.replace(SHORT_YEAR % "[0-6]", "${1}20${2}${3}").str.replace(SHORT_YEAR % "[7-9]", "${1}19${2}${3}")
    parsed = _parse(tidy, YEAR_FIRST[:1])
    if parsed.null_count():
        certain = _parse(tidy, (*YEAR_FIRST, *WORDS))
        ways = [_parse(tidy, days).fill_null(certain) for name, days in ORDERS.items() if order in (None, name)]
        parsed = min(ways, key=pl.Series.null_count)
        if len(ways) == 2 and ways[0].null_count() == ways[1].null_count() and not ways[0].equals(ways[1]):
            example = distinct.filter(ways[0].ne_missing(ways[1]))[0]
            raise TcrError(
                f"column {text.name!r} has dates such as {example!r}, which could have the day or the month first. "
                "Set the date_order option to dmy or mdy"
            )
    return text.replace_strict(distinct, parsed, default=None, return_dtype=pl.Datetime("ms"))


def parse_times(text: pl.Series) -> pl.Series:
    tries = [pl.col("text").str.to_time(clock, strict=False) for clock in CLOCKS]
    return pl.DataFrame({"text": text}).select(pl.coalesce(tries)).to_series().alias(text.name)
