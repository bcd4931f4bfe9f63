"""Reads a report as its reader would."""

import html
import re
from itertools import pairwise

import pytest


def plain(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", re.sub(r"</?(code|b)\b[^>]*>", "", markup))).split())


def inner(page, identifier):
    return re.search(rf'<(\w+)[^>]* id="{identifier}"[^>]*>(.*?)</\1>', page, re.DOTALL)[2]


def text(page, identifier):
    return plain(inner(page, identifier))


def table(page, identifier):
    """A dictionary for each row, by heading."""
    rows = re.findall(r"<tr.*?</tr>", inner(page, identifier), re.DOTALL)
    headings, *body = ([plain(cell) for cell in re.findall(r"<t[hd]\b.*?</t[hd]>", row, re.DOTALL)] for row in rows)
    return [dict(zip(headings, cells, strict=False)) for cells in body]


def figure(cell):
    return float(cell.replace(",", ""))


def gain(words):
    """The first change in these words, as a gain."""
    size, direction = re.search(r"([\d.]+)% (lower|higher)|the same", words).groups("0")
    return float(size) / 100 * (-1 if direction == "higher" else 1)


def check_each_change_follows_from_its_table(page, metric):
    models, weightings = table(page, "model-scores"), table(page, "weighting-scores")
    steps = [row for row in table(page, "steps") if not row["Step"].startswith("To beat")]
    pairs = [(rows[0], row) for rows in (models, weightings) for row in rows[1:]] + list(pairwise(steps))
    for baseline, row in pairs:
        (said,) = (cell for heading, cell in row.items() if heading.startswith("Against"))
        assert gain(said) == pytest.approx(1 - figure(row[metric]) / figure(baseline[metric]), abs=1e-3)
