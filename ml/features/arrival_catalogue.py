"""The titles and reasons of the features that ml.features.arrival computes."""

from cypher import HOPS
from cypher.context import PAST_DAYS, PAST_EDGES, Depth
from ml.features import local_catalogue
from ml.features.feature import ADDRESS_PAST, ADDRESSES, AMOUNTS, ANCESTORS, OWNERS, Feature
from ml.features.local_catalogue import Entries, described

ROLES = ("main_sender", "largest_receiver", "smallest_receiver")

_OWN_AMOUNTS: Entries = {
    "significant_digits": (
        "significant digits of its roundest output",
        "Its roundest output has {n} significant digit{s}",
    )
}
_OWN_COUNTS: Entries = {
    "parent_count": (
        "number of transactions that it spends from",
        "It spends from {n} transaction{s}",
        "It spends from no transaction",
    )
}
_PARENTS: Entries = {
    "parent_hours": ("typical age of its parents", "Its parents are typically {hours} old"),
    "oldest_parent_hours": ("age of its oldest parent", "Its oldest parent is {hours} old"),
    "parent_fee_rate": (
        "typical fee per byte of its parents",
        "Its parents typically paid {n} satoshi{s} per byte",
    ),
    "fee_rate_to_parents": (
        "its fee per byte against its parents'",
        "It pays {n} times its parents' fee per byte",
    ),
    "parent_inputs": ("typical inputs of its parents", "Its parents typically have {n} input{s}"),
    "parent_outputs": (
        "typical outputs of its parents",
        "Its parents typically have {n} output{s}",
    ),
    "parent_amount": ("typical amount of its parents", "Its parents typically moved {btc}"),
    "share_of_parents": (
        "its amount as a share of its parents'",
        "It moves {percent} of what its parents moved",
    ),
}
# WHO is the youngest parent, or that one's youngest parent, and so on.
_HOP: Entries = {
    "hours": ("time until WHO was spent", "The coins of WHO were spent after {hours}"),
    "fee_rate": ("fee per byte of WHO", "The fee of WHO was {n} satoshi{s} per byte"),
    "inputs": ("inputs of WHO", "There {are} {n} input{s} in WHO"),
    "outputs": ("outputs of WHO", "There {are} {n} output{s} in WHO"),
    "amount": ("amount of WHO", "The amount of WHO was {btc}"),
    "share": (
        "share of the amount of WHO that moved on",
        "The next transaction moved {percent} of the amount of WHO",
    ),
}
_CHAIN: Entries = {
    "chain_length": (
        "quick hops that lead to it",
        "Its coins moved at least {n} time{s} just before, each within two days",
        "Its coins had rested for over two days, or are new",
    ),
    "chain_fee_rate": (
        "typical fee per byte of its quick chain",
        "It and the quick hops before it typically pay {n} satoshi{s} per byte",
    ),
    "chain_fee_rate_change": (
        "fee per byte of its quick chain against earlier hops",
        "Since its coins last rested, the fee per byte is {n} times what it was before",
    ),
    "chain_amount": (
        "amount at the start of its quick chain",
        "The first of its quick hops moved {btc}",
    ),
    "chain_inputs": (
        "inputs at the start of its quick chain",
        "The first of its quick hops has {n} input{s}",
    ),
    "chain_outputs": (
        "outputs at the start of its quick chain",
        "The first of its quick hops has {n} output{s}",
    ),
    "chain_wait_hours": (
        "time that its coins rested before its quick chain",
        "Its coins last rested for {hours}",
    ),
}
# WHO is one of ROLES.
_PAST: Entries = {
    "uses": (
        f"recent uses of WHO, up to {PAST_EDGES}",
        f"In the {PAST_DAYS} days before, WHO paid or was paid at least {{n}} time{{s}}",
        f"No use of WHO is on record in the {PAST_DAYS} days before",
    ),
    "spend_share": (
        "share of spends among recent uses of WHO",
        "{percent} of the recent uses of WHO were spends",
    ),
    "first_hours": (
        "time since the first recent use of WHO",
        "The recent uses of WHO go back {hours}",
    ),
    "last_hours": ("time since the last use of WHO", "The last use of WHO was {hours} before"),
    "spend_fee_rate": (
        "typical fee per byte of recent spends by WHO",
        "Recent spends by WHO typically paid {n} satoshi{s} per byte",
    ),
    "receipt_fee_rate": (
        "typical fee per byte of recent payments to WHO",
        "Recent payments to WHO typically paid {n} satoshi{s} per byte",
    ),
    "receipt_amount": (
        "typical recent payment to WHO",
        "Recent payments to WHO were typically {btc}",
    ),
    "inputs": (
        "typical inputs of recent transactions of WHO",
        "Recent transactions of WHO typically have {n} input{s}",
    ),
    "outputs": (
        "typical outputs of recent transactions of WHO",
        "Recent transactions of WHO typically have {n} output{s}",
    ),
    "fee_rate_to_spends": (
        "its fee per byte against recent spends by WHO",
        "It pays {n} times the fee per byte of recent spends by WHO",
    ),
    "fee_rate_to_receipts": (
        "its fee per byte against recent payments to WHO",
        "It pays {n} times the fee per byte of recent payments to WHO",
    ),
    "amount_to_receipts": (
        "its amount against recent payments to WHO",
        "It moves {n} times the typical recent payment to WHO",
    ),
}
_COINJOIN: Entries = {"coinjoin": ("being a CoinJoin", "It is a CoinJoin", "It is no CoinJoin")}
_WALLET: Entries = {
    "coinjoin_nearness": (
        "nearness of a CoinJoin among its ancestors",
        "There is a CoinJoin among its near ancestors",
        "There is no CoinJoin among its near ancestors",
    ),
    "wallet_addresses": (
        "addresses of its wallet that it and its ancestors spend from",
        "Its wallet is seen to have {n} sender{s}",
    ),
    "wallet_ancestors": (
        "ancestors that its own wallet sent",
        "Its own wallet sent {n} of its near ancestors",
        "Its own wallet is not seen to have sent any of its near ancestors",
    ),
}
# WHO is a kind of tag.
_TAGS: Entries = {
    "inputs": (
        "share of its inputs from addresses with WHO",
        "{percent} of its money is from addresses with WHO",
        "None of its senders was known to have WHO",
    ),
    "outputs": (
        "share of its outputs to addresses with WHO",
        "{percent} of its money goes to addresses with WHO",
        "None of its receivers was known to have WHO",
    ),
}
_UPSTREAM_TAGS: Entries = {
    "nearness": (
        "nearness of an ancestor sent by an address with WHO",
        "An address with WHO sent one of its near ancestors",
        "No sender of its near ancestors was known to have WHO",
    )
}
_TAG_KINDS = {"illicit_tag": "an illicit tag", "service_tag": "a service's tag"}


