"""The levels of a category, and the other ways in which people spell them."""

import re
from collections import Counter

import polars as pl

from tcr_automl.data.cells import per_distinct
from tcr_automl.data.settings import loose

# In shorter levels the case can be the meaning, as in mW and MW, so only words are merged.
WORD = r"\p{L}{3}|^no$"
# A word processor replaces the marks that were typed with these.
TYPED_MARKS = {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2013": "-", "\u2014": "-"}


def as_levels(column: pl.Series) -> pl.Series:
    """As text, with one spelling for whole numbers, truth values, accents and line ends."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
        if (column % 1 == 0).all() and (whole := column.cast(pl.Int64, strict=False)).count() == column.count():
            column = whole

    def tidy(text: pl.Series) -> pl.Series:
        if text.str.contains("(?i)^(true|false)$").all():
            return text.str.to_lowercase()
        return text.str.normalize("NFC").str.replace_all(r"\r\n?", "\n")

    return per_distinct(column.cast(pl.String), tidy)


def has_several_spellings(levels: pl.Series) -> bool:
    return bool(_words(levels).is_duplicated().any())


def _words(levels: pl.Series) -> pl.Series:
    typed = levels.str.normalize("NFKC").str.replace_many(TYPED_MARKS)
    return typed.str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars_end(".")


def with_one_spelling(column: pl.Series) -> tuple[pl.Series, list[str]]:
    """A word that was typed in several ways, such as North and NORTH, takes its commonest spelling."""
    counts = column.drop_nulls().alias("level").value_counts().sort("count", "level", descending=[True, False])
    spellings = counts.with_columns(word=_words(counts["level"]))
    spellings = spellings.with_columns(usual=pl.col("level").first().over("word"))
    rare = spellings.filter(pl.col("level") != pl.col("usual"))
    merged, apart = (rare.filter(pl.col("word").str.contains(WORD) == is_word) for is_word in (True, False))
    notes = []
    if merged.height:
        column = column.replace(merged["level"], merged["usual"])
        notes.append(
            f"Column {column.name!r} has levels in several spellings: {merged['level'][0]!r} counts as "
            f"{merged['usual'][0]!r}. Listing it in column_types keeps them apart."
        )
    if apart.height:
        notes.append(f"Column {column.name!r} has {apart['level'][0]!r} and {apart['usual'][0]!r} as two levels.")
    return column, notes


def _spelling(level: str) -> str | float:
    if re.fullmatch(r"-?\d{1,15}(\.\d+)?", level):
        return float(level)
    return loose(level).translate(str.maketrans(TYPED_MARKS)).rstrip(".")


def with_known_levels(column: pl.Series, known: list[str]) -> tuple[pl.Series, list[str]]:
    """Respells a level that differs from just one known level in case, spacing or digits. The rest are new."""
    others = sorted(set(column.drop_nulls().unique()) - set(known))
    if not others:
        return column, []
    spellings = Counter(map(_spelling, known))
    meant = {_spelling(level): level for level in known if spellings[_spelling(level)] == 1}
    respelt = {level: meant[_spelling(level)] for level in others if _spelling(level) in meant}
    new = [level for level in others if level not in respelt]
    return column.replace(respelt) if respelt else column, new
