"""Matplotlib figures as inline SVG, in which text stays text."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any

import matplotlib as mpl
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

BLUE, ORANGE, GREY = "#1f6fb2", "#d9730d", "#7a828c"
STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "text.usetex": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
}


def short(value: float, _: object = None) -> str:
    """A tick label with no separate exponent or offset to overlook.

    >>> short(1_250_000), short(0.00042)
    ('1.25M', '0.00042')
    """
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(size, 1e4):
            return f"{value / size:.5g}{suffix}"
    return f"{value + 0.0:.5g}"


def legend_above(axes: Axes) -> None:
    """There it covers no data."""
    axes.legend(
        loc="lower left", bbox_to_anchor=(0, 0.99), ncols=3, borderaxespad=0, columnspacing=1, handletextpad=0.4
    )


def chart(description: str, *, left: float = 0.16, bottom: float = 0.17, height: float = 2.9) -> Callable[..., Any]:
    """Turns a function that draws on axes into one that returns an SVG. Fixed margins keep it quick."""

    def decorate(draw: Callable[..., None]) -> Callable[..., Markup]:
        @wraps(draw)
        def render(*data: Any) -> Markup:
            salt: Any = {"svg.hashsalt": draw.__name__}
            with mpl.rc_context(STYLE | salt), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text
                figure, text = Figure(figsize=(4.4, height)), io.StringIO()
                axes: Axes = figure.add_axes((left, bottom, 0.97 - left, 0.91 - bottom))
                for axis in (axes.xaxis, axes.yaxis):
                    axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
                    axis.set_major_formatter(FuncFormatter(short))
                draw(axes, *data)
                figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
            svg = text.getvalue()
            return Markup(f'<svg role="img" aria-label="{escape(description)}"{svg[svg.index("<svg") + 4 :]}')

        return render

    return decorate
