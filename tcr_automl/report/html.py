"""Jinja pages with everything escaped, and the number formats that they share."""

import math
from datetime import datetime, time
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from tcr_automl.verdict import wording

LONGEST = 60


def number(value: Any) -> str:
    """Four significant digits, or all of a whole number's.

    >>> number(128034.4), number(0.000123456), number(43.3), number(12), number(None)
    ('128,034', '0.0001235', '43.30', '12', '')
    """
    if value is None or not math.isfinite(value):
        return ""
    is_whole = abs(value) >= 999.95 or value == int(value)
    return f"{value:,.0f}" if is_whole and abs(value) < 1e15 else f"{value:#.4g}"


def signed(share: float | None) -> str:
    if share is None:
        return ""
    return f"{share:+.1%}" if abs(share) >= 0.001 else f"{share:+.2%}" if share else "0%"


def with_code(sentence: str) -> Markup:
    """What stands between backticks is set as code.

    >>> with_code("Pass `<x>`.")
    Markup('Pass <code>&lt;x&gt;</code>.')
    """
    parts = enumerate(sentence.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in parts)


def cell(value: Any) -> str:
    """A value of the user's data, as they would write it."""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.10g}"
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    text = "" if value is None else str(value)
    return text if len(text) <= LONGEST else f"{text[: LONGEST - 3]}..."


def shade(value: float, extreme: float) -> str:
    """A heat map's background: blue above zero and orange below."""
    strength = min(abs(value) / extreme, 1) * 0.6 if extreme else 0
    return f"background:rgba({'31,111,178' if value >= 0 else '217,115,13'},{strength:.2f})"


@cache
def _environment() -> Environment:
    loader = PackageLoader("tcr_automl.report")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, lstrip_blocks=True)
    environment.filters |= {"number": number, "signed": signed, "cell": cell, "shade": shade, "with_code": with_code}
    for phrase in (
        wording.percent,
        wording.change,
        wording.change_between,
        wording.capitalised,
        wording.weighting_title,
    ):
        environment.filters[phrase.__name__] = phrase
    return environment


def page(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)
