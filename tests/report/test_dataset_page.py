import html
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from report.pages import check_each_change_follows_from_its_table, figure, gain, table, text
from support import QUICK, ROOT, fitted, houses
from xgboost import XGBRegressor

from tcr_automl import Result, RetrofitRegressor, TcrError
from tcr_automl.boosting.splits import Split
from tcr_automl.report import batch_page
from tcr_automl.result import folder
from tcr_automl.search import plan
from tcr_automl.search.remeasure import FRESH
from tcr_automl.search.trainer import Trainer

HOSTILE = "<script>x</script> $x$ größe 日"


@pytest.fixture(scope="module")
def result():
    rows = (
        houses(2000)
        .with_columns(pl.col("district").replace("007", "<img src=x> secret"))
        .rename({"age": "</td><b>$a$"})
    )
    model = RetrofitRegressor(XGBRegressor(n_estimators=25), **QUICK | {"methods": None, "n_trials": 24, "stack": True})
    return model.fit(rows.drop("price"), rows["price"].alias(HOSTILE)).result_


def test_the_page_is_whole_offline_and_small(result):
    page = result.report(rows=True)
    assert result.verdict in html.unescape(page)
    assert page.count("<svg") == 12 and len(page.encode()) < 1_000_000
    assert not re.search(r'(src|href)="(?!#)', page)
    assert "srcdoc=" in result._repr_html_()


def test_the_contents_lead_to_every_section_and_every_chart_has_a_title(result):
    page = result.report(rows=True)
    assert set(re.findall(r'<a href="#(\w+)"', page)) == set(re.findall(r'<h2 id="(\w+)"', page))
    assert page.count("</h3><svg") == page.count("<svg")


