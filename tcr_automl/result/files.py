"""Writes the files that describe a run's model."""

from pathlib import Path
from typing import Any

import yaml

from tcr_automl.data.new_rows import formats_of
from tcr_automl.intervals import conformal
from tcr_automl.outcome.outcome import Outcome
from tcr_automl.portable import files as portable_files
from tcr_automl.report.summary import plain
from tcr_automl.result import folder
from tcr_automl.result.calibration import Calibration
from tcr_automl.result.deployed import Deployed


def write_model(draft: Path, outcome: Outcome, deployed: Deployed, native: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Returns the `model` entry of result.json. `native` holds the source's and the challenger's parameters."""
    archive, encoding = outcome.archive, outcome.setup.encoding
    saved = archive.save(deployed.model, outcome.best_single_model, draft)
    params = {
        "model": archive.blueprint(deployed.model),
        "members": deployed.members,
        **native,
        "encoding": {"columns": encoding.columns, "levels": encoding.levels, "layout": encoding.layout},
    }
    text = yaml.safe_dump(plain(params), sort_keys=False, allow_unicode=True)
    (draft / "params.yaml").write_text(text, encoding="utf-8")
    deployed.rows.write_parquet(draft / "rows.parquet")
    if (added := deployed.added_rows(outcome.setup.target)) is not None:
        added.write_parquet(draft / "added_rows.parquet")
    if networks := deployed.networks:
        folder.write_json(draft / "networks.json", networks, indent=None)
    return dict(plain(saved)) | {"sha256": folder.file_hash(draft / saved["file"])}


def write_calibrated(draft: Path, calibration: Calibration, summary: dict[str, Any]) -> None:
    """Writes the deployed model's intervals, and the portable model with its own."""
    outcome = calibration.outcome
    if calibration.deployed:
        calibration.deployed.write(draft / conformal.FILE)
    if outcome.portable is None or calibration.portable is None:
        return
    formats = formats_of(outcome.setup.kinds, outcome.setup.encoding.levels, summary.get("formats", {}))
    words, number = summary.get("config", {}).get("missing", []), summary["model"].get("missing")
    for_numbers = words if number is None else [*words, str(number)]
    markers = {name: for_numbers if format.kind == "number" else words for name, format in formats.items()}
    portable_files.write_portable(outcome.portable.model, formats, markers, draft / portable_files.FOLDER)
    calibration.portable.write(draft / portable_files.FOLDER / conformal.FILE)
