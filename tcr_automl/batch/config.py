"""The batch file."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, TypeAdapter, ValidationError, field_validator, model_validator

from tcr_automl.analysis.baselines import check_names
from tcr_automl.backends.h2o.server import full_url
from tcr_automl.data.settings import Reading
from tcr_automl.errors import TcrError, suggestion
from tcr_automl.problem.options import Options
from tcr_automl.settings import Settings

SHARED = ("automl", "retrofit", "splits", "h2o", "report", "refit")  # set at the top, and overridden by a dataset
RESERVED = ("index.html", "summary.csv", "run.log", "con", "prn", "aux", "nul")
UNSAFE = re.compile(r'[\x00-\x1f/\\:*?"<>|]|^[. ]|[. ]$')
# YAML reads 1e-3 as text, and H2O would refuse it.
_NUMBER: TypeAdapter[Any] = TypeAdapter(Annotated[int | float | str, Field(union_mode="left_to_right")])
LONGEST_NAME = 60
MOST_BYTES, MOST_NODES = 1_000_000, 200_000
MOST_LEVELS = 20
# These keys hold text from a data file, which YAML must not take for a date, a truth value, null or an octal number.
TEXT_KEYS = (
    *("missing", "ignore", "features", "column_names", "column_types", "target", "sheet", "name"),
    *("weights_column", "fold_column", "group_column", "time_column"),
)
YAML_TAG = "tag:yaml.org,2002:"


class Splits(Settings):
    """`repeats` stratified 4:1 splits or, with `folds`, that many rounds of k-fold."""

    repeats: int = Field(default=1, ge=1, le=1000)
    folds: int | None = Field(default=None, ge=2, le=100)
    seed: int = Field(default=0, ge=0)

    @property
    def count(self) -> int:
        return self.repeats * (self.folds or 1)


class Cluster(Settings):
    url: str | None = None
    memory: str | None = Field(default=None, pattern=r"^\d+[mMgG]$")
    threads: int | None = Field(default=None, ge=1)
    timeout: float | None = Field(default=None, gt=0, allow_inf_nan=False)

    @field_validator("url")
    @classmethod
    def _usable(cls, url: str | None) -> str | None:
        return url and full_url(url)


class Report(Settings):
    rows: bool = False
    analyses: list[Literal["misalignment", "adversarial", "proxies"]] = []
    baselines: list[str] = []
    tau: float = Field(default=1.2, gt=0)
    baselines_only: bool = False

    @model_validator(mode="after")
    def _known(self) -> Self:
        check_names(self.baselines)
        if self.baselines_only and not self.baselines:
            raise ValueError("baselines_only needs some baselines")
        return self


class DatasetConfig(Reading):
    name: str | None = None
    path: str | None = None
    sklearn: str | None = None
    openml: int | None = None
    target: str | None = None
    test: str | None = None
    ignore: list[str] = []
    features: list[str] | None = None
    weights_column: str | None = None
    fold_column: str | None = None
    automl: dict[str, Any] = {}
    retrofit: Options = Options()
    splits: Splits = Splits()
    h2o: Cluster = Cluster()
    report: Report = Report()
    refit: bool = False

    @field_validator("ignore", "features", "missing", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | int | float) else value

    @field_validator("name")
    @classmethod
    def _safe(cls, name: str | None) -> str | None:
        if name is not None and (not 0 < len(name) <= LONGEST_NAME or UNSAFE.search(name) or name.lower() in RESERVED):
            raise ValueError(
                f"{name!r} cannot name a folder: use up to {LONGEST_NAME} characters, with no path in them"
            )
        return name

    @field_validator("automl")
    @classmethod
    def _automl_takes(cls, settings: dict[str, Any]) -> dict[str, Any]:
        from tcr_automl.backends.h2o.automl import automl_keys

        valid = automl_keys()
        for key in settings.keys() - valid:
            raise ValueError(f"H2OAutoML takes no {key!r} here. {suggestion(key, sorted(valid))}")
        return {
            key: _NUMBER.validate_python(value) if isinstance(value, str) else value for key, value in settings.items()
        }

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if sum(source is not None for source in (self.path, self.sklearn, self.openml)) != 1:
            raise ValueError("give exactly one of path, sklearn and openml")
        if self.path and not self.target:
            raise ValueError("name the target column")
        if self.test and self.splits.count > 1:
            raise ValueError("a test file is the one split, so set splits: 1 for this dataset")
        return self

    @property
    def source(self) -> str:
        return self.path or self.sklearn or f"openml_{self.openml}"


class Config(Settings):
    datasets: list[DatasetConfig] = Field(min_length=1)
    scheduler: str | None = None


def _merged(document: dict[str, Any]) -> dict[str, Any]:
    """Each dataset with the top level's sections beneath its own."""

    def section(holder: dict[str, Any], key: str) -> Any:
        value = holder.get(key)
        return {"repeats": value} if key == "splits" and isinstance(value, int) else value

    def merge(dataset: Any) -> Any:
        if not isinstance(dataset, dict):
            return dataset
        merged = {key: value for key, value in dataset.items() if key not in SHARED}
        for key in SHARED:
            top, own = section(document, key), section(dataset, key)
            value = top | own if isinstance(top, dict) and isinstance(own, dict) else top if own is None else own
            merged |= {} if value is None else {key: value}
        return merged

    rest = {key: value for key, value in document.items() if key not in SHARED}
    return rest | ({"datasets": [*map(merge, rest["datasets"])]} if isinstance(rest.get("datasets"), list) else {})


