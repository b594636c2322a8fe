import gzip
import io
import sys
import zipfile
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cypher.errors import InputError
from etl.files import read_all, sheets
from etl.tables import staged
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


@pytest.mark.parametrize(("name", "kind"), [("my_features.csv", None), ("risk.csv", "features")])
def test_own_features_keep_their_names_and_leave_notes_out(tmp_path, name, kind):
    text = f"hash;Höhe (€);note;seen;hops\n{A};1.234,5;ask Jo;2024-05-01;2\n{B};n/a;;;1 000\n"
    assert read(write(tmp_path, {name: text}), kind=kind)["own_features"] == [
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
    ("my_features.csv", f"hash,amount\n{A},12 kg\n", 2, "not a plain number"),
    ("my_features.csv", f'hash,amount\n{A},"1,234"\n', 2, "not a plain number"),
    ("my_features.csv", f"hash;a;b\n{A};0,5;1.234\n", 2, "decimal comma"),
    ("my_features.csv", f"hash,a,a\n{A},1,2\n", 1, "two columns"),
    ("my_features.csv", f"hash;amount\n{A};987\n{B};12.500\n", 3, "can be read two ways"),
    ("my_features.csv", f"hash,amount,verdict\n{A},3,0\n", 2, "rename the column 'verdict'"),
    ("my_features.csv", f"hash,remark\n{A},odd\n", None, "no column of numbers"),
    ("risk.csv", "txId,risk\n77,0.5\n", None, "--as features"),
    ("cases.csv", f"hash,verdict\n{A},1\n{B},0\n", 3, "rename the column 'verdict' to 'illicit'"),
    ("cases.csv", f'hash,label,note\n{A},licit,"he said\n{B},illicit,x\n', 2, "quote"),
    ("cases.csv", f'hash,label,note\n{A},licit,"a 3\n{B},illicit,a 5"\n', 2, "not closed"),
    ("cases.csv", f'hash,note,label\n{A},"he said,licit\n{B},x,illicit\n', 2, "close or delete"),
    ("cases.csv", f"{A},illicit\nhash,label\n{B},licit\n", 1, "above the header in row 2"),
    ("list.txt", f"{A[:-1]}\n{B}\n{A}\n", 1, "not a transaction hash"),
    ("list.txt", f"{A}\n{B}\nhttps://explorer.example/block/{B}\n", 3, "which has 64"),
    ("pairs.csv", f"{A},{B}\n", None, "has no header"),
    ("mine.txt", f"hash\n{A}\n".encode("utf-16"), None, "save it as CSV UTF-8"),
    ("wallets.csv", "address,label\n1Alice,illicit\n", None, "names a column txId"),
    ("mine.xlsx", b"PK not a workbook", None, "cannot be read as a workbook"),
    ("cases.csv", f"hash,label,date\n{A},licit,01/02/2024\n", 2, "day or month first"),
    ("cases.csv", f"hash,label,date\n{A},licit,25/1/24\n{B},licit,1/25/24\n", 3, "another order"),
    ("cases.csv", f"hash,label,date\n{A},licit,May 2024\n", 2, "is not a date"),
    ("cases.csv", f"hash,label,date\n{A},licit,2204-05-01\n", 2, "in the future"),
    ("cases.csv", f"hash,note\n{f'{A},x{chr(10)}' * 99}{B},{'x' * 3 * 2**20}\n", None, "1,048,576"),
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
    assert read(write(tmp_path, {"my_features.csv": text})) == {
        "own_features": [(str(id), {"amount": x}) for id, x, _ in rows]
    }


C = "c3" * 32
MAY_1 = 1_714_521_600


def reports(*paths, **options):
    with staged() as tables:
        read_all(paths, tables, **options)
        return {Path(name).name: report for name, report in tables.files.items()}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("risk.csv", f"hash,risk\n{A},0.5\n{B},2\n"),
        ("deposits.csv", f"txid,vout,address,amount\n{A},0,1Alice,0.1\n{B},1,1Bob,2\n"),
        ("seen.csv", f"hash,reported\n{A},01/02/2024\n{B},03/02/2024\n"),
        ("inputs.tsv", f"transaction_hash\tspending_hash\tlifespan\n{A}\t{C}\t9\n{B}\t{C}\t8\n"),
        ("steps.csv", f"hash,step,status\n{A},3,ok\n{B},4,ok\n"),
        ("pasted.txt", f"https://explorer.example/tx/{A.upper()}#vout=1\n0x{B}\n"),
        ("pasted.txt", f"Two leads\n{A}:0\nexplorer.example/bitcoin/transaction/{B}?from=x\n"),
        ("wallet_cases.csv", f"{A},first,12\n{B},second,7\n"),
    ],
)
def test_a_list_of_hashes_gives_nothing_else(tmp_path, name, text):
    assert read(write(tmp_path, {name: text})) == {"hashes": [(A, A), (B, B)]}


