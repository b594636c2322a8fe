#!/usr/bin/env python3
"""Install txsift into .venv, then run the demo or the tests. Needs only Python 3.14 or later."""

import argparse
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
TOOLS = ROOT / ".uv"
UV = "uv==0.14.0"
OLDEST = (3, 14)
# DGL has no build for this Python, but its wheel for 3.11 runs on it.
DGL = ("--python-version", "3.11", "--no-deps", "dgl==1.1.3")
PYTEST = ["pytest", "-n", "2", "--dist", "loadgroup", "--no-loadscope-reorder"]
COMMANDS = {"demo": ["txsift", "demo"], "test": PYTEST}


def call(*command: object) -> bool:
    return subprocess.run([str(part) for part in command], cwd=ROOT).returncode == 0


def is_usable(environment: Path) -> bool:
    """Whether the virtual environment exists, and its Python is recent enough."""
    python = environment / "bin" / "python"
    return python.exists() and call(python, "-c", f"import sys; exit(sys.version_info < {OLDEST})")


def has_cpu_build(uv: Path, python: Path) -> bool:
    """Whether there is no GPU, and PyTorch's build without gigabytes of CUDA can be reached."""
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return False
    ask = [uv, "pip", "install", "--python", python, "--dry-run", "--no-deps", "torch"]
    # Without --reinstall, an installed PyTorch would answer for the index.
    ask += ["--reinstall", "--constraints", "requirements.lock", "--torch-backend", "cpu"]
    with suppress(subprocess.TimeoutExpired):
        quickly = os.environ | {"UV_HTTP_RETRIES": "0"}
        done = subprocess.run(ask, cwd=ROOT, env=quickly, capture_output=True, timeout=10)
        return done.returncode == 0
    return False


def install() -> None:
    uv, python = TOOLS / "bin" / "uv", ENVIRONMENT / "bin" / "python"
    if not uv.exists() and not (
        call(sys.executable, "-m", "venv", TOOLS)
        and call(TOOLS / "bin" / "pip", "install", "-q", "--disable-pip-version-check", UV)
    ):
        sys.exit("Could not install uv. On Debian and Ubuntu, install python3-venv first.")
    if not is_usable(ENVIRONMENT):
        if ENVIRONMENT.exists():
            print(f"Replacing {ENVIRONMENT}, whose Python is too old or is gone.", flush=True)
            shutil.rmtree(ENVIRONMENT)
        call(uv, "venv", "-q", "--python", sys.executable, ENVIRONMENT)
    pip = (uv, "pip", "install", "--python", python, "--compile-bytecode")
    locked = (*pip, "--constraints", "requirements.lock", "-e", ".[cluster,py2neo,dev]")
    backend = ("--torch-backend", "cpu") if has_cpu_build(uv, python) else ()
    if not (call(*locked, *backend) and call(*pip, *DGL)):
        sys.exit("Could not install the packages; see above.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("then", choices=["install", "demo", "test"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for the demo or pytest")
    options = parser.parse_args()
    if sys.version_info < OLDEST or os.name == "nt":
        sys.exit("txsift needs Python 3.14 or later, on Linux or macOS. On Windows, use WSL 2.")
    install()
    print(f"Installed. To use txsift: source {ENVIRONMENT / 'bin' / 'activate'}", flush=True)
    if options.then != "install":
        program, *arguments = COMMANDS[options.then]
        os.chdir(ROOT)
        path = ENVIRONMENT / "bin" / program
        os.execv(path, [path, *arguments, *options.arguments])


if __name__ == "__main__":
    main()
