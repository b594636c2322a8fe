"""Local HTTP servers that stand in for an Esplora, a Bitcoin Core node and a download site."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from tests.etl import replies

PAGE = 25


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site = self.server
        with site.lock:
            site.requests.append(self.path)
            site.arrivals.append(time.monotonic())
            site.headers.append(self.headers)
            reply = site.intercept(self)
        time.sleep(site.latency)
        status, body, *rest = reply or site.answer(self)
        if status is None:  # close the connection without a reply
            self.close_connection = True
            return
        headers = {"Content-Length": len(body), **(rest[0] if rest else {})}
        self.close_connection = headers["Content-Length"] != len(body)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


class Site(ThreadingHTTPServer):
    """`intercept(request)` may give (status, body[, headers]) in place of the usual answer."""

    request_queue_size = 128

    def __init__(self, latency=0.0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.latency, self.lock = latency, threading.Lock()
        self.requests, self.arrivals, self.headers = [], [], []
        self.intercept = lambda request: None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """Stay silent: the clients under test often close a connection early."""

    def first(self, *canned):
        """Give these replies to the next requests."""
        waiting = iter(canned)
        self.intercept = lambda request: next(waiting, None)

    def busiest(self, seconds):
        """The most requests that arrived within any span of `seconds`."""
        times, start, most = self.arrivals, 0, 0
        for end, moment in enumerate(times):
            while moment - times[start] >= seconds:
                start += 1
            most = max(most, end - start + 1)
        return most


class Explorer(Site):
    """Answers GET as an Esplora and POST as a node. Its dictionaries hold the JSON by hash."""

    def __init__(self, txs=(), latency=0.0):
        super().__init__(latency)
        self.esplora, self.core, self.addresses, self.batches = {}, {}, {}, []
        self.rpc_error = {"code": -5, "message": "No such mempool or blockchain transaction."}
        self.pruned, self.has_histories = False, True
        self.txs, self.blocks, self.best, self.mempool = {}, {}, {}, {}
        self.add(txs)

    def add(self, txs):
        for tx in txs:
            self.txs[tx.hash] = tx
            self.mempool.pop(tx.hash, None)
            self.esplora[tx.hash] = replies.encode(replies.esplora(tx))
            self.core[tx.hash] = replies.encode(replies.core(tx))

    def broadcast(self, tx):
        """As an unconfirmed transaction, for which a node gives no `prevout`."""
        self.mempool[tx.hash] = tx
        self.esplora[tx.hash] = replies.encode(replies.esplora(tx, confirmed=False))
        raw = replies.core(tx)
        del raw["blocktime"]
        for coin in raw["vin"]:
            del coin["prevout"]
        self.core[tx.hash] = replies.encode(raw)

    def mine(self, blocks):
        """Make these the newest of the best chain. Each is a list of transactions of one time."""
        for txs in blocks:
            height = replies.height(txs[0])
            self.best = {at: block for at, block in self.best.items() if at < height}
            previous = self.best[height - 1]["hash"] if height - 1 in self.best else "0" * 64
            block = replies.block(txs, previous)
            self.best[height] = self.blocks[block["hash"]] = block
            self.add(txs)

    def answer(self, request):
        if request.command == "POST":
            calls = json.loads(request.body)
            self.batches.append([call["params"] for call in calls])
            return 200, b"[%b]" % b",".join(self._result(call) for call in reversed(calls))
        match urlsplit(request.path).path.split("/")[1:]:
            case ["blocks", "tip", "height"]:
                return 200, b"%d" % max(self.best)
            case ["block-height", height] if int(height) in self.best:
                return 200, self.best[int(height)]["hash"].encode()
            case ["block", hash, *rest] if hash in self.blocks:
                return self._esplora_block(self.blocks[hash], *rest[1:])
            case ["block" | "block-height", *_]:
                return 404, b"Block not found"
            case ["address", address, "txs", "chain", *last_seen]:
                return self._history(address, *last_seen) if self.has_histories else (405, b"")
            case ["address", address, "txs", "mempool"]:
                return self._page(tx.hash for tx in _touching(self.mempool, address))
            case ["tx", hash, "outspends"] if hash in self.esplora:
                txs = self.txs | self.mempool
                by = {c.index: h for h, t in txs.items() for c in t.inputs if c.parent.hash == hash}
                numbers = range(len(txs[hash].outputs))
                return 200, replies.encode([{"spent": n in by, "txid": by.get(n)} for n in numbers])
        *_, kind, name = urlsplit(request.path).path.split("/")
        if kind == "address":
            return 200, self.addresses.get(name) or replies.encode(replies.address_stats(name))
        if name in self.esplora:
            return 200, self.esplora[name]
        return 404, b"Transaction not found"

    def _esplora_block(self, block, start=None):
        if start is None:
            names = {"id": "hash", "timestamp": "time", "tx_count": "nTx"}
            names |= {name: name for name in ("height", "previousblockhash")}
            return 200, replies.encode({ours: block[theirs] for ours, theirs in names.items()})
        if int(start) % PAGE:
            return 400, b"start index must be a multipication of 25"
        txs = [replies.esplora(self.txs[tx["txid"]]) for tx in block["tx"][int(start) :][:PAGE]]
        for tx in txs:
            del tx["status"]
        return (200, replies.encode(txs)) if txs else (404, b"start index out of range")

    def _history(self, address, last_seen=None):
        """Newest first, from after `last_seen`. If that is unknown, the list is empty."""
        hashes = [tx.hash for tx in sorted(_touching(self.txs, address), key=lambda tx: tx.time)]
        hashes = [None, *hashes[::-1]]
        return self._page(
            hashes[hashes.index(last_seen) + 1 :][:PAGE] if last_seen in hashes else []
        )

    def _page(self, hashes):
        return 200, b"[%b]" % b",".join(self.esplora[hash] for hash in hashes)

    def _block_result(self, method, arguments):
        match method, *arguments:
            case ["getblockcount"]:
                return {"result": max(self.best)}
            case ["getblockhash", height] if height in self.best:
                return {"result": self.best[height]["hash"]}
            case ["getblockhash", _]:
                return {"error": {"code": -8, "message": "Block height out of range"}}
            case ["getblock", *_] if self.pruned:
                return {"error": {"code": -1, "message": "Block not available (pruned data)"}}
            case ["getblockheader", hash] | ["getblock", hash, 3] if hash in self.blocks:
                block = dict(self.blocks[hash])
                if self.best.get(block["height"]) != block:
                    block["confirmations"] = -1
                if method == "getblockheader":
                    del block["tx"]
                return {"result": block}
        return {"error": {"code": -5, "message": "Block not found"}}

    def _result(self, call):
        if call["method"] == "getblockchaininfo":
            return replies.encode({"id": call["id"], "result": {"pruned": self.pruned}})
        if call["method"].startswith("getblock"):
            found = self._block_result(call["method"], call["params"])
            return replies.encode({"jsonrpc": "2.0", "id": call["id"], **found})
        if found := self.core.get(call["params"][0]):
            return b'{"jsonrpc":"2.0","id":%d,"result":%b}' % (call["id"], found)
        return replies.encode({"id": call["id"], "result": None, "error": self.rpc_error})


def _touching(txs, address):
    return [tx for tx in txs.values() if address in {c.address for c in (*tx.inputs, *tx.outputs)}]


class Downloads(Site):
    """Serves `files` by name, and honours a Range header if `ranges` is true."""

    def __init__(self, files, ranges=True):
        super().__init__()
        self.files, self.ranges = files, ranges

    def answer(self, request):
        if (body := self.files.get(request.path[1:])) is None:
            return 404, b"Not found"
        if self.ranges and (wanted := request.headers["Range"]):
            start = int(wanted.removeprefix("bytes=").removesuffix("-"))
            return (206, body[start:]) if start < len(body) else (416, b"")
        return 200, body
