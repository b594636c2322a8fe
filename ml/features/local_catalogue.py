"""The titles and reasons of the features that ml.features.local computes."""

from ml.features.feature import ADDRESSES, AMOUNTS, METAPATHS, SHAPE, Feature
from ml.features.wording import Sentence

# By name: the title, the reason, and optionally the reason where there is nothing to count.
type Entries = dict[str, tuple[str, ...]]

_AMOUNTS: Entries = {
    "value": ("amount in satoshis", "It moves {btc}"),
    "fee": ("fee in satoshis", "Its fee is {n} satoshi{s}", "It pays no fee"),
    "size": ("size in bytes", "Its size is {n} bytes"),
    "input_count": ("number of inputs", "It has {n} input{s}"),
    "output_count": ("number of outputs", "It has {n} output{s}"),
    "fee_rate": ("fee per byte", "Its fee is {n} satoshi{s} per byte"),
    "fee_share": ("fee as a share of the amount", "Its fee is {percent} of its amount"),
    "largest_output": (
        "share of the amount in the largest output",
        "Its largest output holds {percent} of its amount",
    ),
    "smallest_output": ("smallest output in satoshis", "Its smallest output is {btc}"),
    "round_outputs": (
        "share of outputs that are round amounts",
        "{percent} of its outputs are round amounts",
        "None of its outputs is a round amount",
    ),
    "equal_outputs": (
        "number of outputs of equal amount",
        "Its most frequent output amount occurs {n} time{s}",
    ),
}

_ADDRESS_COUNTS: Entries = {
    "senders": (
        "number of sending addresses",
        "It spends from {n} address{es}",
        "No sending address is on record for it",
    ),
    "receivers": (
        "number of receiving addresses, not counting change",
        "It pays {n} address{es}, not counting change",
        "No receiving address is on record for it, not counting change",
    ),
    "change": (
        "number of sending addresses that get change",
        "Its change returns to {n} sending address{es}",
        "No change returns to a sending address",
    ),
    "new_senders": (
        "share of senders not seen in earlier steps",
        "{percent} of its senders were not seen in any earlier step",
        "All of its senders were seen in earlier steps",
    ),
}

# SIDE is "sender" or "receiver". The value is the largest among the transaction's addresses.
_ADDRESS_HISTORY: Entries = {
    "spends": (
        "transactions sent by a SIDE in this step",
        "One of its SIDEs sent {n} transaction{s} in this step",
        "None of its SIDEs sent a transaction in this step",
    ),
    "receipts": (
        "payments received by a SIDE in this step",
        "One of its SIDEs received {n} payment{s} in this step",
        "None of its SIDEs received a payment in this step",
    ),
    "steps": (
        "earlier steps in which a SIDE was active",
        "One of its SIDEs was active in {n} earlier step{s}",
        "None of its SIDEs was active in an earlier step",
    ),
    "earlier_spends": (
        "transactions sent by a SIDE in earlier steps",
        "One of its SIDEs sent {n} transaction{s} in earlier steps",
        "None of its SIDEs sent a transaction in an earlier step",
    ),
    "earlier_receipts": (
        "payments received by a SIDE in earlier steps",
        "One of its SIDEs received {n} payment{s} in earlier steps",
        "None of its SIDEs received a payment in an earlier step",
    ),
    "earlier_sent": (
        "satoshis sent by a SIDE in earlier steps",
        "One of its SIDEs sent {btc} in earlier steps",
        "No amount is on record as sent by its SIDEs in earlier steps",
    ),
    "earlier_received": (
        "satoshis received by a SIDE in earlier steps",
        "One of its SIDEs received {btc} in earlier steps",
        "No amount is on record as received by its SIDEs in earlier steps",
    ),
    "age": (
        "steps since a SIDE was first seen",
        "Its oldest SIDE was first seen {n} step{s} ago",
        "All of its SIDEs are new in this step",
    ),
    "idle": (
        "steps since a SIDE was last seen",
        "One of its SIDEs was last seen {n} step{s} ago",
    ),
    "spending": (
        "outgoing share of a SIDE's transactions",
        "Its SIDE with the most outgoing activity {direction}",
    ),
}

