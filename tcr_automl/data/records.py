"""Splits lines of text into records with the csv module, and lets no stray quote swallow a row."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d\s*")


class Record(NamedTuple):
    line: int  # Where it starts, counted from 1.
    cells: list[str]
    line_count: int = 1
    has_stray_quote: bool = False


@dataclass(frozen=True)
class Dialect:
    separator: str

    def is_padded(self, line: str) -> bool:
        """Whether a space stands before an opening quote. Otherwise spaces belong to their cells."""
        cell = f'"(?:[^"]|"")*+"|[^"{self.separator}]*+'
        return ' "' in line and re.match(f'(?:(?:{cell})[{self.separator}])* +"', line) is not None

    def lenient_cells(self, line: str) -> list[str] | None:
        """One line on its own, in which text may follow a closing quote. It is None if a quote stays open."""
        if len(line) > csv.field_size_limit():
            return None
        ended = line.rstrip("\r\n") + "\n"
        cells = next(csv.reader([ended], delimiter=self.separator, skipinitialspace=self.is_padded(line)))
        return None if cells[-1].endswith("\n") else cells

    def literal_cells(self, line: str) -> list[str]:
        """One line in which a quote is a character like any other."""
        return line.rstrip("\r\n").split(self.separator)


def _are_rows(lines: Sequence[str], dialect: Dialect, width: int) -> bool:
    """Whether lines that one pair of quotes holds together are really rows of the table, each on its own."""
    first, *others = (dialect.literal_cells(line) for line in lines if line.strip())
    full = [cells for cells in others if len(cells) == width]
    if len(first) != width or 2 * len(full) <= len(others):
        return False
    if dialect.separator == "\t" or '"' in first:
        return True
    # An address can have as many commas on each line as a row has, but not a row's numbers in a row's places.
    number_places = [at for at, cell in enumerate(first) if NUMBER.fullmatch(cell)]
    return any(NUMBER.fullmatch(cells[at]) for cells in full for at in number_places)


def _quoted_record(lines: Sequence[str], start: int, dialect: Dialect, width: int | None) -> Record:
    line, literal = lines[start], dialect.literal_cells(lines[start])
    following = (lines[at] for at in range(start, len(lines)))
    reader = csv.reader(following, delimiter=dialect.separator, skipinitialspace=dialect.is_padded(line), strict=True)
    # Many programs write tab-separated files with no quoting at all, so there a stray quote is plain text.
    may_be_unquoted = dialect.separator == "\t"
    try:
        cells = next(reader)
    except csv.Error:
        if not may_be_unquoted and (lenient := dialect.lenient_cells(line)):
            return Record(start + 1, lenient)
        return Record(start + 1, literal, has_stray_quote=not may_be_unquoted)
    if reader.line_num > 1 and width and _are_rows(lines[start : start + reader.line_num], dialect, width):
        return Record(start + 1, literal, has_stray_quote=not may_be_unquoted)
    if may_be_unquoted and len(cells) != width == len(literal):
        return Record(start + 1, literal)
    return Record(start + 1, cells, reader.line_num)


def records(lines: Sequence[str], dialect: Dialect, start: int = 0, width: int | None = None) -> Iterator[Record]:
    """Every line from position `start` on belongs to exactly one record. `width` is the table's, once it is known."""
    while start < len(lines):
        if '"' in lines[start]:
            record = _quoted_record(lines, start, dialect, width)
        else:
            record = Record(start + 1, dialect.literal_cells(lines[start]))
        yield record
        start += record.line_count
