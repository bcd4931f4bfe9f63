"""The known methods, and the `methods` option that chooses among them."""

from collections.abc import Iterable, Mapping
from itertools import islice, product
from math import prod
from typing import Any

from tcr_automl.errors import TcrError, suggestion
from tcr_automl.weightings.axil import AXIL
from tcr_automl.weightings.denseweight import DENSEWEIGHT
from tcr_automl.weightings.method import Method, Setting
from tcr_automl.weightings.residual import RESIDUAL
from tcr_automl.weightings.smogn import SMOGN
from tcr_automl.weightings.tcr import TCR

METHODS = {method.name: method for method in (TCR, DENSEWEIGHT, AXIL, RESIDUAL, SMOGN)}
DEFAULT = ("tcr", "denseweight", "axil", "residual")
MOST_SETTINGS = 10_000  # Each costs a model per fold, so no budget reaches the end of a larger grid.


def _grid(method: Method, given: Any) -> list[Setting]:
    if not given:
        return method.grid
    if not isinstance(given, Mapping):
        raise TcrError(f"The settings of {method.name} must map names to numbers or lists of numbers; got {given!r}.")
    axes = [list(islice(axis, MOST_SETTINGS + 1)) if isinstance(axis, Iterable) else [axis] for axis in given.values()]
    if prod(map(len, axes)) > MOST_SETTINGS:
        raise TcrError(
            f"The grid of {method.name} has more than the limit of {MOST_SETTINGS:,} settings. Give fewer values."
        )
    grid = [method.grid[0] | dict(zip(given, values, strict=True)) for values in product(*axes)]
    if not grid:
        raise TcrError(f"The grid of {method.name} is empty: {given!r}. Give each setting at least one value.")
    for setting in grid:
        method.check(setting)
    return [{name: float(value) for name, value in setting.items()} for setting in grid]


def grids(methods: Any) -> dict[str, list[Setting]]:
    """The settings to try for each method.

    >>> grids({"tcr": {"factor": [0.9, 0.5]}, "axil": None})
    {'tcr': [{'factor': 0.9, 'fraction': 0.1}, {'factor': 0.5, 'fraction': 0.1}], 'axil': [{}]}
    """
    names = DEFAULT if methods is None else [methods] if isinstance(methods, str) else methods
    if not isinstance(names, Iterable):
        raise TcrError(f"methods must be a list of names, or a mapping from names to settings; got {methods!r}.")
    chosen = {}
    for name in names:
        if (method := METHODS.get(str(name).lower())) is None:
            raise TcrError(f"There is no method {name!r}. {suggestion(name, METHODS)}")
        chosen[method.name] = _grid(method, methods[name] if isinstance(methods, Mapping) else None)
    return chosen
