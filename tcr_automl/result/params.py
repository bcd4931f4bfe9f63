"""Hyperparameters as users get them."""

from typing import Any

import xgboost as xgb

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.boosting.fit import to_dmatrix
from tcr_automl.boosting.recipe import Recipe
from tcr_automl.data.arrays import as_table
from tcr_automl.errors import TcrError
from tcr_automl.parallel import core_count


class Params(dict[str, Any]):
    """A dictionary for `xgboost.train`. The round count is `num_boost_round`, as a key and as an attribute."""

    def __init__(self, recipe: Recipe, encoding: Encoding) -> None:
        super().__init__(num_boost_round=recipe.rounds, **recipe.scaled_params)
        self.num_boost_round = recipe.rounds
        self.encoding = encoding

    def dmatrix(self, X: Any, y: Any = None) -> xgb.DMatrix:
        """Rows in the column order and category encoding that these parameters belong to."""
        table = as_table(X)
        if absent := [name for name in self.encoding.columns if name not in table.columns]:
            raise TcrError(f"The rows lack the columns {absent}, which the model was trained with.")
        return to_dmatrix(self.encoding.encode(table), y, self.encoding.feature_types, core_count())
