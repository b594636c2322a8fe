"""GraphSense's TagPacks, OFAC's lists and Ransomwhere's export."""

import csv
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import yaml
from defusedxml import DefusedXmlException, ElementTree

from cypher.errors import InputError
from cypher.investigate.categories import category_of
from etl.files.entries import Entry
from etl.files.tags.record import Record

MAX_WHOLE = 256 * 2**20  # bytes of JSON, which is read at once
MAX_DEPTH = 20  # of YAML
_OFAC = "Digital Currency Address - "
_OFAC_COLUMNS = 12


def records(entry: Entry) -> Iterator[Record] | None:
    """None if the file is of none of these formats."""
    with entry.text() as text:
        start = text.read(2**16)
    if entry.suffix in (".yaml", ".yml"):
        return _tagpack(entry) if re.search(r"(?m)^tags:", start) else None
    if entry.suffix == ".xml":
        return _ofac_xml(entry) if re.search(r"<(\w+:)?(Sanctions|sdnList)\b", start) else None
    if re.match(r"\s*[\[{]", start):
        return _ransomwhere(entry) if '"family"' in start and '"address"' in start else None
    first = next(csv.reader([start[:10_000].lstrip().partition("\n")[0]]), [])
    is_sdn = len(first) == _OFAC_COLUMNS and first[0].isdecimal() and "-0-" in start
    return _ofac_csv(entry) if is_sdn else None


def _tagpack(entry: Entry) -> Iterator[Record]:
    """Read twice as a stream, since its header may follow its tags, and packs can be very large."""
    header = {key: value for depth, key, value in _yaml_fields(entry) if depth == 1}
    tag, line = {}, 0
    for depth, key, value in _yaml_fields(entry):
        if depth == 3 and key:
            tag[key] = value
        elif depth == 3:  # the end of a tag
            fields, tag, line = header | tag, {}, line + 1
            abuse, category = fields.get("abuse"), fields.get("category", "")
            yield Record(
                line,
                fields.get("address", ""),
                fields.get("currency") or fields.get("network", ""),
                fields.get("label", ""),
                (category_of(abuse) or "illicit") if abuse else category,
                fields.get("source", ""),
                fields.get("lastmod", ""),
            )


def _yaml_fields(entry: Entry) -> Iterator[tuple[int, str, str]]:
    """The header's plain fields, at depth 1, and each tag's, at 3. An empty key ends a tag."""
    keys: list[str | None] = []  # of each open mapping, the key whose value comes next
    anchors: dict[str | None, str] = {}
    try:
        with entry.open() as stream:
            for event in yaml.parse(stream, yaml.CSafeLoader):
                in_tag = len(keys) == 3 and keys[0] == "tags"
                if isinstance(event, yaml.CollectionStartEvent):
                    keys.append(None if isinstance(event, yaml.MappingStartEvent) else "")
                    if len(keys) > MAX_DEPTH:
                        raise InputError(entry.name, None, f"is nested over {MAX_DEPTH} deep")
                elif isinstance(event, yaml.CollectionEndEvent):
                    keys.pop()
                    yield from [(3, "", "")] * in_tag
                    keys[-1:] = [key and None for key in keys[-1:]]
                elif isinstance(event, yaml.NodeEvent) and keys:
                    value = (
                        event.value
                        if isinstance(event, yaml.ScalarEvent)
                        else anchors.get(event.anchor, "")
                    )
                    anchors[event.anchor] = value
                    if (key := keys[-1]) is None:
                        keys[-1] = value or "?"
                    elif key == "<<" or getattr(event, "tag", None) == "!include":
                        cause = "takes fields from elsewhere; write them into the pack itself"
                        raise InputError(entry.name, None, cause)
                    elif key:
                        keys[-1] = None
                        if in_tag or len(keys) == 1:
                            yield len(keys), key, "" if value in ("null", "~") else value
    except yaml.YAMLError as error:
        raise InputError(entry.name, None, f"is not valid YAML ({error})") from error


def _ofac_csv(entry: Entry) -> Iterator[Record]:
    """The addresses are among the remarks, which OFAC cuts off at 1,000 characters."""
    with entry.text() as text:
        for line, row in enumerate(csv.reader(text), 1):
            if len(row) == _OFAC_COLUMNS:
                for currency, address in re.findall(rf"{_OFAC}(\w+)\s+(\w+)", row[-1]):
                    yield Record(line, address, currency, row[1], "sanctions")


def _ofac_xml(entry: Entry) -> Iterator[Record]:
    """sdn_advanced.xml lists its types of feature first. sdn.xml names each where it is used."""
    currencies, line = {}, 0
    try:
        with entry.open() as stream:
            for _, element in ElementTree.iterparse(stream):
                kind = element.tag.rpartition("}")[2]
                if kind == "FeatureType" and (element.text or "").startswith(_OFAC):
                    currencies[element.get("ID")] = element.text.removeprefix(_OFAC)
                elif kind in ("DistinctParty", "sdnEntry"):
                    for currency, address, name in _of_party(element, currencies):
                        yield Record(line := line + 1, address, currency, name, "sanctions")
                if kind in (
                    "DistinctParty",
                    "sdnEntry",
                    "Location",
                    "IDRegDocument",
                    "SanctionsEntry",
                ):
                    element.clear()
    except (ElementTree.ParseError, DefusedXmlException) as error:
        cause = f"is not valid XML, or is cut short ({error}); download it again"
        raise InputError(entry.name, None, cause) from error


def _of_party(party: Any, currencies: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    primary = party.find(".//{*}Alias[@Primary='true']/{*}DocumentedName")
    parts = [] if primary is None else primary.iterfind(".//{*}NamePartValue")
    names = [part.text for part in parts] or [
        party.findtext(f"{{*}}{n}Name") for n in ("first", "last")
    ]
    name = " ".join(filter(None, names))
    for feature in party.iterfind(".//{*}Feature"):
        if currency := currencies.get(feature.get("FeatureTypeID")):
            for detail in feature.iterfind(".//{*}VersionDetail"):
                yield currency, detail.text or "", name
    for id in party.iterfind("{*}idList/{*}id"):
        if (kind := id.findtext("{*}idType", "")).startswith(_OFAC):
            yield kind.removeprefix(_OFAC), id.findtext("{*}idNumber", ""), name


class _Payment(msgspec.Struct, gc=False):
    address: str
    family: str | None = None
    blockchain: str | None = None
    createdAt: str | None = None


class _Export(msgspec.Struct):
    result: list[_Payment]


def _ransomwhere(entry: Entry) -> Iterator[Record]:
    with entry.text() as text:
        content = text.read(MAX_WHOLE + 1)
    if len(content) > MAX_WHOLE:
        raise InputError(entry.name, None, f"is over the limit of {MAX_WHOLE // 2**20} MiB")
    try:
        found = msgspec.json.decode(content, type=list[_Payment] | _Export)
    except (msgspec.DecodeError, RecursionError) as error:
        cause = f"is not Ransomwhere's export, or is cut short ({error}); download it again"
        raise InputError(entry.name, None, cause) from error
    for line, one in enumerate(found.result if isinstance(found, _Export) else found, 1):
        name, currency = one.family or "", one.blockchain or ""
        yield Record(line, one.address, currency, name, "ransomware", known=one.createdAt or "")
