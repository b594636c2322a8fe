import os
import subprocess
import sys

import pytest

from cypher.support.files import scratch, whole, write_private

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


def test_only_the_leftovers_of_dead_processes_are_removed(tmp_path):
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


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.mark.parametrize("old", [0o600, 0o640, 0o400, 0o666], ids=oct)
def test_a_replaced_file_keeps_its_permissions_and_its_draft_is_private(tmp_path, old):
    path = tmp_path / "scores.csv"
    path.write_text("old")
    path.chmod(old)
    with whole(path) as draft:
        draft.write_text("new")
        assert (mode(draft.parent), mode(draft)) == (0o700, 0o600)
    assert (path.read_text(), mode(path)) == ("new", old)


def test_a_new_file_has_the_usual_permissions_and_a_replaced_folder_keeps_its_own(tmp_path):
    (tmp_path / "plain").touch()
    (tmp_path / "folder").mkdir(0o700)
    with whole(tmp_path / "new") as file, whole(tmp_path / "folder") as folder:
        file.touch()
        folder.mkdir()
    assert (mode(tmp_path / "new"), mode(tmp_path / "folder")) == (mode(tmp_path / "plain"), 0o700)


def test_the_permissions_of_a_group_never_go_to_another_group(tmp_path, monkeypatch):
    path, real_stat = tmp_path / "scores.csv", type(tmp_path).stat
    path.touch(0o640)

    def in_another_group(self, **options):
        found = real_stat(self, **options)
        return os.stat_result((*found[:5], found.st_gid + 1, *found[6:])) if self == path else found

    def refuse(*arguments):
        raise PermissionError

    monkeypatch.setattr(type(path), "stat", in_another_group)
    monkeypatch.setattr(os, "chown", refuse)
    with whole(path) as draft:
        draft.write_text("new")
    assert mode(path) == 0o600


def test_a_private_file_is_private_whatever_it_replaces(tmp_path):
    (tmp_path / "password").touch(0o644)
    write_private(tmp_path / "password", "s\u00e9same")
    assert ((tmp_path / "password").read_bytes(), mode(tmp_path / "password")) == (
        b"s\xc3\xa9same",
        0o600,
    )
