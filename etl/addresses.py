"""Telling a Bitcoin address from a mistyped one, and from another currency's."""

import re

from embit import base58, bech32

# No real address starts with "sim", so the demo's tags accuse nobody.
_SIMULATED = r"sim1[0-9a-z]{20,}"
_LIKE_BITCOINS = r"[13][0-9A-Za-z]{24,34}|(?i:bc1[0-9a-z]{8,87})"
_LIKE_ANY = r"([a-z]+:)?(?=.*\d)[0-9A-Za-z]{25,200}"
_LINK = r"(?i)bitcoin:(?://)?(\w+)(?:\?.*)?|https?://\S*/address(?:es)?/(?:btc/)?(\w+)(?:[/?#]\S*)?"


def bare(text: str) -> str:
    """Without the rest of an explorer's link or of a bitcoin: URI. Bech32 gets lower case."""
    text = text.strip()
    if found := re.fullmatch(_LINK, text):
        text = found[1] or found[2]
    return text.lower() if text[:3].lower() == "bc1" else text


def is_bitcoin(address: str) -> bool:
    if address.startswith(("bc1", "tb1", "bcrt1")):
        return bech32.decode(address[: address.index("1")], address)[0] is not None
    if re.fullmatch(r"[123mn][0-9A-Za-z]{24,34}", address):
        try:
            decoded = base58.decode_check(address)
        except ValueError:
            return False
        return len(decoded) == 21 and decoded[0] in (0, 5, 111, 196)
    return re.fullmatch(_SIMULATED, address) is not None


def is_like_bitcoin(address: str) -> bool:
    return re.fullmatch(_LIKE_BITCOINS, address) is not None


def is_like_any(address: str) -> bool:
    """Whether it could be an address of some currency. A transaction's hash could not."""
    return bool(
        re.fullmatch(_LIKE_ANY, address) and not re.fullmatch(r"(?i)(0x)?[0-9a-f]{60,68}", address)
    ) or is_like_bitcoin(address)
