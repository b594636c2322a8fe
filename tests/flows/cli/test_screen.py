"""Tags, screening and tracing through their commands."""

import csv
import json
from pathlib import Path
from types import SimpleNamespace

import pytest

from etl.simulate.formats import write_export, write_tags
from etl.simulate.timeline import chain
from flows.settings import Settings
from ml import export
from tests.builders import DAY, rows
from tests.chains import scores, use
from tests.etl.explorer import Explorer
from tests.etl.replies import START, height
from tests.payments import address, load_files, load_txs, pay, tag_file


@pytest.fixture
def case(tmp_path):
    """A gang's money reaches `deposit` in three hops, where it is a quarter of the whole."""
    mined = pay("mined", gang=1_000_000, shop=3_000_000, listed=50_000, saver=70_000)
    gang, shop, listed, saver = mined.outputs
    direct = pay("direct", [gang], 1, mule=1_000_000)
    moved = pay("moved", direct.outputs, 2, other=1_000_000)
    bought = pay("bought", [shop], 1.5, other2=3_000_000)
    deposit = pay("deposit", moved.outputs + bought.outputs, 4, desk=4_000_000)
    dusting = pay("dusting", [listed], 5, victim=546, listed=49_000)
    dusted = pay("dusted", [dusting.outputs[0], saver], 6, friend=70_000)
    txs = {"mined": mined, "direct": direct, "moved": moved, "bought": bought}
    txs |= {"deposit": deposit, "dusting": dusting, "dusted": dusted}
    tags = tag_file(tmp_path / "tags.csv", gang="ransomware", shop="exchange", listed="sanctions")
    return SimpleNamespace(**txs, txs=list(txs.values()), tags=tags)


def screened(txsift, *arguments, code=0):
    outcome = txsift("screen", *arguments, "--json")
    assert outcome.exit_code == code, outcome.stderr
    return json.loads(outcome.stdout)["results"]


def sources(result):
    return [(e["name"], e["satoshis"], e["share"], e["hops"]) for e in result["exposure"]]


def ruled(graph):
    return {hash for (hash,) in rows(graph, "MATCH (t:Tx) WHERE t.rule > '' RETURN t.hash")}


def issued():
    files = sorted((Settings().workspace / "alerts").glob("*.csv"))
    return [row for file in files for row in csv.DictReader(file.read_text().splitlines())]


@pytest.mark.parametrize("kind", ["--esplora", "--node"])
def test_the_first_command_of_a_workspace_screens_an_unconfirmed_deposit(txsift, graph, case, kind):
    with Explorer([tx for tx in case.txs if tx is not case.deposit]) as explorer:
        explorer.broadcast(case.deposit)
        [result] = screened(txsift, case.deposit.hash, "--list", case.tags, kind, explorer.url)
        assert (result["alert"], result["confirmed"], result["score"]) == (True, False, None)
        assert sources(result) == [("gang", 1_000_000, 0.25, 3), ("shop", 3_000_000, 0.75, 2)]
        assert result["unknown_share"] == 0
        assert not graph.steps()

        explorer.add([case.deposit])
        assert screened(txsift, case.deposit.hash, kind, explorer.url)[0]["confirmed"]


def test_rules_hold_for_contact_and_exposure_but_not_for_dust(txsift, graph, case, tmp_path):
    load_txs(graph, tmp_path, case.txs)
    assert "The tags raise 4 new alerts" in txsift("load", case.tags).stdout
    results = screened(txsift, *(tx.hash for tx in case.txs))
    alerts = {result["id"] for result in results if result["alert"]}
    assert alerts == ruled(graph)
    assert alerts == {tx.hash for tx in (case.mined, case.direct, case.moved, case.deposit)}
    assert sources(results[-1])[0][:2] == ("listed", 542)

    gang, victim, desk = screened(txsift, *map(address, ("gang", "victim", "desk")))
    assert (gang["alert"], victim["alert"], desk["alert"]) == (True, False, True)
    assert "only as dust" in " ".join(victim["remarks"])
    text = txsift("screen", case.deposit.hash).stdout
    assert "25% of its money (0.01 BTC) comes from gang (ransomware), as near as 3 hops" in text

    assert len(json.loads(txsift("query", "rule-alerts", "--json").stdout)) == 4
    exposed = json.loads(txsift("query", "exposure", case.deposit.hash, "--json").stdout)
    assert [(row["hop"], row["illicit_share"]) for row in exposed] == [(0, 0.25), (1, 1), (2, 1)]
    [path] = json.loads(
        txsift("query", "paths", address("gang"), f"to={address('desk')}", "--json").stdout
    )
    assert path["through"] == [case.direct.hash, case.moved.hash, case.deposit.hash]

    assert "3 tags" in txsift("remove", "--tags", "tags").stdout
    assert not ruled(graph)
    txsift("label", case.direct.hash, "illicit")
    assert ruled(graph) == {case.moved.hash, case.deposit.hash}


