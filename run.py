"""Set up .venv in this checkout, then run the demo or the tests: `python3 run.py demo|test [ARGUMENT...]`."""

import os
import subprocess
import sys
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
ENVIRONMENT = CHECKOUT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TASKS = {
    "demo": (".", ["millsight", "demo"]),
    "test": (".[dev]", ["pytest", "-q", "-n", "3", "--dist", "loadfile"]),
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    package, command = TASKS[sys.argv[1]]
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    print(f"Installing into {ENVIRONMENT}", flush=True)
    install = [PYTHON, "-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", package]
    sys.exit(
        subprocess.call(install, cwd=CHECKOUT)
        or subprocess.call([PYTHON, "-m", *command, *sys.argv[2:]], cwd=CHECKOUT)
    )
