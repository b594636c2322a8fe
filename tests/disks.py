"""A file system that can be filled without harm to the machine's own."""

import os
import shutil
import subprocess
from contextlib import contextmanager, suppress


@contextmanager
def small_disk(folder, megabytes):
    """`folder`, with a tmpfs of that size on it. Raises PermissionError if it cannot mount one."""
    mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        raise PermissionError("mounting a small file system needs root, on Linux")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    """Take all of a small disk's free space, with a file `ballast`."""
    assert disk.is_mount()
    with (disk / "ballast").open("wb") as ballast:
        while free := shutil.disk_usage(disk).free:
            with suppress(OSError):  # another process took some of it first
                os.posix_fallocate(ballast.fileno(), ballast.seek(0, os.SEEK_END), free)