def _about(prefix: str, who: str, entries: Entries) -> Entries:
    return {
        f"{prefix}_{name}": tuple(text.replace("WHO", who) for text in texts)
        for name, texts in entries.items()
    }


def _ancestor(hop: int) -> list[Feature]:
    who = "its youngest parent" if hop == 1 else f"its ancestor {hop} hops back"
    return described(ANCESTORS, _about(f"hop{hop}", who, _HOP), f"hop{hop}", ANCESTORS)


def _past(role: str) -> list[Feature]:
    entries = _about(role, f"its {role.replace('_', ' ')}", _PAST)
    return described(ADDRESS_PAST, entries, role, "senders" if "sender" in role else "receivers")


def _of_owners(entries: Entries, topic: str) -> list[Feature]:
    """Each has witnesses of its own."""
    return [described(OWNERS, {name: entry}, name, topic)[0] for name, entry in entries.items()]


_SHARED = [
    feature
    for feature in local_catalogue.FEATURES
    if feature.group == AMOUNTS or feature.name in ("senders", "receivers", "change")
]
_BY_NEED: list[tuple[Depth, list[Feature]]] = [
    (Depth(0, False), _SHARED + described(AMOUNTS, _OWN_AMOUNTS)),
    (Depth(0, False), described(ADDRESSES, _OWN_COUNTS)),
    (Depth(1, False), described(ANCESTORS, _PARENTS, "parents")),
    *((Depth(hop, False), _ancestor(hop)) for hop in range(1, HOPS + 1)),
    (Depth(HOPS, False), described(ANCESTORS, _CHAIN, "chain", ANCESTORS)),
    *((Depth(0, True), _past(role)) for role in ROLES),
    (Depth(0, False), described(OWNERS, _COINJOIN, "coinjoin")),
    (Depth(HOPS, False), _of_owners(_WALLET, "wallet")),
    *(
        (Depth(hops, False), _of_owners(_about(prefix, who, entries), prefix))
        for prefix, who in _TAG_KINDS.items()
        for hops, entries in ((0, _TAGS), (HOPS, _UPSTREAM_TAGS))
    ),
]
FEATURES = tuple(feature for _, features in _BY_NEED for feature in features)
ARRIVAL = tuple(feature.name for feature in FEATURES)
# The context without which a feature cannot be known.
NEEDS = {feature.name: depth for depth, features in _BY_NEED for feature in features}
