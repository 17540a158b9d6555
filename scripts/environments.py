"""Local virtual environments for the scripts, made on first use. Needs only the standard library."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LEAST_PYTHON = (3, 11)
PEER_PACKAGES = ("opencv-contrib-python-headless>=4.10", "numba>=0.61")


def project_python(extras: str = "") -> Path:
    """Return the interpreter of ``.venv``, which runs this checkout; `extras` is such as ``[test]``."""
    return _python_with(ROOT / ".venv", "--editable", f".{extras}")


def peers_python() -> Path:
    """Return the interpreter of ``.venv-peers``. The peers' build of OpenCV cannot be installed beside distrec's."""
    return _python_with(ROOT / ".venv-peers", *PEER_PACKAGES)


def _python_with(folder: Path, *requirements: str) -> Path:
    if sys.version_info < LEAST_PYTHON:
        sys.exit(f"distrec needs Python 3.11 or later, not {sys.version.split()[0]}: try python3.11 {sys.argv[0]}")
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    # Written last, so that an interrupted install is repeated; so is one whose checkout has moved or needs more.
    wanted = repr((ROOT, requirements, (ROOT / "pyproject.toml").read_bytes()))
    stamp = folder / f"installed-{hashlib.sha256(wanted.encode()).hexdigest()[:16]}"
    if not (stamp.exists() and python.exists()):
        print(f"Installing into {folder}; this is needed only once.", file=sys.stderr)
        install = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *requirements]
        for command in ([sys.executable, "-m", "venv", folder], install):
            if subprocess.call(command, cwd=ROOT):
                sys.exit(f"Could not set up {folder}: see the message above.")
        stamp.touch()
    return python


def hand_over(python: Path, *arguments: object) -> None:
    """Replace this process by `python` with these arguments and the script's own."""
    os.execv(python, [str(word) for word in (python, *arguments, *sys.argv[1:])])
