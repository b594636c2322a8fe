"""Lists of addresses, in each format."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cypher.errors import InputError, TxsiftError
from cypher.investigate.tracing import Start
from etl import addresses
from etl.files import read_all
from etl.files.subjects import subjects
from etl.tables import staged
from tests.payments import address

A, B = address("a"), address("b")
SEGWIT = "bc1qw508d6qejxtdg4y5r3zarvary0c5xw7kv8f3t4"
ETHER, HASH = "0x" + "1f" * 20, "ab" * 32
NEW_YEAR = 1_704_067_200
FEATURE = '<Feature FeatureTypeID="{}"><VersionDetail>{}</VersionDetail></Feature>'
PUBLISHED = {
    "pack.yaml": f"""title: T
currency: BTC
tags:
- address: {A}
- {{address: '{ETHER}', currency: ETH}}
label: Evil
abuse: sanction
""",
    "sdn.csv": f'1,"Evil",{"-0- ," * 9}"Digital Currency Address - XBT {A}; alt. '
    f'Digital Currency Address - ETH {ETHER}."',
    "sdn_advanced.xml": f"""<Sanctions xmlns="urn:x">
<FeatureType ID="344">Digital Currency Address - XBT</FeatureType>
<FeatureType ID="345">Digital Currency Address - ETH</FeatureType>
<DistinctParty><Alias Primary="true"><DocumentedName><NamePartValue>Evil</NamePartValue>
</DocumentedName></Alias>{FEATURE.format(344, A)}{FEATURE.format(345, ETHER)}</DistinctParty>
</Sanctions>""",
    "export.json": json.dumps(
        {
            "result": [
                {"address": A, "family": "Evil", "blockchain": "bitcoin", "transactions": []},
                {"address": ETHER, "family": "Evil", "blockchain": "ethereum"},
            ]
        }
    ),
}


def read(tmp_path, name, text, **options):
    (tmp_path / name).write_text(text)
    with staged() as tables:
        read_all([tmp_path / name], tables, **options)
        [report] = tables.files.values()
        return tables.fetch("SELECT address, name, category, known FROM tags"), report


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_lists_give_bitcoins_entries_and_name_the_others(tmp_path, name):
    tags, report = read(tmp_path, name, PUBLISHED[name])
    assert tags == [(A, "Evil", "ransomware" if name == "export.json" else "sanctions", None)]
    assert report.skipped == 1
    assert ETHER in report.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        f"address,name,category,known\n{A},Evil,scam,2024-01-01\n{SEGWIT},Shop,exchange,\n",
        f"Our list\n\nCategory;Owner;Address;Known\nFraud;Evil; {A};1 Jan 2024\n\n"
        f"CEX;Shop;{SEGWIT.upper()};\n",
        f"address\tlabel\ttype\tdate\nbitcoin:{A}?amount=1\tEvil\tscams\t2024-01-01\n"
        f"https://example.org/address/{SEGWIT}\tShop\tExchange\t\n",
    ],
)
def test_tables_as_users_save_them(tmp_path, text):
    tags, _ = read(tmp_path, "list.csv", text)
    assert tags == [(A, "Evil", "scam", NEW_YEAR), (SEGWIT, "Shop", "exchange", None)]


def test_a_list_that_does_not_say_needs_a_category(tmp_path):
    text = f"# watched\n{A}\n{ETHER}\n{B}\n"
    with pytest.raises(InputError, match=r"watch\.txt.*2.*--category"):
        read(tmp_path, "watch.txt", text)
    tags, report = read(tmp_path, "watch.txt", text, category="theft")
    assert (tags, report.skipped) == ([(A, "watch", "theft", None), (B, "watch", "theft", None)], 1)
    with pytest.raises(InputError, match=r"'market'.*--category"):
        read(tmp_path, "p.yaml", f"label: Hydra\ncategory: market\ntags:\n- address: {A}\n")


def test_a_mistyped_address_stops_the_load(tmp_path):
    with pytest.raises(InputError, match=r"list\.txt.*2.*typing error"):
        read(tmp_path, "list.txt", f"{A}\n{B.lower()}\n", category="scam")


@given(st.text(max_size=5), st.integers(1, 25), st.sampled_from("23456789abcdefgh"))
def test_one_wrong_character_is_never_an_address(name, at, character):
    for good in (address(name), SEGWIT):
        assert addresses.is_bitcoin(good)
        assert addresses.is_bitcoin(good[:at] + character + good[at + 1 :]) == (
            good[at] == character
        )


def test_subjects_are_typed_pasted_or_listed(tmp_path):
    listed = tmp_path / "deposits.csv"
    listed.write_text(f"Deposits\nwho;address;tx\nann;{A};{HASH.upper()}\n\nbob;{B};\n")
    assert subjects([f"https://example.org/tx/{HASH}:2", SEGWIT.upper(), str(listed), B]) == [
        *(Start(HASH, output=2), Start(SEGWIT, True), Start(HASH), Start(B, True))
    ]
    listed.write_text(f"{HASH[:-1]}\n{A}\n")
    with pytest.raises(InputError, match=r"deposits\.csv.*1.*neither"):
        subjects([str(listed)])
    listed.write_text(f"hash,amount\npending,1\n{HASH},2\n")
    with pytest.raises(InputError, match=r"row 2.*'pending' is neither"):
        subjects([str(listed)])
    with pytest.raises(TxsiftError, match="neither"):
        subjects([A.lower()])
