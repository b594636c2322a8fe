"""Blocks as `getblock HASH 3` gives them."""

import gzip
import json
from dataclasses import replace

import pytest

from cypher.errors import InputError
from tests.etl import replies
from tests.etl.replies import AWKWARD_ROWS, awkward
from tests.etl.staging import read, write

BLOCKS = [json.loads(replies.encode(replies.block([tx]))) for tx in awkward()]
SAVED = {
    "a line each": "\n\n".join(map(json.dumps, BLOCKS)),
    "by bitcoin-cli": "".join(json.dumps(block, indent=2) + "\r\n" for block in BLOCKS),
    "by curl": "\n".join(json.dumps({"result": one, "error": None, "id": 1}) for one in BLOCKS),
    "with a byte-order mark": "\ufeff" + "\n".join(map(json.dumps, BLOCKS)),
}


@pytest.mark.parametrize("way", SAVED)
def test_blocks_give_the_rows_of_every_other_source(tmp_path, way):
    assert read(write(tmp_path, {"blocks.json": SAVED[way]})) == {"chain": AWKWARD_ROWS}


def without_prevouts(block):
    return block | {"tx": [tx | {"vin": [{"txid": "a" * 64}]} for tx in block["tx"]]}


@pytest.mark.parametrize(
    ("faulty", "cause"),
    [
        (json.dumps(BLOCKS[2] | {"tx": ["a" * 64]}), "save it with `getblock HASH 3`"),
        (json.dumps(without_prevouts(BLOCKS[2])), "save it with `getblock HASH 3`"),
        (json.dumps(BLOCKS[2] | {"confirmations": -1}), "not in the best chain"),
        (json.dumps(BLOCKS[2] | {"nTx": 2}), "has 1 of its 2 transactions"),
        (json.dumps(BLOCKS[2] | {"height": "high"}), "is not a block"),
        (json.dumps(BLOCKS[2])[:-40], "cut short"),
        (
            replies.encode(replies.block([replace(awkward()[2], outputs=[])])).decode(),
            "in transaction .* no outputs",
        ),
    ],
    ids=range(7),
)
def test_a_faulty_block_is_named_by_its_line(tmp_path, faulty, cause):
    with pytest.raises(InputError, match=f"b.json, row 2: .*{cause}"):
        read(write(tmp_path, {"b.json": f"{json.dumps(BLOCKS[0])}\n{faulty}"}))


@pytest.mark.parametrize("height", [361582, 739990])
def test_real_blocks_have_the_fees_that_the_node_gives(shared, height):
    path = shared / f"data/real-chain/blocks/{height}.json.gz"
    txs = json.loads(gzip.decompress(path.read_bytes()))["tx"]
    fees = [(tx["txid"], round(tx.get("fee", 0) * 1e8)) for tx in txs]
    assert [(row[0], row[3]) for row in read(path)["chain"]] == fees
