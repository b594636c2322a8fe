"""A network between txsift and a local Neo4j, which can fail."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Relay:
    """`uri` leads to the server at `target`, until the relay is cut or falls silent."""

    def __init__(self, target):
        self.port, self.silent, self.sockets = urlsplit(target).port, False, []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.uri = f"bolt://127.0.0.1:{self.listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()

    def fall_silent(self):
        """Drop all that is sent from now on. Neither side is told."""
        self.silent = True

    def cut(self):
        """Close every connection, and refuse new ones."""
        for end in [self.listener, *self.sockets]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.port))
                self.sockets += ends
                for source, sink in (ends, ends[::-1]):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass, args=[source, sink], daemon=True).start()

    def _pass(self, source, sink):
        with suppress(OSError):
            while data := source.recv(2**20):
                if not self.silent:
                    sink.sendall(data)
        if not self.silent:
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)