def test_what_is_unknown_is_not_clean(txsift, graph, case, tmp_path):
    load_txs(graph, tmp_path, [case.deposit, case.bought])
    load_files(graph, case.tags)
    known, *unknown = screened(txsift, case.deposit.hash, case.moved.hash, address("new"), code=3)
    assert (known["alert"], known["unknown_share"]) == (False, 0.25)
    assert known["decision"] == "No alert, but 25% of its money is of unknown origin"
    assert [(one["alert"], one["unknown_share"]) for one in unknown] == [(None, 1)] * 2


def test_a_trace_fetches_what_it_lacks_and_writes_its_files(txsift, graph, case, tmp_path):
    (tmp_path / "odd.csv").write_text(f"address,name\n{address('shop')},=<b>shop\n")
    txsift("load", tmp_path / "odd.csv", "--category", "exchange")
    with Explorer(case.txs) as explorer:
        found = json.loads(
            txsift("trace", case.mined.hash, "--esplora", explorer.url, "--json").stdout
        )
        cut = txsift("trace", case.mined.hash, "--esplora", explorer.url, "--budget", 0).stdout
    ends = {(end["reason"], end["address"]): end["satoshis"] for end in found["ends"]}
    assert ends["service", address("shop")] == 3_000_000
    assert ends["unspent", address("desk")] == 1_000_000
    assert sum(end["satoshis"] for end in found["ends"]) == found["satoshis"] == 4_120_000
    assert {"hash": case.deposit.hash, "hop": 3, "satoshis": 1_000_000} in found["transactions"]
    assert "since it is not loaded" in cut
    assert "budget" in cut
    assert "=&lt;b&gt;shop" in Path(found["diagram"]).read_text()
    assert ",'=<b>shop," in Path(found["csv"]).read_text()


def test_a_transaction_stored_without_its_coins_takes_them_from_the_cache(
    txsift, graph, case, tmp_path
):
    (tmp_path / "hashes.csv").write_text("\n".join(["hash", *(tx.hash for tx in case.txs)]))
    with Explorer(case.txs) as explorer:
        txsift("scrape", tmp_path / "hashes.csv", "--esplora", explorer.url, "--hops", 0)
    whole = json.loads(txsift("trace", case.deposit.hash, "--back", "--json").stdout)
    rows(graph, "MATCH (t:Tx) REMOVE t.coins")
    assert json.loads(txsift("trace", case.deposit.hash, "--back", "--json").stdout) == whole
    (Settings().workspace / "scrape").rename(tmp_path / "moved")
    bare = json.loads(txsift("trace", case.deposit.hash, "--back", "--json").stdout)
    assert {end["reason"] for end in bare["ends"]} == {"not_loaded"}
    assert "did not keep" in bare["notes"][0]


def test_scrape_gets_an_addresss_history_within_its_budget(txsift, graph):
    txs = [pay(f"gift {n}", day=n, busy=1_000 + n) for n in range(60)]
    with Explorer(txs) as explorer:
        asked = ("scrape", address("busy"), "--esplora", explorer.url, "--hops", 0, "--budget", 2)
        assert (txsift(*asked).exit_code, sum(step.size for step in graph.steps())) == (3, 50)
        assert (txsift(*asked).exit_code, sum(step.size for step in graph.steps())) == (0, 60)


def test_tags_and_wallets_export_and_lists_follow_the_load_rules(txsift, graph, case, tmp_path):
    load_txs(graph, tmp_path, case.txs)
    txsift("load", tag_file(case.tags, other="darknet", shop="exchange", gang="theft"))
    wallet = json.loads(txsift("wallet", address("other2"), "--json").stdout)
    assert wallet["addresses"] == sorted(map(address, ("other", "other2")))
    assert [(tag["name"], tag["inferred"]) for tag in wallet["tags"]] == [("other", True)]
    assert (wallet["received"], wallet["sent"], wallet["transactions"]) == (4_000_000, 4_000_000, 3)
    txsift("wallet", "--out", tmp_path / "wallets.csv")
    assert len((tmp_path / "wallets.csv").read_text().splitlines()) == 1 + 4

    def tags(source):
        text = "MATCH (g:Tag {source: $source}) RETURN g.address, g.name, g.category"
        return rows(graph, text, source=source)

    before = tags("tags.csv")
    for name in ("out.csv", "out.yaml"):
        txsift("tags", "--out", tmp_path / name)
        assert txsift("load", tmp_path / name).exit_code == 0
        assert tags(name) == before

    tag_file(case.tags, shop="exchange")
    assert "would delete 2 tags" in txsift("load", case.tags).stderr
    assert tags("tags.csv") == before
    txsift("load", case.tags, "--replace")
    assert tags("tags.csv") == {(address("shop"), "shop", "exchange")}


