"""All of the page that shows the user's own rows, and the masking of cells that notes quote."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from tcr_automl.report.findings import Findings
from tcr_automl.report.html import cell

ROWS_SHOWN, COLUMNS_SHOWN = 8, 24
# A note quotes a cell or a name as Python does. It may also give the first and last year of a column.
QUOTED = re.compile(r"""(?<!\w)(?P<column>[Cc]olumn )?(?P<text>'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\d{4} to \d{4})""")


def without_cells(note: str, names: Collection[str]) -> str:
    """The note, with everything that it quotes masked, except the names of columns.

    >>> without_cells("Column 'id' has 'Ann' and 'ann' beside 'price'.", ["price"])
    "Column 'id' has [hidden] and [hidden] beside 'price'."
    """
    quoted_names = set(map(repr, names))
    return QUOTED.sub(lambda found: found[0] if found["column"] or found["text"] in quoted_names else "[hidden]", note)


def _row(findings: Findings, at: int) -> dict[str, Any]:
    rows = findings.problem.rows
    return {"place": findings.place(at), "y": float(rows.y[at]), "cells": rows.features.row(at, named=True)}


def _pair(findings: Findings, at: int, partner: int) -> dict[str, Any]:
    """The columns in which the two rows differ come first."""
    first, second = _row(findings, at), _row(findings, partner)
    cells = [(name, value, second["cells"][name]) for name, value in first["cells"].items()]
    differing = [one for one in cells if repr(one[1]) != repr(one[2])][:COLUMNS_SHOWN]
    equal = [(name, cell(value)) for name, value, other in cells if repr(value) == repr(other)]
    shown = equal[: COLUMNS_SHOWN - len(differing)]
    counts = {"differences": len(cells) - len(equal), "hidden": len(cells) - len(differing) - len(shown)}
    return {"first": first, "second": second, "differing": differing, "equal": shown} | counts


def _least_robust_pairs(findings: Findings) -> list[dict[str, Any]]:
    if (robustness := findings.outcome.robustness) is None:
        return []
    # A row with a proxy value borrows the partner of another row, so only mutual partners are known to be a pair.
    partners = robustness["partner"].to_numpy()
    order = np.argsort(robustness["robustness"].to_numpy(), kind="stable")
    if not findings.outcome.exact_robustness:
        order = order[partners[partners[order]] == order]
    pairs = dict.fromkeys(tuple(sorted((int(at), int(partners[at])))) for at in order[: 2 * ROWS_SHOWN])
    return [_pair(findings, *pair) for pair in list(pairs)[:ROWS_SHOWN]]


def shown_rows(findings: Findings) -> dict[str, Any] | None:
    if (residuals := findings.outcome.residuals) is None:
        return None
    largest = [int(at) for at in np.argsort(-np.abs(residuals))[:ROWS_SHOWN] if not np.isnan(residuals[at])]
    return {
        "pairs": _least_robust_pairs(findings),
        "missed": [_row(findings, at) | {"residual": float(residuals[at])} for at in largest],
        "covered": int(np.count_nonzero(~np.isnan(residuals))),
        "columns_shown": COLUMNS_SHOWN,
    }
