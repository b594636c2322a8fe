import gzip
import io
import sys
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cypher.errors import InputError
from etl.files import sheets
from tests.etl.staging import read, write

A, B = "a1" * 32, "b2" * 32
CLEAN = {
    "elliptic_txs_features.csv": "230425980,1,-0.5,1234.25\n5530458,2,0.125,\n77,2,3,1e-05\n",
    "elliptic_txs_classes.csv": "txId,class\n230425980,1\n5530458,2\n77,unknown\n",
    "elliptic_txs_edgelist.csv": "txId1,txId2\n5530458,77\n",
    "AddrTx_edgelist.csv": "input_address,txId\n1Alice,230425980\n",
    "TxAddr_edgelist.csv": "txId,output_address\n230425980,bc1qbob\n",
    "Result.csv": f"txId,transaction\n230425980,{A}\n77,{B}\n",
}
STAGED = {
    "steps": [("230425980", 1), ("5530458", 2), ("77", 2)],
    "step_features": [
        ("230425980", {"feature_1": -0.5, "feature_2": 1234.25}),
        ("5530458", {"feature_1": 0.125, "feature_2": None}),
        ("77", {"feature_1": 3, "feature_2": 1e-5}),
    ],
    "classes": [("230425980", 1), ("5530458", 0), ("77", None)],
    "flows": [("5530458", "77")],
    "inputs": [("230425980", "1Alice")],
    "outputs": [("230425980", "bc1qbob")],
    "hashes": [("230425980", A), ("77", B)],
}
FEATURES, CLASSES = "elliptic_txs_features.csv", "elliptic_txs_classes.csv"


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


