import subprocess
import sys

import pytest

PROGRAM = """
import flows.cli
from flows.__main__ import main
flows.cli.invoke = lambda arguments: __import__("work").run()
main()
"""
INTERRUPT = "os.kill(os.getpid(), signal.SIGINT)"


@pytest.mark.parametrize(
    "work",
    [
        f"{INTERRUPT}\ntime.sleep(0.1)\nprint('imported')\ndef run(): time.sleep(60)",
        f"print('imported')\ndef run():\n try: {INTERRUPT}; time.sleep(60)\n finally: 1 / 0",
        f"print('imported')\nclass A:\n def __del__(self): {INTERRUPT}; time.sleep(60)\n"
        "def run(): A(); time.sleep(60)",
    ],
    ids=["in an import", "turned into another error", "in a finaliser"],
)
def test_ctrl_c_ends_without_a_traceback(tmp_path, work):
    (tmp_path / "work.py").write_text(f"import os, signal, time\n{work}")

    done = subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, capture_output=True)

    assert (done.returncode, done.stdout, done.stderr) == (130, b"imported\n", b"")
