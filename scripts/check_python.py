"""Run the tests on another Python, or with the oldest packages that pyproject.toml allows.

    python scripts/check_python.py [--python 3.14] [--oldest] [PYTEST ARGUMENTS]

It needs micromamba, and by default takes conda-forge's newest Python, whose OpenSSL is newer than most systems'.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib

from environments import ROOT


def oldest(requirement: str) -> str:
    """``numpy>=2,<3`` gives ``numpy==2.0.*``."""
    name, _, version = requirement.partition(",")[0].partition(">=")
    return f"{name}=={version}{'' if '.' in version else '.0'}.*"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--python", default="*", help="its version")
    parser.add_argument("--oldest", action="store_true", help="pin each dependency to its lower bound")
    options, for_pytest = parser.parse_known_args()
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pins = list(map(oldest, needed)) if options.oldest else []
    with tempfile.TemporaryDirectory() as folder:
        python = f"{folder}/env/bin/python"
        create = ["create", "--quiet", "--yes", "--prefix", f"{folder}/env", "--channel", "conda-forge"]
        subprocess.run(["micromamba", *create, f"python={options.python}", "pip"], check=True)
        subprocess.run(
            [python, "-m", "pip", "install", "--quiet", "--editable", ".[test]", *pins], cwd=ROOT, check=True
        )
        subprocess.run([python, "-c", "import ssl, sys; print(sys.version, ssl.OPENSSL_VERSION)"], check=True)
        environment = os.environ | {"DISTREC_CACHE": f"{folder}/cache"}
        subprocess.run([python, "-m", "distrec", "demo", "-o", f"{folder}/demo"], env=environment, check=True)
        return subprocess.call([python, "-m", "pytest", *for_pytest], cwd=ROOT, env=environment)


if __name__ == "__main__":
    sys.exit(main())
