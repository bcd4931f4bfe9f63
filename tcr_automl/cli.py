"""The `tcr-automl` command. Its imports are lazy, so `--help` answers at once."""

import io
import logging
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tcr_automl import logs
from tcr_automl.errors import ClusterError, TcrError
lazy from tcr_automl.backends.h2o import session
lazy from tcr_automl.batch import config
lazy from tcr_automl.batch.audit import LabelledFile
lazy from tcr_automl.batch.predict import predict as score
lazy from tcr_automl.batch.runner import Batch, check
lazy from tcr_automl.batch.store import Store
lazy from tcr_automl.data.settings import Reading
lazy from tcr_automl.data.writing import beside, check_output, is_parquet, write_table
lazy from tcr_automl.report.terminal import Terminal, text

app = typer.Typer(
    help="Retrofit H2O AutoML regression models, and get an honest verdict on the gain.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
FAILED, BAD_INPUT = 1, 2
SIGNALLED = 128  # A shell adds the number of the signal that ended a command to this.


def _show_log(context: typer.Context, verbose: bool) -> bool:
    context.with_resource(logs.in_terminal(verbose=verbose))
    return verbose


Data = Annotated[Path, typer.Argument(help="A CSV, TSV, Parquet or xlsx file, or a quoted glob.")]
OutFile = Annotated[Path | None, typer.Option(help="A .csv, .tsv or .parquet file. Default: CSV on standard output.")]
OutFolder = Annotated[Path, typer.Option(help="Folder for the results.")]
Ignore = Annotated[list[str] | None, typer.Option(help="A column to leave out. May be repeated.")]
Missing = Annotated[list[str] | None, typer.Option(help="A value that means missing. May be repeated.")]
Types = Annotated[
    list[str] | None, typer.Option("--column-type", help="NAME=number, category, date or time. May be repeated.")
]
Header = Annotated[bool | None, typer.Option(help="Without a header, columns are column_1, column_2 and so on.")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook.")]
Encoding = Annotated[str | None, typer.Option(help="Needed beyond UTF-8, UTF-16 and Windows-1252.")]
Decimal = Annotated[str | None, typer.Option(help="The decimal mark, where the file leaves it open.")]
DateOrder = Annotated[str | None, typer.Option(help="dmy or mdy, where the file leaves it open.")]
Verbose = Annotated[bool, typer.Option("--verbose", callback=_show_log, help="Show the log, with any traceback.")]
Scheduler = Annotated[str | None, typer.Option(help="Address of a Dask scheduler whose workers do the work.")]


def _reading(context: typer.Context) -> dict[str, Any]:
    """The reading options that were given."""
    given = {
        name: value
        for name, value in context.params.items()
        if name in Reading.model_fields and value not in (None, (), [])
    }
    if "column_types" in given:
        given["column_types"] = dict(pair.rpartition("=")[::2] for pair in given["column_types"])
    return Reading.validated(**given).model_dump(exclude_unset=True)


def _batch(config: Any, base: Path, out: Path, *, only_check: bool = False) -> None:
    terminal, first = Terminal(), config.datasets[0]
    if not (only_check or config.scheduler or first.h2o.url or first.report.baselines_only):
        session.start(first.h2o.memory, first.h2o.threads)  # Java starts while Python imports
    if only_check:
        entries = [entry for _, entry, _ in check(config, base, terminal, show_columns=True)]
    else:
        entries = Batch(config, base, Store(out), terminal).run()
        terminal.verdicts([entry.row() for entry in entries])
        terminal.console.print(text(f"Reports: {out / 'index.html'}"))
    if any(entry.error for entry in entries):
        if not only_check:
            terminal.console.print(text(f"Log: {Store(out).log}"))
        raise typer.Exit(FAILED)


@app.command()
def run(
    context: typer.Context,
    source: Annotated[Path, typer.Argument(metavar="CONFIG_OR_DATA", help="A YAML batch file, or one data file.")],
    target: Annotated[str | None, typer.Option(help="The column to predict, for a data file.")] = None,
    automl_seconds: Annotated[int | None, typer.Option(min=1, help="AutoML's time. Default: 60.")] = None,
    time_budget: Annotated[float | None, typer.Option(help="The retrofit's time. Default: 60.")] = None,
    out: OutFolder = Path("runs"),
    check: Annotated[bool, typer.Option("--check", help="Show how each column is read, and train nothing.")] = False,
    scheduler: Scheduler = None,
    ignore: Ignore = None,
    missing: Missing = None,
    column_types: Types = None,
    header: Header = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    verbose: Verbose = False,
) -> None:
    """Run AutoML, retrofit it and write reports. The same command resumes a batch that was stopped."""
    dataset = _reading(context) | ({"ignore": ignore} if ignore else {}) | ({"target": target} if target else {})
    dataset |= {} if automl_seconds is None else {"automl": {"max_runtime_secs": automl_seconds}}
    dataset |= {} if time_budget is None else {"retrofit": {"time_budget": time_budget}}
    if source.suffix.lower() in (".yaml", ".yml"):
        if dataset:
            raise TcrError(f"With a config, set {', '.join(dataset)} in the file, and not on the command line.")
        batch, base = config.load(source), source.parent
    elif target is None:
        raise TcrError(f"Name the column of {source} to predict with --target. A config's name must end in .yaml.")
    else:
        batch, base = config.validate({"datasets": [{"path": str(source)} | dataset]}), Path()
    _batch(batch.model_copy(update={"scheduler": scheduler or batch.scheduler}), base, out, only_check=check)


@app.command()
def demo(out: OutFolder = Path("runs/demo"), verbose: Verbose = False) -> None:
    """Run a batch of about a minute on data that needs no download."""
    _batch(config.load(Path(__file__).with_name("demo.yaml")), Path(), out)


@app.command()
def robustness(
    context: typer.Context,
    data: Data,
    target: Annotated[str, typer.Option(help="The target column.")],
    out: OutFile = None,
    sample_size: Annotated[int | None, typer.Option(help="Give proxy values from a sample of this many rows.")] = None,
    n_jobs: Annotated[int | None, typer.Option(help="Threads. Default: all cores.")] = None,
    scheduler: Scheduler = None,
    ignore: Ignore = None,
    missing: Missing = None,
    column_types: Types = None,
    header: Header = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    verbose: Verbose = False,
) -> None:
    """Write each row with its sensitivity, robustness and partner. Needs no Java."""
    check_output(out, data)
    file = LabelledFile.read(data, _reading(context), target, ignore or [])
    scores = file.robustness(sample_size=sample_size, n_jobs=n_jobs, scheduler=scheduler)
    write_table(beside(file.cells(typed=is_parquet(out)), scores), out)


@app.command()
def audit(
    context: typer.Context,
    data: Data,
    target: Annotated[str, typer.Option(help="The target column.")],
    out: OutFile = None,
    ignore: Ignore = None,
    missing: Missing = None,
    column_types: Types = None,
    header: Header = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    verbose: Verbose = False,
) -> None:
    """Write the rows with the most doubtful label first, each with its line and the expected value. Needs no Java."""
    check_output(out, data)
    file = LabelledFile.read(data, _reading(context), target, ignore or [])
    write_table(file.suspects(typed=is_parquet(out)), out)


@app.command()
def predict(
    context: typer.Context,
    run_dir: Annotated[Path, typer.Argument(help="A saved run: the folder that holds result.json.")],
    data: Data,
    out: OutFile = None,
    coverage: Annotated[float | None, typer.Option(help="Add intervals that hold this share, such as 0.9.")] = None,
    portable: Annotated[bool, typer.Option("--portable", help="Use the portable model, which needs no Java.")] = False,
    missing: Missing = None,
    header: Header = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_order: DateOrder = None,
    verbose: Verbose = False,
) -> None:
    """Score new rows with a saved run, whatever their column order."""
    check_output(out, data)
    scored, notes = score(run_dir, data, _reading(context), typed=is_parquet(out), coverage=coverage, portable=portable)
    for note in notes:
        Terminal().say(data.name, note)
    write_table(scored, out)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A column's name may be beyond the terminal's encoding.
    # A request to stop unwinds as Ctrl-C does, so H2O's keys and our temporary files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(SIGNALLED + number))
    logging.raiseExceptions = False  # A full disk is reported once, and not for each line of the log.
    try:
        app()
    except Exception as error:
        is_expected = isinstance(error, TcrError | OSError)
        Terminal().fail("Error", str(error) if is_expected else logs.trace(error))
        sys.exit(BAD_INPUT if is_expected and not isinstance(error, ClusterError) else FAILED)