_METAPATHS: Entries = {
    "metapath_a": (
        "other payments to its receive-only addresses",
        "Its receive-only addresses get {n} other payment{s} in this step",
        "It shares no receive-only address with another transaction in this step",
    ),
    "metapath_b": (
        "other payments from its spend-only addresses",
        "Its spend-only addresses make {n} other payment{s} in this step",
        "It shares no spend-only address with another transaction in this step",
    ),
    "metapath_c": (
        "other payments through its pass-through addresses",
        "Its pass-through addresses take part in {n} other payment{s} in this step",
        "It shares no pass-through address with another transaction in this step",
    ),
    "metapath_c_in": (
        "payments to the addresses that it spends from",
        "The addresses that it spends from receive {n} payment{s} in this step",
        "The addresses that it spends from receive no payment in this step",
    ),
    "metapath_c_out": (
        "payments from the addresses that it pays",
        "The addresses that it pays make {n} payment{s} in this step",
        "The addresses that it pays make no payment in this step",
    ),
}

_SHAPE: Entries = {
    "fan_in": (
        "number of parent transactions (fan-in)",
        "It is funded by {n} transaction{s} of this step",
        "No transaction of this step funds it",
    ),
    "fan_out": (
        "number of child transactions (fan-out)",
        "It funds {n} transaction{s} of this step",
        "It funds no transaction of this step",
    ),
    "fork": (
        "whether it has exactly two child transactions",
        "It funds exactly two transactions of this step",
        "The number of transactions that it funds in this step is not two",
    ),
    "earlier_parents": (
        "number of parent transactions in earlier steps",
        "It is funded by {n} transaction{s} of earlier steps",
        "No transaction of an earlier step funds it",
    ),
    "coin_age": (
        "age in steps of its oldest parent transaction",
        "The oldest coins that it spends are {n} step{s} old",
        "Every known transaction that funds it is in this step",
    ),
    "depth_up": (
        "length of the longest chain before it",
        "A chain of {n} transaction{s} leads to it in this step",
        "No chain of transactions leads to it in this step",
    ),
    "depth_down": (
        "length of the longest chain after it",
        "A chain of {n} transaction{s} follows it in this step",
        "No chain of transactions follows it in this step",
    ),
    "peeling_chain": (
        "length of its peeling chain",
        "It is part of a peeling chain of {n} transactions",
        "It is not part of a peeling chain",
    ),
    "dispersal_tree": (
        "size of its tree of transactions with one parent each",
        "It is part of a tree of {n} transactions that spread from a single one",
        "It is not part of a tree of transactions that spread from a single one",
    ),
    "new_address_cluster": (
        "size of its cluster of transactions sent from new addresses",
        "It is one of {n} linked transactions that were all sent from new addresses",
        "It is not part of a cluster of transactions sent from new addresses",
    ),
}
# These count the transaction itself, so their last sentence is for a value of 1.
_GROUP_SIZES = ("peeling_chain", "dispersal_tree", "new_address_cluster")


# What a feature describes, where that is not the same for all of its table.
_ABOUT = {
    "senders": "senders change new_senders metapath_b metapath_c_in",
    "receivers": "receivers metapath_a metapath_c_out",
    "addresses": "metapath_c",
    "parents": "fan_in parent_count",
    "earlier_parents": "earlier_parents coin_age",
    "children": "fan_out fork",
    "upstream": "depth_up",
    "downstream": "depth_down",
    "near": "peeling_chain dispersal_tree new_address_cluster",
    "fee": "fee fee_rate fee_share size",
}
_ABOUT_NAME = {name: about for about, names in _ABOUT.items() for name in names.split()}


def described(group: str, entries: Entries, about: str = "", topic: str = "") -> list[Feature]:
    features = []
    for name, (title, text, *none) in entries.items():
        none_at = int(name in _GROUP_SIZES)
        said = Sentence(text, f"Not known: {title}", none[0] if none else None, none_at)
        subject = about or _ABOUT_NAME.get(name, group)
        features.append(
            Feature(name, title, group, said, said.usual, subject, topic, is_flag=said.is_flag)
        )
    return features


def _of_side(side: str) -> Entries:
    return {
        f"{side}_{name}": tuple(text.replace("SIDE", side) for text in texts)
        for name, texts in _ADDRESS_HISTORY.items()
    }


FEATURES = (
    *described(AMOUNTS, _AMOUNTS),
    *described(ADDRESSES, _ADDRESS_COUNTS),
    *described(ADDRESSES, _of_side("sender"), "senders"),
    *described(ADDRESSES, _of_side("receiver"), "receivers"),
    *described(METAPATHS, _METAPATHS),
    *described(SHAPE, _SHAPE),
)
