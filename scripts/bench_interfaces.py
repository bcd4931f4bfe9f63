"""Seconds for every public function and command on 500, 50,000 and 500,000 generated rows with a category and gaps."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import common
import numpy as np
import polars as pl

import tcr_automl

BUDGET = {500: 4, 50_000: 10, 500_000: 20}


def seconds(work: Any, *arguments: Any) -> float:
    start = time.perf_counter()
    work(*arguments)
    return round(time.perf_counter() - start, 2)


def python(*arguments: Any) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def command(*arguments: Any) -> None:
    python("-m", "tcr_automl", *arguments)


def measure(rows: int, folder: Path) -> dict[str, float]:
    generator, budget = np.random.default_rng(rows), BUDGET[rows]
    table = common.generated(rows, seed=7, features=8).with_columns(
        shop=pl.Series(generator.zipf(1.5, rows) % 12).cast(str) + "th", x7=pl.when(pl.col("x7") > 0.1).then("x7")
    )
    X, y, data, out = table.drop("y"), table["y"], folder / "rows.csv", folder / str(rows)
    table.write_csv(data)
    functions = ("robustness_scores", "tcr_weights", "axil_weights", "suggest_factor", "weighted_misalignment")
    found = {
        name: seconds(getattr(tcr_automl, name), X, y)
        for name in (*functions, "adversarial_validation", "compare_proxies")
    }
    found["dense_weights"] = seconds(tcr_automl.dense_weights, y)
    numbers = X[:, :4].to_numpy()
    found["Lowess, 100 queries"] = seconds(lambda: tcr_automl.Lowess(0.2).fit(numbers, y).predict(numbers[:100]))
    model = tcr_automl.RetrofitRegressor(time_budget=budget)
    found |= {"time_budget": budget, "RetrofitRegressor.fit": seconds(model.fit, X, y)}
    found |= {"RetrofitRegressor.predict": seconds(model.predict, X), "Result.report": seconds(model.result_.report)}
    result = model.result_
    found["Result.save"] = seconds(result.save, folder / "saved")
    found["Result.predict, with intervals"] = seconds(result.predict, X, 0.9)
    found["Result.suspects"] = seconds(lambda: result.suspects)
    found["retrofit(result)"] = seconds(lambda: tcr_automl.retrofit(result, time_budget=budget, progress=False))
    found["tcr-automl audit"] = seconds(command, "audit", data, "--target", "y", "--out", folder / "suspects.csv")
    found["tcr-automl robustness"] = seconds(
        command, "robustness", data, "--target", "y", "--out", folder / "scores.csv"
    )
    whole = seconds(
        command, "run", data, "--target", "y", "--automl-seconds", budget, "--time-budget", budget, "--out", out
    )
    inner = json.loads((out / "rows" / "result.json").read_text())["seconds"]
    found["tcr-automl run, beyond AutoML and retrofit"] = round(whole - inner["automl"] - inner["total"], 2)
    found["of that, after the retrofit"] = round(inner["scoring_and_report"], 2)
    predict = ("predict", out / "rows", data, "--out", folder / "scored.csv")
    found["tcr-automl predict"] = seconds(command, *predict)
    found["tcr-automl predict --portable --coverage 0.9"] = seconds(command, *predict, "--portable", "--coverage", 0.9)
    found["portable/score.py"] = seconds(python, out / "rows" / "portable" / "score.py", data)
    return found


if __name__ == "__main__":
    parser = common.parser(__doc__, data=False)
    parser.add_argument("--rows", type=int, nargs="*", default=list(BUDGET), choices=list(BUDGET))
    options = parser.parse_args()
    print(f"import: {seconds(python, '-c', 'import tcr_automl')} s, --help: {seconds(command, '--help')} s\n")
    with tempfile.TemporaryDirectory() as scratch:
        columns = {
            rows: common.cached(options.cache, f"interfaces.{rows}", lambda rows=rows: measure(rows, Path(scratch)))
            for rows in options.rows
        }
    common.show(
        [
            {"call": name} | {f"{rows:,}": float(own[name]) for rows, own in columns.items()}
            for name in columns[options.rows[0]]
        ]
    )
