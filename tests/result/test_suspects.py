import numpy as np
import polars as pl
from support import fitted, houses


def test_suspects_are_placed_in_the_users_frame():
    table = houses(600)
    table[[400], "price"] = 9999.0
    suspects = fitted(table, sample_weight=np.arange(600) >= 10).result_.suspects
    assert suspects.columns == ["row", "score", "price", "expected", "partner"]
    assert suspects["row", "price"].row(0) == (400, 9999)
    assert suspects.filter(pl.col("score").is_null())["row"].to_list() == list(range(10))
    assert suspects.height == 600
    assert suspects["partner"].mode().item() == 400