def _names_at(location: tuple[Any, ...]) -> list[str]:
    if len(location) == 1:
        return [*Config.model_fields, *SHARED]
    holder: Any = DatasetConfig if len(location) == 3 else DatasetConfig.model_fields[location[2]].annotation
    return list(holder.model_fields)


def _explain(problem: Any, document: dict[str, Any], lines: dict[tuple[Any, ...], int]) -> str:
    location = place = tuple(problem["loc"])
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "extra_forbidden":
        message = f"unknown key. {suggestion(location[-1], _names_at(location))}"
    elif named := re.match(r"H2OAutoML takes no '(.*?)'", message):
        place = (*location, named[1])
    if len(place) > 2 and place[2] in SHARED and place[2] in document and place not in lines:
        place = place[2:]
    line = next((lines[place[:end]] for end in range(len(place), 0, -1) if place[:end] in lines), None)
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    return f"{f'line {line}, ' if line else ''}{where}: {message}"


def _with_names(datasets: list[DatasetConfig]) -> list[DatasetConfig]:
    """A dataset is named after its file; where two would clash, after its folder and its target too."""

    def derived(dataset: DatasetConfig, detail: int) -> str:
        path = Path(dataset.source)
        stem = Path(path.name.removesuffix(".gz")).stem.replace("*", "").strip("_-") or path.parent.name
        choices: list[list[str | None]] = [
            [stem],
            [stem, dataset.target],
            [path.parent.name, stem],
            [path.parent.name, path.name, dataset.target],
        ]
        name = UNSAFE.sub("_", "_".join(filter(None, choices[detail]))[-LONGEST_NAME:]) or "dataset"
        return dataset.name or (f"{name}_data" if name.lower() in RESERVED else name)

    names = [derived(dataset, 0) for dataset in datasets]
    for clash in [name for name, count in Counter(map(str.casefold, names)).items() if count > 1]:
        rivals = [at for at, name in enumerate(names) if name.casefold() == clash]
        for detail in (1, 2, 3):
            longer = [derived(datasets[at], detail) for at in rivals]
            if len({name.casefold() for name in longer}) == len(rivals):
                for at, name in zip(rivals, longer, strict=True):
                    names[at] = name
                break
    if twice := [name for name, count in Counter(map(str.casefold, names)).items() if count > 1]:
        raise TcrError(f"Two datasets would share the folder {twice[0]!r}. Give each its own name.")
    return [dataset.model_copy(update={"name": name}) for dataset, name in zip(datasets, names, strict=True)]


def validate(document: Any, lines: dict[tuple[Any, ...], int] | None = None) -> Config:
    if not isinstance(document, dict):
        raise TcrError("A config must be a mapping, such as datasets: [{path: houses.csv, target: price}].")
    try:
        config = Config.model_validate(_merged(document))
    except ValidationError as error:
        problems = dict.fromkeys(_explain(problem, document, lines or {}) for problem in error.errors())
        raise TcrError("\n".join(problems)) from None
    return config.model_copy(update={"datasets": _with_names(config.datasets)})


def _lines(root: Any) -> dict[tuple[Any, ...], int]:
    """The line of each key. YAML lets the last of two equal keys win silently, so that is refused here."""
    lines: dict[tuple[Any, ...], int] = {}
    waiting: list[tuple[tuple[Any, ...], Any]] = [((), root)]
    while waiting:
        place, node = waiting.pop()
        children: list[tuple[Any, Any, Any]] = (
            [(at, item, item) for at, item in enumerate(node.value)] if isinstance(node, yaml.SequenceNode) else []
        )
        if isinstance(node, yaml.MappingNode) and not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
            raise TcrError(f"line {node.start_mark.line + 1}: a key must be a name, and not a list or a mapping.")
        children += (
            [(str(key.value), key, item) for key, item in node.value] if isinstance(node, yaml.MappingNode) else []
        )
        for key, start, item in children:
            if (*place, key) in lines:
                raise TcrError(f"line {start.start_mark.line + 1}: the key {key!r} stands twice. Keep one.")
            if len(lines) > MOST_NODES or len(place) > MOST_LEVELS:
                raise TcrError(
                    f"it expands to more than {MOST_NODES:,} values or {MOST_LEVELS} levels. Use fewer aliases."
                )
            lines[(*place, key)] = start.start_mark.line + 1
            waiting.append(((*place, key), item))
    return lines


def _keep_as_written(node: Any, *, is_text: bool = False) -> None:
    """Marks as text the values under `TEXT_KEYS`, and all dates, which no setting takes."""
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            _keep_as_written(key, is_text=is_text)
            is_unset = value.tag == f"{YAML_TAG}null"
            _keep_as_written(value, is_text=key.value in TEXT_KEYS and not is_unset)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _keep_as_written(item, is_text=is_text)
    elif node is not None:
        kinds = ("timestamp", "bool", "null", "int", "value") if is_text else ("timestamp",)
        if node.tag.removeprefix(YAML_TAG) in kinds:
            node.tag = f"{YAML_TAG}str"


def load(file: Path) -> Config:
    try:
        if file.stat().st_size > MOST_BYTES:
            raise TcrError(f"it is larger than the limit of {MOST_BYTES:,} bytes. Split the batch.")
        loader = yaml.SafeLoader(file.read_bytes())
        root = loader.get_single_node()
        lines = _lines(root)
        _keep_as_written(root)
        return validate(root and loader.construct_document(root), lines)
    except RecursionError:
        raise TcrError(f"Cannot use {file}: it is nested more than {MOST_LEVELS} levels deep. Flatten it.") from None
    except (OSError, yaml.YAMLError, ValueError) as error:
        raise TcrError(f"Cannot use {file}: {error}") from None
