"""Valid addresses, and small chains of payments between them, for tags, wallets and tracing."""

import hashlib

from embit import base58

from etl.files import read_all
from etl.load import load
from etl.options import LoadOptions
from etl.tables import staged
from tests.etl.replies import bitcoin_etl, tx, write_lines


def address(name):
    return base58.encode_check(b"\0" + hashlib.sha256(name.encode()).digest()[:20])


def pay(name, spends=(), day=0, **amounts):
    """`pay("t", [coin], alice=5)` pays 5 satoshis to `address("alice")`."""
    return tx(name, spends, [(address(who), value) for who, value in amounts.items()], day)


def load_files(graph, *paths, **options):
    options = LoadOptions(**options)
    with staged() as tables:
        read_all(paths, tables, options.kind, None, options.category, options.name)
        return load(graph, tables, options)


def load_txs(graph, folder, txs):
    write_lines(folder / "transactions.json", map(bitcoin_etl, txs))
    return load_files(graph, folder / "transactions.json")


def tag_file(path, **categories):
    rows = [f"{address(who)},{who},{category}" for who, category in categories.items()]
    path.write_text("\n".join(["address,name,category", *rows]))
    return path


def random_chain(random, count, names="abcdefghijklmnopqrstuvwxyz"):
    """Parents come first. Outputs have distinct amounts, so that none is a CoinJoin."""
    txs, coins, salt = [], [], random.random()
    for number in range(count):
        wanted = min(random.choice([0, 1, 1, 2, 3]), len(coins))
        spends = [coins.pop(random.randrange(len(coins))) for _ in range(wanted)]
        whole = sum(coin.value for coin in spends) or random.randint(10**9, 10**10)
        parts = [random.uniform(0.2, 1) for _ in range(random.randint(1, 3))]
        pays = [(address(random.choice(names)), int(0.99 * whole * p / sum(parts))) for p in parts]
        txs.append(tx(f"{salt} {number}", spends, pays, day=number))
        coins += txs[-1].outputs
    return txs
