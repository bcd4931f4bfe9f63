"""A text file's content as UTF-8."""

import codecs
import gzip
from math import inf
from pathlib import Path

from tcr_automl.data.settings import check_size
from tcr_automl.errors import TcrError

UNICODE = ("utf_8", "utf_16", "utf_32")
WESTERN = "Windows-1252"
CHUNK_BYTES = 1 << 24


def _content(file: Path) -> bytes:
    if file.suffix.lower() != ".gz":
        return file.read_bytes()
    with gzip.open(file) as stream:
        # The size is counted first, so that an archive beyond the limit never fills the memory.
        while stream.read(CHUNK_BYTES):
            check_size("it", size=stream.tell())
        stream.seek(0)
        return stream.read()


def read_utf8(file: Path, encoding: str | None, assumed: str = WESTERN) -> tuple[bytes, list[str]]:
    """The content and notes on it. Without an `encoding`, a file that is not Unicode is in the `assumed` one."""
    content, notes = _content(file), []
    if encoding or not content.isascii() or b"\0" in content:
        from charset_normalizer import from_bytes

        allowed = [encoding] if encoding else [*UNICODE, assumed]
        matches = from_bytes(content, cp_isolation=allowed, threshold=inf, preemptive_behaviour=False)
        # Valid UTF-8 is UTF-8, however unusual its characters look to the library.
        match = next((one for one in matches if one.encoding == "utf_8"), matches.best())
        if match is None:
            raise TcrError(f"it is not text in {encoding or f'UTF-8, UTF-16 or {assumed}'}. Set the encoding option")
        if match.encoding != "utf_8":
            content = str(match).encode()
        if not encoding and not match.encoding.startswith("utf"):
            notes.append(
                f"The file is not Unicode, so {assumed} is assumed. If its letters look wrong, set the encoding option."
            )
    if (nul := content.find(b"\0")) >= 0:
        line = content.count(b"\n", 0, nul) + 1
        raise TcrError(f"it is not text: line {line} has a NUL character. Remove that, or set the encoding option")
    return content.removeprefix(codecs.BOM_UTF8), notes
