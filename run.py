"""Set up .venv in this checkout, then run the demo or the tests: `python3 run.py demo|test [ARGUMENT...]`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent
ENVIRONMENT = CHECKOUT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
VERSION = (CHECKOUT / ".python-version").read_text().strip()
TASKS = {
    "demo": (".", ["millsight", "demo"]),
    "test": (".[dev]", ["pytest", "-q", "-n", "3", "--dist", "loadfile", "--no-loadscope-reorder"]),
}


def is_right(python: list[str]) -> bool:
    if not shutil.which(python[0]):
        return False
    answer = subprocess.run([*python, "--version"], cwd=CHECKOUT, capture_output=True, text=True)
    return answer.stdout.startswith(f"Python {VERSION}.")


def create_environment() -> None:
    python = next(filter(is_right, ([sys.executable], [f"python{VERSION}"], ["py", f"-{VERSION}"])), None)
    if python is None:
        sys.exit(f"Millsight needs Python {VERSION}: install it beside this one, as python{VERSION} on PATH")
    subprocess.check_call([*python, "-m", "venv", "--clear", ENVIRONMENT], cwd=CHECKOUT)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    package, command = TASKS[sys.argv[1]]
    if not is_right([str(PYTHON)]):
        create_environment()
    print(f"Installing into {ENVIRONMENT}", flush=True)
    install = [PYTHON, "-m", "pip", "install", "-q", "-c", "constraints.txt", "-e", package]
    sys.exit(
        subprocess.call(install, cwd=CHECKOUT)
        or subprocess.call([PYTHON, "-m", *command, *sys.argv[2:]], cwd=CHECKOUT)
    )
