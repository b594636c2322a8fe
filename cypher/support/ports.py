"""Chooses the ports on which txsift's servers listen."""

import socket


def listen(usual: int, host: str = "127.0.0.1") -> socket.socket:
    """A socket on the `usual` port if that is free, and otherwise on any free port."""
    try:
        return socket.create_server((host, usual))
    except OSError:
        return socket.create_server((host, 0))