SAVED = {
    "clean": str,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "trailing separator": each_line(lambda line: line + ","),
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n") + ",\n  \n",
    "title": lambda text: "Exported on 1 May 2024\n\n" + text,
    "capitals": lambda text: text.upper().replace("1ALICE", "1Alice"),
    "float ids": lambda text: text.replace("230425980", "230425980.0").replace("77", "77.00"),
    "whole ids in powers": lambda text: text.replace("230425980", "2.30425980E+08"),
    "grouped digits": lambda text: text.replace("5530458", '"5,530,458"').replace(
        "1234.25", '"1,234.25"'
    ),
    "no headers": lambda text: text.partition("\n")[2] if "txId" in text else text,
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_files_as_they_are_saved(tmp_path, save):
    assert read(write(tmp_path, {name: save(text) for name, text in CLEAN.items()})) == STAGED


@pytest.mark.parametrize(
    "files",
    [
        {"archive.zip": zipped({f"elliptic_bitcoin_dataset/{n}": t for n, t in CLEAN.items()})},
        {f"{name}.zip": zipped({name: text}) for name, text in CLEAN.items()},
        {f"{name}.gz": gzip.compress(text.encode()) for name, text in CLEAN.items()},
        {"outer.zip": zipped({"inner.zip": zipped(CLEAN), "__MACOSX/._Result.csv": "\0"})},
        {f"a/b/{name.upper()}": text for name, text in CLEAN.items()},
    ],
    ids=["Kaggle's zip", "a zip each", "gzips", "nested zips", "nested folder in capitals"],
)
def test_packings(tmp_path, files):
    assert read(write(tmp_path, files)) == STAGED


def test_elliptic_plus_plus(tmp_path):
    files = {
        "Transactions Dataset/txs_features.csv": (
            "txId,Time step,Local_feature_1,Aggregate_feature_1,fees\n3,1,0.5,2,0.001\n4,1,1,3,\n"
        ),
        "Transactions Dataset/txs_classes.csv": "txId,class\n3,3\n4,2\n",
        "Actors Dataset/wallets_classes.csv": "address,class\n1Alice,1\n",
        "Actors Dataset/AddrAddr_edgelist.csv": "input_address,output_address\n1Alice,1Bob\n",
    }
    assert read(write(tmp_path, files)) == {
        "steps": [("3", 1), ("4", 1)],
        "classes": [("3", None), ("4", 0)],
        "step_features": [
            ("3", {"feature_1": 0.5, "feature_2": 2, "fees": 0.001}),
            ("4", {"feature_1": 1, "feature_2": 3, "fees": None}),
        ],
    }


@pytest.mark.parametrize("header", ["txId,time_step,f1,f2", "0,1,2,3", "id,Time Step,V1,V2"])
def test_a_header_that_only_numbers_the_features(tmp_path, header):
    assert read(write(tmp_path, CLEAN | {FEATURES: f"{header}\n{CLEAN[FEATURES]}"})) == STAGED


def test_ids_counted_from_zero_are_not_a_header(tmp_path):
    assert read(write(tmp_path, {FEATURES: "0,1\n1,1\n"}))["steps"] == [("0", 1), ("1", 1)]
    assert read(write(tmp_path, {FEATURES: "0,1\n5530458,2\n"}))["steps"] == [("5530458", 2)]


def test_what_is_not_input_is_passed_over(tmp_path):
    others = {
        "README.txt": "txId,class\n1,1\n",
        "notes.csv": "who,when\nme,today\n",
        "picture.png": b"\x89PNG\0",
        "alerts.csv": "id,step,score,alert\n77,2,0.99,True\n",
        "txsift-workspace/scrape/failed-transactions.csv": f"hash,cause\n{A},HTTP 404\n",
    }
    assert read(write(tmp_path, CLEAN | others)) == STAGED


@pytest.mark.parametrize(
    ("heading", "bad", "good"),
    [
        ("label", "Illicit", " LICIT "),
        ("class", "1", "2"),
        ("Label", "1.0", "2.0"),
        ("is_illicit", "1", "0"),
        ("fraud", "TRUE", "FALSE"),
        ("licit", "no", "yes"),
    ],
)
def test_an_analysts_labels(tmp_path, heading, bad, good):
    text = f"Case,TxID,{heading}\n7,{A.upper()},{bad}\n8,{B},{good}\n9,{'c' * 64},\n"
    assert read(write(tmp_path, {"mine.csv": text})) == {
        "corrections": [(A, 1), (B, 0)],
        "hashes": [(A, A), (B, B), ("c" * 64, "c" * 64)],
    }


def test_hashes_alone_and_without_a_header(tmp_path):
    assert read(write(tmp_path, {"list.txt": f"{A}\n{B}\n"})) == {"hashes": [(A, A), (B, B)]}


@pytest.mark.parametrize("name", ["my_features.csv", "risk.csv"])
def test_own_features_keep_their_names_and_leave_notes_out(tmp_path, name):
    text = f"hash;Höhe (€);note;seen;hops\n{A};1.234,5;ask Jo;2024-05-01;2\n{B};n/a;;;1 000\n"
    assert read(write(tmp_path, {name: text}))["own_features"] == [
        (A, {"Höhe (€)": 1234.5, "hops": 2}),
        (B, {"Höhe (€)": None, "hops": 1000}),
    ]


def test_a_blank_address_makes_no_row(tmp_path):
    files = {"AddrTx_edgelist.csv": "input_address,txId\n,1\nNaN,2\n1Alice,3\n"}
    assert read(write(tmp_path, files)) == {"inputs": [("3", "1Alice")]}


LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:2db3\nsize 694789588\n"
REFUSED = [
    ("cases.csv", f"hash,label\n{A},0\n{B},1\n", 2, "ambiguous"),
    ("cases.csv", f"hash,label\n{A},\n{B},1\n", 3, "ambiguous"),
    (CLASSES, "txId,class\n1,1\n2,0\n", 3, "ambiguous"),
    (CLASSES, "txId,class\n1,2\n\n2,maybe\n", 4, "'maybe' is not a label"),
    (CLASSES, "txId,class\n1,2\n2.3E+08,1\n", 3, "rounded by a spreadsheet"),
    (CLASSES, "txId;class\n2,30426E+08;1\n", 2, "rounded by a spreadsheet"),
    (CLASSES, "txId,class\n1,2\n,1\n", 3, "id is blank"),
    (CLASSES, "txId,class\n1,2\n#REF!,1\n", 3, "not a transaction's id"),
    (CLASSES, "txId,class,label\n1,2,2\n", 1, "keep one"),
    (CLASSES, LFS, None, "Git LFS pointer"),
    ("part-3.json", LFS, None, "Git LFS pointer"),
    ("transactions.json", '{"hash": "ab"}', None, "JSON without transactions"),
    (CLASSES, "<!DOCTYPE html>\n<html>", None, "web page"),
    (CLASSES, "", None, "is empty"),
    (CLASSES, "txId,class\n1,2\n".encode("utf-16"), None, "not UTF-8"),
    (FEATURES, "1,1,0.5,0.5\n2,1,0.5,0.5\n3,1,0.", 3, "truncated"),
    (FEATURES, "1,1,0.5\n2,1,0.5\nTotal,2,1\n", 3, "not a transaction's id"),
    (FEATURES, "1,1,0.5\n2,1,inf\n", 2, "infinite"),
    (FEATURES, "1,0.25,0.5\n", 1, "not a whole number"),
    (FEATURES, "1,1,0.5,\n" * 70 + "2,1,0.5,7\n", 71, "no name"),
    (FEATURES, "1,1" + ",0" * sheets.MAX_COLUMNS, None, "over the limit of 10,000"),
    (FEATURES, "1" * 2 * sheets.MAX_LINE, None, "longer than the limit"),
    ("features.csv", f"{A},3,0.5\n", None, "no header"),
    ("risk.csv", f"hash,amount\n{A},12 kg\n", 2, "not a plain number"),
    ("risk.csv", f'hash,amount\n{A},"1,234"\n', 2, "not a plain number"),
    ("risk.csv", f"hash;a;b\n{A};0,5;1.234\n", 2, "decimal comma"),
    ("risk.csv", f"hash,a,a\n{A},1,2\n", 1, "two columns"),
    ("Result.csv", f"txId,transaction\n1,{A}\n2,{A[:-1]}\n", 3, "64 hexadecimal digits"),
    ("cases.csv.gz", gzip.compress(b"hash\n" + f"{A}\n".encode() * 99)[:-9], None, "cut short"),
    ("data.zip", zipped(CLEAN)[:-30], None, "cut short"),
    ("deep.zip", zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": ""})})}), None, "nested"),
]


@pytest.mark.parametrize(
    ("name", "content", "row", "cause"), REFUSED, ids=[case[-1] for case in REFUSED]
)
def test_refusals_name_file_row_and_cause(tmp_path, name, content, row, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(write(tmp_path, {name: content}))
    assert name in refusal.value.file
    assert refusal.value.row == row


def test_nothing_to_load(tmp_path):
    with pytest.raises(InputError, match="holds no Elliptic file"):
        read(tmp_path)
    with pytest.raises(InputError, match="no such file"):
        read(tmp_path / "absent")


@pytest.mark.parametrize("packing", ["zip", "gz"])
def test_an_archive_that_unpacks_without_end(tmp_path, monkeypatch, packing):
    monkeypatch.setattr(sys.modules["etl.files.entries"], "SMALL", 2**20)
    text = b"hash\n" + b"\n" * 2**23
    packed = zipped({"hashes.csv": text}) if packing == "zip" else gzip.compress(text)
    with pytest.raises(InputError, match="200 times its packed size"):
        read(write(tmp_path, {f"hashes.csv.{packing}": packed}))


def test_row_numbers_run_on_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "BLOCK", 50)
    text = "Title\ntxId,step,x\n" + "1,1,0.5\n\n,,\n" * 40 + "2,1,n/a\n3,1,oops\n"
    with pytest.raises(InputError, match="row 124: 'oops'"):
        read(write(tmp_path, {FEATURES: text}))


@settings(max_examples=20)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(1, 2**62),
            st.none() | st.floats(-1e30, 1e30),
            st.text('ab ,;"\n', max_size=5),
        ),
        min_size=1,
        max_size=12,
    ),
    delimiter=st.sampled_from(",;\t"),
    blank=st.sampled_from(["", "NaN", "n/a", "-"]),
    block=st.integers(8, 200),
)
def test_any_block_size_gives_the_exact_values(
    tmp_path, monkeypatch, rows, delimiter, blank, block
):
    monkeypatch.setattr(sheets, "BLOCK", block)
    rows = [(1, 0.5, "a"), *rows]
    lines = [("txId", "amount", "note")] + [
        (str(id), blank if x is None else repr(x), '"x' + note.replace('"', '""') + '"')
        for id, x, note in rows
    ]
    text = "".join(delimiter.join(cells) + "\n" for cells in lines)
    assert read(write(tmp_path, {"risk.csv": text})) == {
        "own_features": [(str(id), {"amount": x}) for id, x, _ in rows]
    }


def test_a_real_step(shared):
    found = read(shared / "data" / "elliptic-step30")
    labels = [label for _, label in found["classes"]]
    assert (len(found["steps"]), labels.count(1), labels.count(0)) == (2483, 83, 441)
    assert len(found["step_features"][0][1]) == 165
