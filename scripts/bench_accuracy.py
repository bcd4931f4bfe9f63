"""Test error of a 20 s retrofit against AutoML's leader and source, and against two tuners with 40 s each.

Every contender starts from one 60 s AutoML run on 80% of the rows, and none is shown the other 20%.
"""

import time
from functools import cache, partial
from typing import Any

import common
import peers
import polars as pl

import tcr_automl
from tcr_automl.backends.h2o import rest

DEVELOPED_ON = "diamonds california_housing bike_sharing elevators cpu_act wine_quality ailerons diabetes"
AUTOML_SECONDS, PEER_SECONDS, BUDGET = 60, 40, 20
PEERS = ("flaml", "tpe")
COUNTS = ("promoted", "mae_promoted", "no_challenger")


def ours(run: Any, test: pl.DataFrame, metric: str, budget: float = BUDGET) -> dict[str, Any]:
    start = time.perf_counter()
    result = tcr_automl.retrofit(run, time_budget=budget, metric=metric, progress=False)
    seconds, backend = time.perf_counter() - start, result.outcome.backend
    models = {"leader": backend.leader.model, "source": backend.source.model, "model": result.model}
    scores = common.scored_in_h2o(models | {"challenger": result.challenger or backend.source.model}, test)
    if result.challenger:
        rest.remove(result.challenger.model_id)
    facts = {"promoted": result.promoted, "registered": bool(result.challenger), "seconds": seconds}
    return {name: own[metric] for name, own in scores.items()} | facts | {"verdict": result.verdict}


def one_split(options: Any, name: str, table: pl.DataFrame, seed: int) -> dict[str, Any]:
    (train, test), key = common.split(table, seed), f"{name}.{seed}"
    run = cache(partial(common.automl, options.cache, key, train, max_runtime_secs=AUTOML_SECONDS, seed=seed))

    def peer(tuner: str) -> dict[str, float]:
        start = peers.starting_point(run().get_best_model("xgboost", "rmse"))
        return common.errors(test[:, -1].to_numpy(), getattr(peers, tuner)(start, train, test, PEER_SECONDS, seed))

    def own(metric: str) -> dict[str, Any]:
        return ours(run(), test, metric)

    tuned = {tuner: common.cached(options.cache, f"{key}.{tuner}", partial(peer, tuner))["rmse"] for tuner in PEERS}
    rmse, mae = (common.cached(options.cache, f"{key}.{one}", partial(own, one)) for one in ("rmse", "mae"))
    ratios = {other: rmse["challenger"] / (rmse | tuned)[other] for other in ("source", "leader", *PEERS)}
    ratios |= {f"mae_{other}": mae["challenger"] / mae[other] for other in ("source", "leader")}
    ratios |= {"model": rmse["model"] / rmse["leader"], "mae_model": mae["model"] / mae["leader"]}
    facts = {"promoted": rmse["promoted"], "mae_promoted": mae["promoted"], "no_challenger": not rmse["registered"]}
    return {"set": name, "rows": table.height, **ratios, **facts, "seconds": max(rmse["seconds"], mae["seconds"])}


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--seed", type=int, default=301, help="of the first split; development used 0")
    parser.add_argument("--small-splits", type=int, default=3)
    options = parser.parse_args()
    sets = sorted(common.datasets(options).items(), key=lambda item: item[1].height < common.SMALL_ROWS)
    with common.cluster(options):
        splits = pl.DataFrame(
            one_split(options, name, table, options.seed + turn)
            for name, table in sets
            for turn in range(options.small_splits if table.height < common.SMALL_ROWS else 1)
        )
    ratios = [name for name in splits.columns if name not in ("set", "rows", "seconds", *COUNTS)]
    table = splits.group_by("set", "rows", maintain_order=True).agg(
        ((pl.col(ratios).log().mean().exp() - 1) * -100).round(1), pl.sum(*COUNTS), pl.max("seconds").round(1)
    )
    print("% less test error than each rival. Without a challenger, the source stands in for it.")
    common.show(table.with_columns(untouched=~pl.col("set").is_in(DEVELOPED_ON.split())))
    large = splits.filter(pl.col("rows") >= common.SMALL_ROWS)
    common.show(
        [
            {"against": name, "median %": 100 * (1 - large[name].median())}
            | {"geometric mean %": 100 * (1 - common.geometric_mean(large[name])), "wins": (large[name] < 1).sum()}
            | {"worst %": 100 * (1 - large[name].max())}
            for name in ratios
        ]
    )


if __name__ == "__main__":
    main()
