import csv
import io
import json
from importlib.resources import files

import pytest

from cypher.explore import NAMES, saved
from tests.builders import build, chain_row, hash_of, snapshot

HOSTILE = '=HYPERLINK("x")\' }) DETACH DELETE a //'


@pytest.fixture
def query(txsift, graph):
    build(
        graph,
        steps={"101": 1, "102": 1, "103": 2},
        hashes={"101": hash_of(0xABC)},
        classes={"101": 1},
        flows=[("101", "102"), ("102", "103")],
        outputs=[("101", HOSTILE)],
    )
    return lambda *arguments: txsift("query", *arguments)


@pytest.fixture
def own(query, tmp_path):
    def run(text, *arguments):
        (tmp_path / "own.cypher").write_bytes(text.encode())
        return query(tmp_path / "own.cypher", *arguments)

    return run


def test_the_list_has_every_saved_query(txsift):
    listed = {row["name"]: row for row in json.loads(txsift("query", "--json").stdout)}
    folder = files("cypher") / "queries" / "explore"
    assert {f"{name}.cypher" for name in listed} == {file.name for file in folder.iterdir()}
    assert listed["forward"]["parameters"] == ["tx", "hops=5"]
    assert "Peeling chains" in txsift("query").stdout
    assert not any("$" in saved(name).text for name in NAMES)  # Browser would ask for it


def test_a_transaction_is_named_by_id_or_hash_in_any_case(query):
    for tx in ("101", "tx=101", f" {hash_of(0xABC).upper()}"):
        found = json.loads(query("Forward", tx, "hops=1", "--json").stdout)
        assert [(row["hop"], row["tx"]) for row in found] == [(0, "101"), (1, "102")]
    table = query("back", "103").stdout
    assert "illicit" in table
    assert "picture" not in table


def test_text_stays_text_in_cypher_and_in_spreadsheets(query, own, tmp_path):
    printed = query("address", f"address={HOSTILE}", "--csv").stdout
    assert list(csv.reader(io.StringIO(printed)))[1][:3] == [f"'{HOSTILE}", "1", "A"]
    text = "UNWIND [-1, null, 2100000000000001, '-1'] AS x RETURN x AS `@x`, ['+a', 'b'] AS y"
    assert own(text, "--out", tmp_path / "out.csv").stdout == ""
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "'@x,y",
        *(f'{x},"\'+a, b"' for x in (-1, "", 2100000000000001, "'-1")),
    ]
    assert own("MATCH (n:Nothing) RETURN n, n.id AS id", "--csv").stdout == "n,id\n"


def test_a_file_takes_typed_parameters_and_returns_nodes(own):
    text = "\ufeffMATCH p = (t:Tx {id: $id})-[e:FLOWS_TO]->()\r\n"
    text += "RETURN t, e, p, $n + 1 AS n, $s AS s;\r\n"
    values = ("id=102", "n=41", "s=two words")
    assert own(text, *values, "--csv").stdout == 't,e,p,n,s\n102,FLOWS_TO,"102, 103",42,two words\n'
    [row] = json.loads(own(text, *values, "--json").stdout)
    assert (row["t"]["labels"], row["t"]["id"]) == (["Tx"], "102")
    assert row["e"] == {"type": "FLOWS_TO", "from": "102", "to": "103"}
    assert "first 200 of 300" in own("UNWIND range(1, 300) AS n RETURN n").stdout


@pytest.mark.parametrize(
    "text",
    [
        "MATCH (n) DETACH DELETE n",
        "MATCH (t:Tx) SET t.step = 9 RETURN t",
        "MATCH (t:Tx) CALL (t) { DETACH DELETE t } IN TRANSACTIONS",
        "DROP INDEX txsift_add_address",
        "CALL db.createLabel('New')",
        "CREATE USER eve SET PASSWORD 'long enough'",
    ],
)
def test_a_file_cannot_write(own, graph, text):
    before, outcome = snapshot(graph), own(text)
    assert (outcome.exit_code, outcome.stderr.count("\n")) == (2, 1)
    assert snapshot(graph) == before


def test_mistakes_get_one_line(query, own, tmp_path):
    (tmp_path / "wide.cypher").write_text("RETURN 1", encoding="utf-16")
    for outcome, cause in [
        (query("neighborhood"), "did you mean neighbourhood?"),
        (query("../load/delete"), "no saved query or file"),
        (query("forward", "999"), "no transaction with the id or hash '999'"),
        (query("forward", "depth=2"), "it takes tx, hops"),
        (query("forward", "101", "102"), "each parameter once"),
        (query("forward", "hops=1e9"), "from 1 to 20"),
        (query("crossing", "cut=soon"), "is not a step"),
        (query("alerts", "step=" + "9" * 30), "too large"),
        (query("alerts", "--json", "--csv"), "choose one"),
        (query(tmp_path / "wide.cypher"), "not UTF-8"),
        (own("// a title\nMATCH (t:Tx RETURN t"), "line 2, column 13"),
        (own("RETURN $missing"), "missing. Give each as name=value"),
        (own("RETURN 1; RETURN 2"), "one statement"),
        (own("RETURN 1 / 0"), "by zero"),
        (own(""), "own.cypher"),
        (own(" " * 2**21), "over 1 MB"),
        (own("CREATE (:Tx)"), "only reads"),
    ]:
        assert (outcome.exit_code, outcome.stdout, outcome.stderr.count("\n")) == (2, "", 1)
        assert cause in outcome.stderr


def test_no_rows_are_explained(query):
    outcome = query("alerts", "--json")
    assert (outcome.exit_code, json.loads(outcome.stdout)) == (0, [])
    assert "txsift ml score" in outcome.stderr


def test_dated_steps_are_given_and_shown_as_dates(txsift, graph):
    build(graph, chain=[chain_row(n, day, outputs={"pot": 5}) for n, day in enumerate([15, 30])])
    table = txsift("query", "crossing", "1970-01-20").stdout
    assert table.split()[-6:] == ["pot", "1970-01-15", "1", "1", "0", "0"]
