"""Numbers as people write them: with either decimal mark, grouped digits, a currency or a percent sign."""

import polars as pl

from tcr_automl.errors import TcrError

ORNAMENTS = r"^[$€£¥]\s*|\s*[$€£¥%]$"
EITHER_WAY = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 or 1.234


def _pattern(decimal: str) -> str:
    group = r"[, '’]" if decimal == "." else r"[. '’]"  # noqa: RUF001
    whole = rf"(\d+|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})"
    return rf"^[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?$"


def _bare(text: pl.Series) -> pl.Series:
    text = (
        text.str.normalize("NFKC")
        .str.replace_all(r"\s", " ")
        .str.replace("\u2212", "-")
        .str.replace(r"^\((.*)\)$", "-${1}")
    )
    return text.str.replace(r"^-[$€£¥]\s*", "-").str.replace_all(ORNAMENTS, "").str.replace(r"^([\d.,]+)-$", "-${1}")


def parse_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Null where the text is no number. 5% is 0.05, as in a spreadsheet."""
    if decimal == "." and (plain := text.cast(pl.Float64, strict=False)).null_count() == text.null_count():
        return plain
    bare = _bare(text)
    digits = bare.str.replace_all(rf"[^\deE+\-{decimal}]", "").str.replace(",", ".").cast(pl.Float64, strict=False)
    value = pl.when(bare.str.contains(_pattern(decimal))).then(digits)
    percent = pl.when(text.str.ends_with("%")).then(100).otherwise(1)
    return pl.select(value / percent).to_series().alias(text.name)


def decimal_marks(columns: list[pl.Series], separator: str) -> dict[str, str]:
    """Each column's mark: from a value that reads one way only, else from other columns, else from the separator."""
    marks, unsure = {}, {}
    for column in columns:
        if column.str.contains(",", literal=True).any() or separator != ",":
            bare = _bare(column.drop_nulls().unique(maintain_order=True))
            point, comma = (bare.str.contains(_pattern(mark)) for mark in ".,")
            only = {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}
            either = bare.filter(bare.str.contains(EITHER_WAY))
            if 2 * (point | comma).sum() <= len(bare):
                continue
            if any(only.values()):
                marks[column.name] = max(only, key=only.__getitem__)
            elif len(either):
                unsure[column.name] = either[0]
    seen = set(marks.values())
    for name, value in unsure.items():
        if len(seen) == 1:
            marks[name] = next(iter(seen))
        elif not seen and (separator == "," or (separator != ";" and "." in value)):
            marks[name] = "."
        else:
            raise TcrError(
                f"column {name!r} has the value {value!r}, which could be a decimal or a thousand. "
                "Set the decimal option to '.' or ','"
            )
    return marks
