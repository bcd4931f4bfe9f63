import os
import sys
from subprocess import CompletedProcess

import h2o
import matplotlib
import pytest
from hypothesis import HealthCheck, settings
from support import houses

from tcr_automl.backends.h2o import frames, rest
from tcr_automl.backends.h2o.server import LocalServer
from tcr_automl.cli import main
from tcr_automl.search import members

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# The tests' JVMs are short-lived, and would spend much of their time on optimising code.
os.environ["JAVA_TOOL_OPTIONS"] = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
members.TRIAL_EPOCHS = 20  # Without a clock, the networks would take most of the time of any test that stacks.
matplotlib.use("agg")  # H2O's explanations draw through pyplot, which must not open a window.


@pytest.fixture(scope="session")
def server():
    with LocalServer(memory="3g") as local:
        local.connect()
        yield local
        h2o.connection().close()


@pytest.fixture
def cli(server, monkeypatch, capfd):
    """Runs a command in this process, which spares it the imports and, for `predict`, a JVM of its own."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tcr-automl", *map(str, arguments)])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        if not h2o.connection().connected:  # A batch closes the connection that it made.
            server.connect()
        return CompletedProcess(arguments, ended.value.code, *capfd.readouterr())

    return run


class Clock:
    """It stands still unless a test moves it, or gives it a tick for each time that it is read."""

    time, tick = 0.0, 0.0

    def __call__(self):
        self.time += self.tick
        return self.time


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr("tcr_automl.clock.monotonic", controlled := Clock())
    return controlled


@pytest.fixture
def upload(server):
    return lambda table: frames.upload(table, rest.new_key("test"))


@pytest.fixture(scope="session")
def stacked(server):
    """AutoML with H2O's defaults for cross-validation, and an ensemble on top."""
    from h2o.automl import H2OAutoML

    frame = frames.upload(houses(700), "houses")
    run = H2OAutoML(
        max_models=3, nfolds=3, seed=1, include_algos=["XGBoost", "GLM", "StackedEnsemble"], project_name="stacked"
    )
    run.train(y="price", training_frame=frame)
    assert run.leader.algo == "stackedensemble"
    return run
