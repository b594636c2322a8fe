#!/usr/bin/env python3
"""Install txsift into .venv, then run the demo or the tests. Needs only Python 3.11 or later."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
TOOLS = ROOT / ".uv"
UV = "uv==0.14.0"


def call(*command: object) -> bool:
    return subprocess.run([str(part) for part in command], cwd=ROOT).returncode == 0


def install() -> None:
    uv = TOOLS / "bin" / "uv"
    if not uv.exists() and not (
        call(sys.executable, "-m", "venv", TOOLS)
        and call(TOOLS / "bin" / "pip", "install", "-q", "--disable-pip-version-check", UV)
    ):
        sys.exit("Could not install uv. On Debian and Ubuntu, install python3-venv first.")
    python = ENVIRONMENT / "bin" / "python"
    # DGL installs only on Python 3.11, which uv finds or downloads. All else runs on later ones.
    preferred = sys.executable if sys.version_info[:2] == (3, 11) else "3.11"
    if not python.exists() and not call(uv, "venv", "-q", "--python", preferred, ENVIRONMENT):
        print("Python 3.11 is not to be had, so the models that need DGL are left out.")
        call(uv, "venv", "-q", "--python", sys.executable, ENVIRONMENT)
    packages = ["-r", "requirements.lock", "-e", "."]
    if not call(uv, "pip", "install", "--python", python, "--compile-bytecode", *packages):
        sys.exit("Could not install the packages; see above.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("then", choices=["install", "demo", "test"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the demo or pytest")
    options = parser.parse_args()
    if sys.version_info < (3, 11) or os.name == "nt":
        sys.exit("txsift needs Python 3.11 or later, on Linux or macOS. On Windows, use WSL 2.")
    install()
    print(f"Installed. To use txsift: source {ENVIRONMENT / 'bin' / 'activate'}", flush=True)
    if options.then != "install":
        program, *arguments = {"demo": ["txsift", "demo"], "test": ["pytest"]}[options.then]
        os.chdir(ROOT)
        path = ENVIRONMENT / "bin" / program
        os.execv(path, [path, *arguments, *options.arguments])


if __name__ == "__main__":
    main()
