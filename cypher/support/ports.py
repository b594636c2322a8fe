"""Chooses the ports on which txsift's servers listen."""

import socket


def listen(usual: int) -> socket.socket:
    """A loopback socket on the `usual` port if that is free, and otherwise on any free port."""
    try:
        return socket.create_server(("127.0.0.1", usual))
    except OSError:
        return socket.create_server(("127.0.0.1", 0))
