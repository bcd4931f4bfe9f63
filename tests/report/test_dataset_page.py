import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import polars as pl
import pytest
from support import QUICK, houses
from xgboost import XGBRegressor

from tcr_automl import Result, RetrofitRegressor, TcrError
from tcr_automl.report import batch_page
from tcr_automl.result import folder

HOSTILE = "<script>x</script> $x$ größe 日"


@pytest.fixture(scope="module")
def result():
    table = (
        houses(2000)
        .with_columns(pl.col("district").replace("007", "<img src=x> secret"))
        .rename({"age": "</td><b>$a$"})
    )
    model = RetrofitRegressor(XGBRegressor(n_estimators=25), **QUICK | {"methods": None, "n_trials": 24, "stack": True})
    return model.fit(table.drop("price"), table["price"].alias(HOSTILE)).result_


def test_the_page_is_whole_offline_and_small(result):
    page = result.report()
    assert html.escape(result.verdict).replace("&#x27;", "&#39;") in page
    assert page.count("<svg") == 12 and len(page.encode()) < 1_000_000
    assert not re.search(r'(src|href)="(?!#)', page)
    assert "srcdoc=" in result._repr_html_()


def test_the_steps_start_from_the_control_where_the_source_was_not_measured(result):
    known = {name: one for name, one in result.outcome.predictions.items() if name != "source"}
    assert "less RMSE than the control" in Result(replace(result.outcome, predictions=known)).report()


def test_rows_can_be_left_out(result):
    assert "secret" in result.report() and "holds rows of the data" in result.report()
    assert "secret" not in result.report(rows=False) and "holds rows" not in result.report(rows=False)


def test_in_a_browser_users_text_is_text_and_a_phone_need_not_scroll_sideways(result, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("needs Chromium")
    probe = """<body><iframe width=360 srcdoc="%s" onload="const d = this.contentDocument, root = d.documentElement;
        document.title = JSON.stringify({
            injected: d.querySelectorAll('script, img').length, spare: root.clientWidth - root.scrollWidth,
            plotted: [...d.querySelectorAll('svg text')].map(one => one.textContent)})"></iframe>"""
    (tmp_path / "probe.html").write_text(
        '<meta charset="utf-8">' + probe % html.escape(result.report()), encoding="utf-8"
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
    assert (seen["injected"], seen["spare"]) == (0, 0) and HOSTILE in seen["plotted"]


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
    assert "tcr (best)" in page and "misses the best factor" in page


def test_a_failed_save_loses_nothing_and_a_swapped_model_is_noticed(result, tmp_path, monkeypatch):
    saved = {file.name: file.read_bytes() for file in result.save(tmp_path).iterdir()}
    monkeypatch.setattr(folder, "write_json", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        result.save(tmp_path, rows=False)
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == saved
    assert folder.read_summary(tmp_path)["format_version"] == 2
    (tmp_path / "stack.json").write_bytes(b"other")
    with pytest.raises(TcrError, match="not the one"):
        folder.read_summary(tmp_path)
