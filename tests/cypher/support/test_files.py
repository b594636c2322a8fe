import subprocess
import sys

import pytest

from cypher.support.files import scratch, whole

WRITER = """
import sys, pathlib
from cypher.support.files import scratch, whole

folder = pathlib.Path(sys.argv[1])
(scratch(folder / "scratch") / "rows").touch()
with whole(folder / sys.argv[2]) as draft:
    draft.write_text("half")
    print(flush=True)
    sys.stdin.read()
"""


def writing(folder, name):
    command = [sys.executable, "-c", WRITER, folder, name]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline()
    return process


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "scores.csv").write_text("old")
    with pytest.raises(ZeroDivisionError), whole(tmp_path / "scores.csv") as draft:
        draft.write_text("new")
        raise ZeroDivisionError

    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"scores.csv": "old"}


def test_what_a_killed_process_left_is_removed_and_a_living_ones_is_not(tmp_path):
    (tmp_path / ".partial-999999999@another-machine@x").mkdir()
    with writing(tmp_path, "living") as living, writing(tmp_path, "killed") as killed:
        killed.kill()
        killed.wait()
        with whole(tmp_path / "mine") as draft:
            draft.touch()
        scratch(tmp_path / "scratch")

        assert [path.name for path in tmp_path.glob(".partial-*/*")] == ["living"]
        [rows] = tmp_path.glob("scratch/*/rows")
        assert rows.parent.name.startswith(f"{living.pid}@")
    assert (tmp_path / "living").read_text() == "half"
    assert [path.name for path in tmp_path.glob(".*")] == [".partial-999999999@another-machine@x"]
