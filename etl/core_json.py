"""Bitcoin Core's JSON for transactions and blocks, whether it comes from a node or from a file."""

from decimal import Decimal
from typing import Annotated

import msgspec

from cypher.investigate.coins import Input, Output
from etl import chain


class NoPrevout(ValueError):
    """The inputs lack the addresses and amounts that they spend."""


class _Script(msgspec.Struct, gc=False):
    type: str | None = None
    hex: str | None = None
    address: chain.Address | None = None
    addresses: list[chain.Address] = []  # before version 22


class _Output(msgspec.Struct, gc=False):
    value: Decimal  # as a float, 0.29 BTC is a little under 29,000,000 satoshis
    scriptPubKey: _Script


class _Input(msgspec.Struct, gc=False):
    txid: chain.Hash | None = None  # a coinbase has none
    vout: chain.Size | None = None
    prevout: _Output | None = None


class Transaction(msgspec.Struct, gc=False):
    txid: chain.Hash
    vin: Annotated[list[_Input], msgspec.Meta(min_length=1)]
    vout: list[_Output]
    size: chain.Size | None = None
    blocktime: int | None = None  # absent within a block, and unless its block is in the best chain

    def row(self, time: int, height: int | None = None) -> chain.Transaction:
        inputs = []
        for coin in self.vin:
            if coin.txid:
                if coin.prevout is None:
                    raise NoPrevout
                inputs.append(Input(*_output(coin.prevout), coin.txid, coin.vout))
        outputs = [_output(coin) for coin in self.vout]
        return chain.transaction(self.txid, time, self.size, inputs, outputs, height)


class Header(msgspec.Struct, gc=False, kw_only=True):
    hash: chain.Hash
    height: chain.Height
    time: int
    nTx: int | None = None
    confirmations: int | None = None  # -1 if the block is not in the best chain
    previousblockhash: chain.Hash | None = None


class Block(Header, kw_only=True):
    """At verbosity 1, `tx` holds only hashes."""

    tx: list[Transaction | str]

    def rows(self) -> list[chain.Transaction]:
        if self.nTx not in (None, len(self.tx)):
            raise ValueError(f"the block has {len(self.tx):,} of its {self.nTx:,} transactions")
        rows = []
        for tx in self.tx:
            if isinstance(tx, str):
                raise NoPrevout
            try:
                rows.append(tx.row(self.time, self.height))
            except NoPrevout:
                raise
            except (ValueError, ArithmeticError) as error:
                raise ValueError(f"in transaction {tx.txid}, {error}") from error
        return rows


def _output(output: _Output) -> Output:
    script = output.scriptPubKey
    addresses = [script.address] if script.address else script.addresses
    if not abs(output.value) <= chain.SUPPLY:
        raise ValueError("an amount is not a possible number of BTC")
    address = chain.real_address(script.type, addresses, script.hex)
    return Output(address, round(output.value * chain.COIN))
