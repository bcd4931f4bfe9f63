"""Quick checks on a file's bytes, which tell whether Polars can be trusted to read it."""

from collections.abc import Iterator

import numpy as np

CHUNK_BYTES = 1 << 20  # A chunk and its mask stay in the processor's cache.
QUOTE, CARRIAGE_RETURN, LINE_FEED = b'"\r\n'


def _chunks(data: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    for start in range(0, len(data), CHUNK_BYTES):
        yield start, data[start : start + CHUNK_BYTES]


def count_lines(content: bytes) -> int:
    """NumPy counts several times faster than `bytes.count` does."""
    line_feeds = sum(np.count_nonzero(chunk == LINE_FEED) for _, chunk in _chunks(np.frombuffer(content, np.uint8)))
    return int(line_feeds) + (not content.endswith(b"\n"))


def has_old_line_ends(content: bytes) -> bool:
    """Whether a carriage return stands without a line feed after it."""
    if CARRIAGE_RETURN not in content:
        return False
    data = np.frombuffer(content, np.uint8)
    returns = (start + np.flatnonzero(chunk == CARRIAGE_RETURN) for start, chunk in _chunks(data))
    return any((data.take(places + 1, mode="clip") != LINE_FEED).any() for places in returns)


def has_proper_quotes(content: bytes, separator: str) -> bool:
    """Whether each quote opens a cell, closes one, or is doubled inside one. Polars drops others without a word."""
    if QUOTE not in content:
        return True
    data, count = np.frombuffer(content, np.uint8), 0
    may_adjoin = np.isin(np.arange(256), list(f'{separator}"\r\n'.encode()))
    for start, chunk in _chunks(data):
        quotes = start + np.flatnonzero(chunk == QUOTE)
        opening, closing = quotes[count % 2 :: 2], quotes[1 - count % 2 :: 2]
        before, after = data.take(opening - 1, mode="clip"), data.take(closing + 1, mode="clip")
        if not (may_adjoin[before].all() and may_adjoin[after].all()):
            return False
        count += len(quotes)
    return count % 2 == 0