@pytest.mark.parametrize(
    "text",
    [
        f"{C},\n{A},illicit\n{B},licit\n",
        f"hash,step,label,input address,amount\n{C},1,,x,1\n{A},1,illicit,y,2\n{B},1,licit,z,3\n",
        f'hash,"seen\nwhere",label\n{C},"a\nb",\n{A},,Fraud\n{B},,false-positive\n',
        f"Transaktion;Bewertung\n{C};\n{A};illicit\n{B};benign\n",
        f"id,step,score,alert,hash,time,label\n{C},1,0.5,0,{C},2024-05-01,\n"
        f"{A},1,0.9,1,{A},2024-05-01,illicit\n{B},1,0.8,1,,2024-05-01,OK\n",
    ],
    ids=["no header", "steps and addresses", "two-line heading", "other headings", "our scores"],
)
def test_a_table_of_labels_gives_only_labels_and_hashes(tmp_path, text):
    found = read(write(tmp_path, {"mine.csv": text}))

    assert found.keys() == {"corrections", "hashes"}
    assert (found["corrections"], found["hashes"][:2]) == ([(A, 1), (B, 0)], [(C, C), (A, A)])


def test_a_labels_details_are_kept(tmp_path):
    text = (
        "hash,label,Reported on,Analyst,Source,Notes,category\n"
        f"{A},Sanctioned,2024-05-01,ana,list,=1+1,\n{B},illicit,,,,,pig butchering\n{C},,soon,,,,\n"
    )
    assert read(write(tmp_path, {"mine.csv": text}))["corrections"] == [
        (A, 1, "sanctions", "list", "ana", "=1+1", MAY_1),
        (B, 1, "pig butchering"),
    ]


@pytest.mark.parametrize(
    ("may_1", "may_25"),
    [
        ("01.05.2024", "02.05.2024"),
        ("01/05/2024", "25/05/2024"),
        ("5/1/24", "5/25/24"),
        ("2024/05/01", "20240525"),
        ("2024-05-01T02:00:00+02:00", "2024-05-25 10:00 UTC"),
        ("1 May 2024", '"May 25, 2024"'),
        ("45413", f"{MAY_1 + 99}"),
    ],
)
def test_dates_as_they_are_written(tmp_path, may_1, may_25):
    text = f"hash,label,date\n{A},licit,{may_1}\n{B},licit,{may_25}\n"
    assert read(write(tmp_path, {"mine.csv": text}))["corrections"][0] == (A, 0, MAY_1)


def test_a_point_is_a_decimal_one_once_any_number_shows_it(tmp_path):
    found = read(write(tmp_path, {"my_features.csv": f"hash;a;b\n{A};12.500;0.5\n"}))
    assert found["own_features"] == [(A, {"a": 12.5, "b": 0.5})]


def test_what_is_to_be_predicted_is_never_a_feature(tmp_path):
    text = f"hash,amount,target,assessment\n{A},3,1,illicit\n"
    found = read(write(tmp_path, {"my_features.csv": text}))
    assert found == {"own_features": [(A, {"amount": 3})], "corrections": [(A, 1)]}

    write(tmp_path, {"scores.csv": f"id,step,score,alert\n{A},2,0.9,1\n"})
    with pytest.raises(InputError, match="made from the labels"):
        read(tmp_path / "scores.csv", kind="features")


def test_a_kind_can_be_given(tmp_path):
    path = write(tmp_path, {"mine.csv": "txId,step,label,amount\n7,30,illicit,2\n"}) / "mine.csv"

    assert read(path).keys() == {"corrections"}
    assert read(path, kind="steps").keys() == {"corrections", "steps"}
    assert read(path, kind="features").keys() == {"corrections", "steps", "step_features"}
    with pytest.raises(InputError, match="cannot be loaded as addresses"):
        read(path, kind="addresses")


def test_each_sheet_of_a_workbook_is_a_table(tmp_path):
    book = openpyxl.Workbook()
    for row in [["My cases"], [], ["txId", "label", "date"], [230425980, "scam", date(2024, 5, 1)]]:
        book.active.append(row)
    book.create_sheet("Legend").append(["Red means urgent"])
    book.create_sheet("Empty")
    book.save(tmp_path / "labels.xlsx")

    assert read(tmp_path) == {"corrections": [("230425980", 1, "scam", MAY_1)]}
    assert {name: report.kind for name, report in reports(tmp_path).items()} == {
        "labels.xlsx [Sheet]": "labels",
        "labels.xlsx [Legend]": "passed over",
    }
    book.active.append([77, "perhaps"])
    book.save(tmp_path / "labels.xlsx")
    with pytest.raises(InputError, match=r"\[Sheet\], row 5: 'perhaps'"):
        read(tmp_path)


def test_an_open_document_spreadsheet(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [("hash", "label"), (A, "illicit")]
    body = "".join(
        f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>" for r in rows
    )
    sheet = f'<table:table table:name="S">{body}</table:table>'
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f"<office:body>{sheet}</office:body>",
    }
    assert read(write(tmp_path, {"mine.ods": zipped(files)}))["corrections"] == [(A, 1)]


def test_a_real_step(shared):
    found = read(shared / "data" / "elliptic-step30")
    labels = [label for _, label in found["classes"]]
    assert (len(found["steps"]), labels.count(1), labels.count(0)) == (2483, 83, 441)
    assert len(found["step_features"][0][1]) == 165
