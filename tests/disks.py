"""A file system that can run out of space without harm to the machine's own."""

import shutil
import subprocess
from contextlib import contextmanager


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


def leave_free(disk, megabytes):
    """Resize a small disk, which is quicker than filling it."""
    while True:  # it fails if another process has written more in the meantime
        size = shutil.disk_usage(disk).used + megabytes * 2**20 or 1  # 0 would lift the limit
        resize = ["mount", "-t", "tmpfs", "-o", f"remount,size={size}", "tmpfs", disk]
        if not subprocess.run(resize, capture_output=True).returncode:
            return
        assert disk.is_mount()
