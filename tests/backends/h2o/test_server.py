"""Starting our own H2O. CI also runs the first test on the newest Java."""

import tempfile

import polars as pl
import psutil
import pytest
from h2o_support import lone
from hypothesis import given
from hypothesis import strategies as st
from support import QUICK, houses, until

from tcr_automl import TcrError, retrofit
from tcr_automl.backends.h2o import frames
from tcr_automl.backends.h2o.server import LocalServer, full_url


@pytest.fixture
def temp_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "my temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def test_h2o_starts_and_trains_with_an_ascii_charset_and_a_space_in_its_path(server, temp_folder, monkeypatch):
    table = houses(500).with_columns(pl.col("district").replace({"7": "Zürich", "007": "Genève"}), größe=1)
    expected = retrofit(lone(frames.upload(table, "accented")), **QUICK)
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("_JAVA_OPTIONS", "-Dfile.encoding=US-ASCII")  # This overrides our own flag.
    try:
        with LocalServer(memory="1g") as local:
            local.connect()
            frame = frames.upload(table, "accented")
            assert frames.download("accented")["district", "größe"].equals(table["district", "größe"])
            assert retrofit(lone(frame), **QUICK).verdict == expected.verdict
    finally:
        server.connect()
    assert not list(temp_folder.iterdir())


def test_a_terminated_watchdog_takes_the_jvm_and_its_folder_along(temp_folder):
    with LocalServer(memory="1g") as local:
        watchdog = psutil.Process(local.process.pid)
        until(lambda: list(temp_folder.glob("*/ice")))
        (java,) = watchdog.children()
        watchdog.terminate()
        local.process.wait(30)
        assert not java.is_running() and not list(temp_folder.iterdir())


@pytest.mark.parametrize(
    ("url", "full"),
    [
        ("http://localhost:54321/", "http://localhost:54321"),
        ("https://h2o.example.com", "https://h2o.example.com:443"),
        ("HTTP://h2o.example.com/team/h2o/", "http://h2o.example.com:80/team/h2o"),
    ],
)
def test_an_address_needs_no_port_and_may_end_in_a_slash(url, full):
    assert full_url(url) == full


@pytest.mark.parametrize("url", ["localhost:54321", "ftp://host:21", "http://host:port", "http://", "http://[::1]:1"])
def test_an_address_that_h2o_cannot_use_is_named(url):
    with pytest.raises(TcrError, match="Write it as http://host:54321"):
        full_url(url)


@given(st.text(min_size=1))
def test_a_password_in_the_address_is_refused_and_not_shown(password):
    with pytest.raises(TcrError, match=r"^Put credentials in H2O_USERNAME and H2O_PASSWORD, not in the address\.$"):
        full_url(f"http://user:{password}@host:54321")
