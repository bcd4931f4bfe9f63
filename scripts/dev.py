"""Installs the project into .venv if need be, then runs the demo or the tests. It needs only Python and Java.

python3 scripts/dev.py install
python3 scripts/dev.py demo
python3 scripts/dev.py test [pytest options]
"""

import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
# Each task has its extras, and the arguments for Python.
TASKS = {
    "install": ([], ["-m", "tcr_automl", "--help"]),
    "demo": ([], ["-m", "tcr_automl", "run", "configs/demo.yaml", "--out", "runs/demo"]),
    "test": (["test"], ["-m", "pytest", "--numprocesses=2", "--dist=loadfile"]),
    "lint": (["test", "lint"], ["-m", "ruff", "check"]),
}


def requirements(extras: list[str]) -> list[str]:
    """This environment is ours alone, so XGBoost's build without CUDA can take the usual one's place. macOS has one."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = project["dependencies"] + [one for extra in extras for one in project["optional-dependencies"][extra]]
    return wanted if sys.platform == "darwin" else [one.replace("xgboost", "xgboost-cpu") for one in wanted]


def install(extras: list[str]) -> None:
    stamp, wanted = HOME / "installed.txt", requirements(extras)
    if stamp.exists() and set(wanted) <= set(stamp.read_text().splitlines()):
        return
    print(f"Installing into {HOME} ...", flush=True)
    if not PYTHON.exists():
        venv.create(HOME, with_pip=True, symlinks=sys.platform != "win32")
    for arguments in (wanted, ["--no-deps", "--editable", "."]):
        subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", *arguments], cwd=ROOT, check=True)
    stamp.write_text("\n".join(wanted))


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    extras, arguments = TASKS[sys.argv[1]]
    install(extras)
    # Two test processes share the cores, and XGBoost's threads would spend their time waiting for one another.
    os.environ |= {"OMP_THREAD_LIMIT": "1"} if sys.argv[1] == "test" else {}
    sys.exit(subprocess.run([PYTHON, *arguments, *sys.argv[2:]], cwd=ROOT, check=False).returncode)
