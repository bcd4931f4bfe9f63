"""Installs the project into .venv if need be, then runs the demo or the tests. It needs only Python and Java.

python3 scripts/dev.py demo
python3 scripts/dev.py test [pytest options]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HOME = ROOT / ".venv"
PYTHON = HOME / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
TASKS = {
    "demo": (".", ["-m", "tcr_automl", "run", "configs/demo.yaml", "--out", "runs/demo"]),
    "test": (".[test]", ["-m", "pytest", "--numprocesses=2", "--dist=loadfile"]),
    "lint": (".[test,lint]", ["-m", "ruff", "check"]),
}


def install(requirement: str) -> None:
    stamp, wanted = HOME / f"installed {requirement}.toml", (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing into {HOME} ...", flush=True)
    if not PYTHON.exists():
        venv.create(HOME, with_pip=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--editable", requirement], cwd=ROOT, check=True)
    stamp.write_bytes(wanted)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, arguments = TASKS[sys.argv[1]]
    install(requirement)
    # Two test processes share the cores, and XGBoost's idle threads would otherwise spin on them.
    os.environ |= {"OMP_WAIT_POLICY": "passive"} if sys.argv[1] == "test" else {}
    sys.exit(subprocess.run([PYTHON, *arguments, *sys.argv[2:]], cwd=ROOT, check=False).returncode)
