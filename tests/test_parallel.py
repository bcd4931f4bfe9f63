import warnings

import numpy as np
import pytest
from distributed import LocalCluster

from tcr_automl import parallel
from tcr_automl.errors import ClusterError

ON_LOOPBACK = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}


def test_a_scheduler_without_workers_is_named_at_once_and_then_given_up(monkeypatch, caplog):
    monkeypatch.setattr(parallel, "WORKER_WAIT_SECONDS", 0)
    with (
        LocalCluster(n_workers=0, **ON_LOOPBACK) as cluster,
        parallel.executor(cluster.scheduler_address) as executor,
        pytest.raises(ClusterError, match="has no workers"),
    ):
        list(executor.map(max, 1, [2]))
    assert "Waiting up to" in caplog.text


def test_many_rows_reach_the_workers_without_a_warning():
    with (
        LocalCluster(n_workers=1, **ON_LOOPBACK) as cluster,
        parallel.executor(cluster.scheduler_address) as executor,
        warnings.catch_warnings(action="error", category=UserWarning),
    ):
        assert list(executor.map(np.take, np.arange(3_000_000), [7, 9])) == [7, 9]