def test_the_figures_agree_with_one_another_and_with_result_json(result, tmp_path):
    page = (result.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    saved = folder.read_summary(tmp_path)
    evidence, models = saved["evidence"], table(page, "model-scores")
    leader, new = models[0], next(row for row in models if "deploy" in row["Model"])
    errors = [figure(row["RMSE"]) for row in (new, leader)]
    assert errors == pytest.approx([evidence["error"], evidence["leader_error"]], rel=1e-3)
    for said in (result.verdict, text(page, "gain"), new["Against your original model"]):
        assert gain(said) == pytest.approx(evidence["gain"], abs=6e-4)
    assert gain(text(page, "certainty")) == pytest.approx(evidence["least_gain"], abs=6e-4)
    assert figure(table(page, "steps")[-1]["RMSE"]) == errors[0]
    assert figure(table(page, "deciles")[-1]["Rows"]) == evidence["rows"]
    totals = [figure(list(row.values())[1]) for row in table(page, "totals")]
    assert totals[0] == pytest.approx(result.outcome.sample.y.sum(), abs=1)
    assert (totals[2] - totals[0]) / evidence["rows"] == pytest.approx(saved["costs"]["stack"]["bias"], abs=0.01)
    assert text(page, "advice") == " ".join(saved["advice"]).replace("`", "")
    check_each_change_follows_from_its_table(page, "RMSE")


def test_every_figure_follows_from_the_page_where_the_weightings_had_a_sample_of_the_rows(monkeypatch):
    monkeypatch.setattr(plan, "_sampled", lambda split, *_: Split(split.train[::2], split.test))
    result = fitted(houses(2000), metric="mae").result_
    scores = dict(result.comparison["method", "score"].rows())
    gains = dict(result.comparison["method", "gain"].rows())
    assert gains["challenger"] == pytest.approx(1 - scores["challenger"] / scores["control on all rows"])
    assert gains["tcr"] == pytest.approx(1 - scores["tcr"] / scores["control"])
    page = result.report()
    assert list(table(page, "model-scores")[0])[:2] == ["Model", "MAE"]
    check_each_change_follows_from_its_table(page, "MAE")


def test_the_steps_start_from_the_control_where_the_source_was_not_measured(result):
    known = {name: one for name, one in result.outcome.predictions.items() if name != "source"}
    steps = Result(replace(result.outcome, predictions=known)).summary()["steps"]
    assert [step["step"] for step in steps] == ["refit", "refinement", "weighting", "stack"]


def test_under_nested_cross_validation_a_weighting_is_labelled_with_what_the_folds_scored(monkeypatch):
    scored, whole_fit = [], Trainer.whole_fit

    def recording(trainer, candidate, split, seed, deadline):
        if candidate.method == "tcr" and seed == FRESH:
            scored.append(candidate.label)
        return whole_fit(trainer, candidate, split, seed, deadline)

    monkeypatch.setattr(Trainer, "whole_fit", recording)
    options = {"methods": {"tcr": {"factor": [0.9, 0.8, 0.7]}}, "refine": False}
    result = fitted(houses(200), XGBRegressor(n_estimators=5), **options).result_
    label = table(result.report(), "weighting-scores")[-1]["Setting that was scored"]
    counts = Counter(scored[:5])
    assert len(counts) > 1
    assert all(f"{setting} ({count} of 5)" in label for setting, count in counts.items())


def test_a_kept_model_is_not_green_and_comes_with_a_next_step():
    result = fitted(houses(2000), min_gain=0.5, refine=False).result_
    page = result.report()
    assert "Keep your original model" in page and not re.search(r'class="[^"]*won', page)
    assert "refine=True" in text(page, "advice")
    assert "Tuning trials" not in page and "tuning trial" not in page


def test_a_leader_that_is_not_first_on_the_leaderboard_is_named_beside_the_verdict(result):
    setup = result.outcome.setup
    note = f"The leader is {setup.leader.name}, the best by mae."
    page = Result(replace(result.outcome, setup=replace(setup, notes=(note,)))).report()
    assert note in page.partition('class="cards"')[0]


def test_a_quantile_is_checked_by_its_coverage():
    source = XGBRegressor(n_estimators=25, objective="reg:quantileerror", quantile_alpha=0.9)
    result = fitted(houses(2000), source, methods=[], refine=False).result_
    deployed = result.outcome.predictions["challenger" if result.promoted else "leader"]
    shown = table(result.report(), "deciles")[-1]["At or below"]
    assert figure(shown.rstrip("%")) == pytest.approx(100 * np.mean(result.outcome.sample.y <= deployed), abs=0.06)


def test_in_a_browser_users_text_is_text_and_a_phone_need_not_scroll_sideways(result, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("needs Chromium")
    probe = """<body><iframe width=360 srcdoc="%s" onload="const d = this.contentDocument, root = d.documentElement;
        document.title = JSON.stringify({
            injected: d.querySelectorAll('script, img').length, spare: root.clientWidth - root.scrollWidth,
            clipped: [...d.querySelectorAll('table')].filter(t => t.offsetWidth > t.parentNode.clientWidth).length,
            plotted: [...d.querySelectorAll('svg text')].map(one => one.textContent)})"></iframe>"""
    (tmp_path / "probe.html").write_text(
        '<meta charset="utf-8">' + probe % html.escape(result.report(rows=True)), encoding="utf-8"
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync"
    root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    arguments = [
        browser,
        *flags.split(),
        *root,
        f"--user-data-dir={tmp_path / 'profile'}",
        "--dump-dom",
        (tmp_path / "probe.html").as_uri(),
    ]
    dom = subprocess.run(arguments, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    assert (seen["injected"], seen["spare"], seen["clipped"]) == (0, 0, 0)
    assert f"Predicted {HOSTILE}" in seen["plotted"]


def test_analyses_and_baselines_appear_on_request(result):
    assert "Adversarial" not in result.report()
    page = result.analyse("misalignment", "adversarial", "proxies").add_baselines(["lowess"]).report()
    assert all(title in page for title in ("Adversarial validation", "Weighted misalignment", "Proxy against exact"))
    assert result.comparison.filter(method="lowess")["r2"].item() > 0.8


def test_the_index_links_ranks_and_lists_failures(result):
    entries = [
        batch_page.Entry(f"<b>set #{at}", [result.summary() | {"test": {"gain": 0.1, "scores": {}}}]) for at in range(4)
    ]
    page = batch_page.render([*entries, batch_page.Entry("bad", error="no <i>target")])
    assert 'href="%3Cb%3Eset%20%230/report.html"' in page and "no &lt;i&gt;target" in page and "<b>set" not in page
    assert "Placebo" in [row["Method"] for row in table(page, "ranking")]
    assert "misses the best factor" in page


def test_the_index_renders_a_summary_of_format_1():
    old = json.loads((ROOT / "tests/result/format_1/saved/result.json").read_text(encoding="utf-8"))
    page = batch_page.render([batch_page.Entry("old", [old])])
    assert old["verdict"] in html.unescape(page)
    assert [row["Method"] for row in table(page, "ranking")] == ["Placebo"]


def test_a_failed_save_loses_nothing_and_a_swapped_model_is_noticed(result, tmp_path, monkeypatch):
    saved = folder.read_files(result.save(tmp_path))
    monkeypatch.setattr(folder, "write_json", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        result.save(tmp_path, rows=False)
    assert folder.read_files(tmp_path) == saved
    assert folder.read_summary(tmp_path)["format_version"] == 2
    (tmp_path / "stack.json").write_bytes(b"other")
    with pytest.raises(TcrError, match="not the one"):
        folder.read_summary(tmp_path)
