"""A real H2O, with a password, behind a proxy that misbehaves."""

import itertools
import ssl
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import h2o
import pytest
import trustme
from h2o.backend import H2OConnection
from h2o.exceptions import H2OServerError
from h2o.job import H2OJob
from h2o_support import TABLE, lone
from proxy import CUT, DROP, HANG, Proxy
from support import QUICK, houses

from tcr_automl import retrofit
from tcr_automl.backends.h2o import frames, rest
from tcr_automl.backends.h2o.building import Workshop
from tcr_automl.backends.h2o.server import connect
from tcr_automl.clock import Deadline
from tcr_automl.errors import ClusterError


@pytest.fixture
def proxy(server):
    with Proxy(server.url) as proxy:
        connect(proxy.url, server.auth)
        yield proxy
        server.connect()


@pytest.fixture
def https_proxy(server, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with Proxy(server.url, tls) as proxy:
        yield proxy
        server.connect()


def test_polls_and_downloads_that_fail_are_sent_again(proxy, upload):
    model = lone(upload(TABLE))
    proxy.fail("GET /3/Jobs/", [502, None, DROP, None, 503])
    proxy.fail("GET /3/DownloadDataset", [CUT, 504])
    assert retrofit(model, **QUICK).promoted
    assert not [fault for faults in proxy.faults.values() for fault in faults]


def test_a_poll_that_is_lost_on_the_way_is_sent_again(proxy, upload):
    h2o.connection().timeout_interval = 5
    proxy.fail("GET /3/Jobs/", [HANG])
    assert upload(houses(20)).nrows == 20


def test_a_cluster_that_falls_silent_ends_the_retrofit_after_one_timeout(proxy, upload):
    model, silent_since = lone(upload(TABLE)), []

    def silence_from_the_first_model_on():
        while not any("ModelBuilders" in request for request in proxy.seen):
            yield None
        silent_since.append(time.monotonic())
        yield from itertools.repeat(HANG)

    proxy.seen.clear()
    proxy.fail("", silence_from_the_first_model_on())
    h2o.connection().timeout_interval = 2
    with pytest.raises(ClusterError, match=r"^H2O at \S+ gave no answer for 2 s: the request timed out\.$"):
        retrofit(model, **QUICK | {"n_jobs": 1})
    assert time.monotonic() - silent_since[0] < 8


def test_a_request_that_starts_a_job_is_not_sent_twice(proxy, upload):
    proxy.fail("POST /3/Parse", [None, 502])  # The first is the request for the parser's setup.
    with pytest.raises(ClusterError, match="HTTP 502"):
        upload(houses(20))
    assert proxy.seen.count("POST /3/Parse") == 1


def test_the_users_own_requests_are_left_alone_even_during_ours(proxy):
    proxy.fail("GET /3/About", [502])
    with rest.quiet(), ThreadPoolExecutor(1) as users_thread, pytest.raises(H2OServerError):
        users_thread.submit(h2o.api, "GET /3/About").result()
    assert h2o.connection().timeout_interval is None


def test_overlapping_calls_leave_global_state_as_it_was(monkeypatch):
    monkeypatch.setattr(H2OJob, "__PROGRESS_BAR__", True)
    before, entered, may_leave = (H2OConnection.request, list(warnings.filters)), threading.Event(), threading.Event()

    @rest.quiet()
    def later_call():
        entered.set()
        may_leave.wait(10)
        return H2OJob.__PROGRESS_BAR__

    with ThreadPoolExecutor(1) as pool:
        with rest.quiet():
            shows_bars = pool.submit(later_call)
            entered.wait(10)
        may_leave.set()
    assert not shows_bars.result()
    assert H2OJob.__PROGRESS_BAR__ and (H2OConnection.request, warnings.filters) == before


def test_a_refused_setting_is_one_sentence_with_the_cause(upload):
    frame, params = upload(houses(50)).frame_id, {"model_id": "refused", "learn_rate": 7}
    with pytest.raises(ClusterError, match=r"^H2O refused to train a xgboost model: .*learn_rate must be between.*\.$"):
        Workshop().train("xgboost", params, frame, ["area"], "price", Deadline())


def test_any_other_error_of_h2os_is_one_sentence_with_the_cause(server):
    with pytest.raises(ClusterError, match=r"^H2O reports an error: .*no_such_frame.*\.$"):
        rest.assign("copy", "(cols_py no_such_frame [0])")


def test_https_works_once_its_certificate_is_trusted(server, https_proxy, upload, tmp_path, monkeypatch):
    with pytest.raises(ClusterError, match=r"certificate is not trusted.*REQUESTS_CA_BUNDLE"):
        connect(https_proxy.url, server.auth)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    connect(f"{https_proxy.url}/", server.auth)
    table = houses(20)
    assert frames.download(upload(table).frame_id)["district"].equals(table["district"])
    assert any("DownloadDataset" in request for request in https_proxy.seen)


def test_a_wrong_password_is_named_and_not_shown(server):
    with pytest.raises(ClusterError, match="refuses the user name or the password") as refused:
        connect(server.url, (server.auth[0], "open sesame"))
    assert "sesame" not in str(refused.value)
