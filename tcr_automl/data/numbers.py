"""Numbers as people write them: with either decimal mark, grouped digits, a currency, a percent sign or a unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from tcr_automl.data.cells import per_distinct, refuse, sample_of

CURRENCY_CODES = "USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|RUB|TRY|ZAR|KRW|SGD|HKD|AED"
CURRENCY = rf"[A-Z]{{0,2}}\p{{Sc}}|{CURRENCY_CODES}|Rs\.?"
SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹", "Rs": "₹"}
UNIT = r"[\p{L}°]{1,12}(?:\.? ?\p{L}{1,6})?\.?[23]?(?:/\d*\p{L}{1,6}[23]?)?"  # Such as km, °C, sq. ft or l/100km.
QUANTITY = (
    rf"^(?P<sign>[+-])? ?(?P<before>{CURRENCY})? ?"
    r"(?P<digits>[+-]?[0-9.,][0-9.,'\u2019 ]*?(?:[eE][+-]?[0-9]+)?)"
    rf" ?(?P<after>%|{CURRENCY}|{UNIT})?$"
)
ONLY_DIGITS = r"^[+-]?[0-9.,]+([eE][+-]?[0-9]+)?$"
# These multiply a number, so beside 10k a plain 500 is not 500k.
MAGNITUDE = re.compile(r"(^| )(k|K|M|B|mn|bn|mio|thousand|million|billion|lakh|crore|cr)$")
EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # Such as 1,234 or 1.234.
PLAIN_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,17})")
PLAIN_DECIMAL = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?")
SHORTEST_CODE = 4  # Digits of one length from this one up may be postcodes or the like, with leading zeros.


def _spelling(decimal: str) -> str:
    group = r"[, '\u2019]" if decimal == "." else r"[. '\u2019]"
    whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}})"
    return rf"^[+-]?({whole}([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?$"


def _unit_name(unit: str) -> str:
    """One name for 'Years' and 'year'. A short symbol keeps its case, as mW is not MW."""
    if (unit := unit.rstrip(".")) in SAME_CURRENCY:
        return SAME_CURRENCY[unit]
    if len(unit) < len("kms") or not unit.isalpha() or unit in CURRENCY_CODES.split("|"):
        return unit
    return unit.lower().removesuffix("s")


def _split(text: pl.Series) -> pl.Series:
    text = text.str.replace(r"\d[²³¹]", "?").str.normalize("NFKC").str.replace_all(r"\s+", " ")
    text = text.str.replace(r"^[\u2212\u2013]|\u2212", "-")
    # Accountants put a negative amount in brackets, or its sign after it.
    text = text.str.replace(rf"^({CURRENCY})? ?\((.*)\)$", "-${1}${2}").str.replace(r"^([\d.,]+)-$", "-${1}")
    parts = text.str.extract_groups(QUANTITY).struct.unnest()
    unit = (parts["before"].fill_null("") + " " + parts["after"].fill_null("")).str.strip_chars()
    unit = unit.replace({name: _unit_name(name) for name in unit.unique()})
    return pl.DataFrame({"digits": parts["sign"].fill_null("") + parts["digits"], "unit": unit}).to_struct()


def quantities(text: pl.Series) -> pl.DataFrame:
    """Each cell's `digits` with their sign and marks, and its `unit`, which is empty for a bare number."""
    if text.str.contains(ONLY_DIGITS).all():  # The full pattern is slow to compile, which tells in a wide table.
        return pl.DataFrame({"digits": text}).with_columns(unit=pl.lit(""))
    return per_distinct(text, _split).struct.unnest()


def is_number(digits: pl.Series) -> pl.Series:
    """Whether digits make a number under one decimal mark or the other."""
    return (digits.str.contains(_spelling(".")) | digits.str.contains(_spelling(","))).fill_null(False)


def is_currency(units: pl.Series) -> pl.Series:
    return units.str.contains(f"^({CURRENCY})$")


def is_lettered(units: pl.Series) -> pl.Series:
    """A unit in letters could as well be part of a code, such as 4WD. A currency or a percent sign could not."""
    return ~(units.is_in(["", "%"]) | is_currency(units))


def _values(digits: pl.Series, decimal: str) -> pl.Series:
    plain = digits.str.replace_all(rf"[^\deE+\-{decimal}]", "").str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False)
    return values.set(~digits.str.contains(_spelling(decimal)).fill_null(False), None)