def test_follow_issues_the_rules_alerts_without_a_model_and_undoes_an_orphan(
    txsift, graph, tmp_path
):
    mined = pay("mined", gang=10_000, other=10_000)
    first, joined = pay("first", day=1 / 144, x=1), pay("joined", mined.outputs, 2 / 144, y=19_000)
    txsift("load", tag_file(tmp_path / "tags.csv", gang="scam"))
    with Explorer() as explorer:
        explorer.mine([[mined], [first], [joined]])
        txsift("follow", "--node", explorer.url, "--from", height(first), "--once")
        assert [(row["hash"], row["score"]) for row in issued()] == [(joined.hash, "")]
        assert "from gang (scam)" in issued()[0]["reasons"]
        assert rows(graph, "MATCH (w:Wallet) RETURN w.size") == {(2,)}

        explorer.mine([[pay(f"other {n}", day=n / 144, z=n)] for n in (2, 3)])
        result = json.loads(txsift("follow", "--node", explorer.url, "--once", "--json").stdout)
    assert (result["withdrawn"], result["alerts"]) == (1, 0)
    assert not rows(graph, "MATCH (n:Wallet|Member) RETURN n.id")


def test_tags_give_labels_and_features_only_from_when_they_were_known(
    txsift, graph, case, tmp_path
):
    load_txs(graph, tmp_path, case.txs)
    hashes = [tx.hash for tx in case.txs]
    before = export.arrivals(graph, hashes, ()).features
    case.tags.write_text(
        f"address,category,known\n{address('gang')},scam,2024-01-06\n{address('shop')},exchange,\n"
        f"{address('other')},theft,2024-03-01\n{address('listed')},sanctions,2023-01-01"
    )
    txsift("load", case.tags)
    txsift("label", case.dusting.hash, "licit")
    history = export.label_history(graph).rows.set_index("id")
    labels = {case.direct: 1, case.bought: 0, case.deposit: 1, case.dusting: 0}
    assert history["label"].to_dict() == {tx.hash: label for tx, label in labels.items()}
    assert history.loc[case.direct.hash, "known"] == START + 2 * DAY
    assert history.loc[case.deposit.hash, "since"] == history.loc[case.deposit.hash, "step"] + 4

    after = export.arrivals(graph, hashes, ()).features.set_axis(hashes)
    assert after.loc[[case.direct.hash, case.dusting.hash], "illicit_tag_inputs"].tolist() == [0, 1]
    nearness = after.loc[[case.moved.hash, case.deposit.hash], "illicit_tag_nearness"]
    assert nearness.tolist() == [0, 0.5]
    assert after.loc[case.bought.hash].equals(before.set_axis(hashes).loc[case.bought.hash])


def test_a_screening_gives_the_score_that_loading_would(txsift, graph, trained, tmp_path):
    txs = chain(0, 6, 150)[:700]
    use(trained)
    chosen = [tx.hash for tx in txs[-40::8]]
    with Explorer(txs) as explorer:
        fetched = screened(txsift, *chosen, "--esplora", explorer.url)
        [without] = screened(txsift, chosen[0], "--node", explorer.url)
    assert without["score"] is None
    assert "needs its context" in without["score_reasons"][0]

    write_export(tmp_path / "all", txs)
    txsift("load", tmp_path / "all" / "transactions.json")
    txsift("ml", "score")
    stored = [scores(graph)[hash] for hash in chosen]
    assert [one["score"] for one in fetched] == pytest.approx(stored)
    assert [one["score"] for one in screened(txsift, *chosen)] == pytest.approx(stored)
    assert all(one["score_reasons"] for one in fetched)


def test_a_model_is_measured_apart_on_senders_without_a_tag(txsift, tmp_path, few_trees):
    txs = chain(0, 6, 150)
    write_export(tmp_path / "all", txs)
    write_tags(tmp_path / "all", txs)
    txsift("load", tmp_path / "all")
    txsift("ml", "train", "--no-compare")
    result = json.loads(txsift("ml", "eval", "--json").stdout)
    assert 0 < result["untagged_senders"]["cases"] < result["cases"]
