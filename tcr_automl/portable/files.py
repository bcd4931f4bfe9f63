"""The folder of a portable model. `score.py` reads the same files without this package."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xgboost as xgb

from tcr_automl.boosting.encoding import Encoding
from tcr_automl.data.formats import Format
from tcr_automl.networks.network import Network
from tcr_automl.portable.model import NativeMember, NativeModel

FOLDER, DESCRIPTION, SCRIPT = "portable", "model.json", "score.py"


def _write_member(member: NativeMember, file: Path) -> dict[str, Any]:
    entry: dict[str, Any] = {"kind": member.kind, "coefficient": member.coefficient}
    if isinstance(member.model, Network):
        return entry | {"network": member.model.as_dict()}
    file.write_bytes(member.model.save_raw("ubj"))
    return entry | {"booster": file.name}


def write_portable(
    model: NativeModel, formats: Mapping[str, Format], markers: Mapping[str, list[str]], folder: Path
) -> None:
    """`markers` are the values that mean missing in each column."""
    folder.mkdir()
    columns = [
        {"name": name, "missing": markers[name]}
        | formats[name].model_dump(include={"kind", "decimal", "unit", "levels"}, exclude_none=True)
        for name in model.encoding.columns
    ]
    members = [_write_member(one, folder / f"trees-{number}.ubj") for number, one in enumerate(model.members, 1)]
    description = {"layout": model.encoding.layout, "columns": columns, "members": members}
    (folder / DESCRIPTION).write_text(json.dumps(description, ensure_ascii=False), encoding="utf-8")
    shutil.copyfile(Path(__file__).with_name(SCRIPT), folder / SCRIPT)


def _read_member(entry: dict[str, Any], folder: Path) -> NativeMember:
    if "network" in entry:
        return NativeMember(entry["kind"], Network.from_dict(entry["network"]), entry["coefficient"])
    content = bytearray((folder / Path(entry["booster"]).name).read_bytes())
    return NativeMember(entry["kind"], xgb.Booster(model_file=content), entry["coefficient"])


def read_portable(folder: Path) -> NativeModel:
    description = json.loads((folder / DESCRIPTION).read_text(encoding="utf-8"))
    names = [column["name"] for column in description["columns"]]
    levels = {column["name"]: column["levels"] for column in description["columns"] if "levels" in column}
    members = tuple(_read_member(entry, folder) for entry in description["members"])
    return NativeModel(Encoding(names, levels, description["layout"]), members)
