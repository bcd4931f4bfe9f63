"""Test error of `result.model`, after 60 s of AutoML and 20 s of retrofit, against the leader and two peers.

Each peer gets twice our total time. Every contender trains on the same 80% of the rows, and none sees the other 20%.
"""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import common
import numpy as np
import polars as pl
from deployed_figures import deployed_figures

import tcr_automl
from tcr_automl.backends.h2o import automl

TUNED_ON = "diamonds california_housing bike_sharing elevators cpu_act wine_quality ailerons diabetes"
AUTOML_SECONDS, BUDGET, PEER_SECONDS = 60, 20, 160
PEERS = ("autogluon", "longer_automl")


def ours(run: Any, test: pl.DataFrame, metric: str, budget: float = BUDGET) -> dict[str, Any]:
    retrofit, start = tcr_automl.retrofit, time.perf_counter()
    result = retrofit(run, time_budget=budget, metric=metric, progress=False)
    seconds = time.perf_counter() - start
    scores = common.scored_in_h2o({"leader": result.outcome.setup.leader.model, "model": result.model}, test)
    paces = {name: own["predict_ms"] for name, own in result.costs.items()}
    facts = {"seconds": seconds, "verdict": result.verdict, "members": result.members["kind"].to_list()}
    if metric == "rmse" and result.gain is not None:
        facts["deployed"] = deployed_figures(result, test, scores["leader"]["rmse"])
    common.remove_models(result)
    slowdown = paces["stack"] / paces["leader"] if "stack" in paces else None
    return {name: own[metric] for name, own in scores.items()} | facts | {"slowdown": slowdown}


def autogluon(python: Path, train: pl.DataFrame, test: pl.DataFrame) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("train.parquet", "test.parquet", "predictions.npy")]
        train.write_parquet(files[0])
        test.write_parquet(files[1])
        script, start = Path(__file__).with_name("autogluon_peer.py"), time.perf_counter()
        subprocess.run([python, script, *files[:2], str(PEER_SECONDS), files[2]], check=True, timeout=3 * PEER_SECONDS)
        return common.errors(test[:, -1].to_numpy(), np.load(files[2])) | {"seconds": time.perf_counter() - start}


def longer_automl(train: pl.DataFrame, test: pl.DataFrame, seed: int) -> dict[str, float]:
    settings = {"max_runtime_secs": PEER_SECONDS, "seed": seed, "keep_cross_validation_predictions": False}
    with automl.trained(train, train.columns[-1], train.columns[:-1], settings) as run:
        return common.scored_in_h2o({"leader": run.leader}, test)["leader"]


def retrofitted(options: Any, name: str, table: pl.DataFrame, seed: int, metric: str) -> dict[str, Any]:
    (train, test), key = common.split(table, seed), f"{name}.{seed}"

    def compute() -> dict[str, Any]:
        return ours(common.automl(options.cache, key, train, max_runtime_secs=AUTOML_SECONDS, seed=seed), test, metric)

    return dict(common.cached(options.cache, f"{key}.{metric}", compute))


def one_set(options: Any, name: str, table: pl.DataFrame) -> dict[str, Any]:
    """Ratios of our test error to each rival's. MAE and the peers use the first split alone."""
    seed, (train, test) = options.seeds[0], common.split(table, options.seeds[0])
    splits = [retrofitted(options, name, table, one, "rmse") for one in options.seeds]
    mae = retrofitted(options, name, table, seed, "mae")
    ratios = {f"split {one}": own["model"] / own["leader"] for one, own in zip(options.seeds, splits, strict=True)}
    ratios |= {"leader": common.geometric_mean(list(ratios.values())), "leader, MAE": mae["model"] / mae["leader"]}
    peers = {
        "autogluon": partial(autogluon, options.autogluon_python, train, test),
        "longer_automl": partial(longer_automl, train, test, seed),
    }
    for peer in options.peers if table.height >= common.SMALL_ROWS else ():
        ratios[peer] = splits[0]["model"] / common.cached(options.cache, f"{name}.{seed}.{peer}", peers[peer])["rmse"]
    gains = {rival: 100 * (1 - ratio) for rival, ratio in ratios.items()}
    slowdowns = [own["slowdown"] for own in splits if own["slowdown"]]
    costs = {"slowdown": float(np.mean(slowdowns)) if slowdowns else None}
    costs["seconds"] = max(own["seconds"] for own in (*splits, mae))
    return {"set": name + ("" if name in TUNED_ON.split() else " *"), "rows": table.height, **gains, **costs}


def main() -> None:
    parser = common.parser(__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[602], help="of the splits; development used 0")
    parser.add_argument("--peers", nargs="*", default=PEERS, choices=PEERS)
    parser.add_argument("--autogluon-python", type=Path, default="python", help="of an environment with AutoGluon")
    options = parser.parse_args()
    sets = sorted(common.datasets(options).items(), key=lambda item: item[1].height < common.SMALL_ROWS)
    with common.cluster(options):
        table = pl.DataFrame([one_set(options, name, rows) for name, rows in sets])
        deployed = pl.DataFrame(
            {"set": name} | retrofitted(options, name, rows, options.seeds[0], "rmse").get("deployed", {})
            for name, rows in sets
            if rows.height >= common.SMALL_ROWS
        )
    print("% less test error than each rival. Nothing was tuned on the sets marked *.")
    common.show(table.with_columns(pl.col(pl.Float64).round(1)))
    large = table.filter(pl.col("rows") >= common.SMALL_ROWS)
    common.show(
        [
            {"against": gains.name, "median": gains.median(), "wins": (gains > 0).sum(), "worst": gains.min()}
            | {"geometric mean": 100 * (1 - common.geometric_mean(1 - gains / 100))}
            for gains in large.drop("set", "rows", "slowdown", "seconds")
        ]
    )
    print(f"At the median, a stack predicts in {table['slowdown'].median():.1f} times the leader's time.\n")
    print("90% intervals and the portable model on the test rows, in %.")
    common.show(pl.concat([deployed, deployed.median().fill_null("median")]).with_columns(pl.col(pl.Float64).round(1)))


if __name__ == "__main__":
    main()