def parse_numbers(text: pl.Series, decimal: str) -> pl.DataFrame:
    """Each cell's `value`, which is null where it is no number, and its `unit`. 5% is 0.05, as in a spreadsheet."""
    if decimal == ".":
        plain = text.cast(pl.Float64, strict=False)
    else:
        plain = text.str.replace(".", "?", literal=True).str.replace(",", ".").cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count():
        return pl.DataFrame({"value": plain}).with_columns(unit=pl.lit(""))
    parts = quantities(text.set(plain.is_not_null(), None))
    parsed = pl.DataFrame({"value": plain.fill_null(_values(parts["digits"], decimal)), "unit": parts["unit"]})
    divisor = pl.when(pl.col("unit") == "%").then(100).otherwise(1)
    return parsed.with_columns(pl.col("value") / divisor, pl.col("unit").fill_null(""))


def _usual_unit(units: pl.Series, known: str | None) -> str:
    written = units.filter(units != "")
    if known or not len(written):
        return known or ""
    usual = written.mode().sort().head(1)
    if known == "":  # A spreadsheet adds a currency sign to the same numbers. Any other unit may change their scale.
        return str(usual.item()) if is_currency(usual).item() else ""
    return "" if is_lettered(usual).item() and 2 * len(written) <= len(units) else str(usual.item())


def read_numbers(text: pl.Series, decimal: str, unit: str | None) -> tuple[pl.Series, str]:
    """The values and their one unit. `unit` is the one that training had, if that is known."""
    values, units = parse_numbers(text, decimal)
    if (strays := values.is_null() & text.is_not_null()).any():
        cell = text.filter(strays).head(1)
        if is_number(quantities(cell)["digits"]).item():
            remedy = "Correct it, or set the decimal option."
            refuse(text, strays, f"is no number with the column's decimal mark {decimal!r}", remedy)
        refuse(text, strays, "is not a number")
    unit = _usual_unit(units.filter(values.is_not_null()), unit)
    is_bare = (units == "") & values.is_not_null()
    problem = f"is not in the column's unit {unit!r}" if unit else "has a unit, though the column has none"
    remedy = "Write the whole column in one unit or currency."
    refuse(text, (units != "") & (units != unit), problem, remedy)
    if unit == "%":
        refuse(text, is_bare & (values.abs() > 1), "has no percent sign, though the column has", remedy)
    elif MAGNITUDE.search(unit):
        refuse(text, is_bare, problem, remedy)
    return values.alias(text.name), unit


@dataclass(frozen=True)
class DecimalEvidence:
    """What a column's cells say about its decimal mark."""

    proven: tuple[str, ...] = ()  # Marks under which alone some cell is a number, the commoner first.
    open_cell: str | None = None  # A cell that is a decimal under one mark and a thousand under the other.


def decimal_evidence(text: pl.Series, *, quick: bool = True) -> DecimalEvidence:
    """With `quick`, a sample that proves a mark is enough."""

    def of(cells: pl.Series) -> DecimalEvidence:
        digits = quantities(cells)["digits"]
        point, comma = (digits.str.contains(_spelling(mark)) for mark in ".,")
        counts = {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}
        proven = sorted((mark for mark in counts if counts[mark]), key=lambda mark: -counts[mark])
        return DecimalEvidence(tuple(proven), next(iter(cells.filter(digits.str.contains(EITHER_WAY))), None))

    marked = text.filter(text.str.contains("[.,]"))
    if not len(marked):
        return DecimalEvidence()
    if quick and (evidence := of(sample_of(marked))).proven:
        return evidence
    return of(marked)


def plain_dtype(sample: Sequence[str], decimal: str | None) -> Any:
    """The type under which Polars gives what these rules would: a number type for plain cells, and else text."""
    cells = [cell for cell in sample if cell]
    if not cells:
        return pl.String
    if all(map(PLAIN_INTEGER.fullmatch, cells)):
        lengths = set(map(len, cells))
        return pl.String if len(lengths) == 1 and min(lengths) >= SHORTEST_CODE else pl.Int64
    if decimal == "," or not all(map(PLAIN_DECIMAL.fullmatch, cells)):
        return pl.String
    proves_point = any("." in cell and not re.match(EITHER_WAY, cell) for cell in cells)
    return pl.Float64 if proves_point else pl.String
