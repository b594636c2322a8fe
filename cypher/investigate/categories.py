"""What kind of owner a tag names. The command line reads this too, so it imports no library."""

import re

from cypher.errors import TxsiftError

ILLICIT = (
    "sanctions",
    "ransomware",
    "scam",
    "theft",
    "darknet",
    "extortion",
    "terrorism",
    "illicit",
)
SERVICES = ("exchange", "miner", "gambling", "service")
CATEGORIES = (*ILLICIT, *SERVICES, "mixer", "own")

# Other words for them, those of GraphSense's taxonomy included, in lower case without spaces.
_SYNONYMS = {
    "sanctions": "sanction sanctioned ofac",
    "ransomware": "ransom",
    "scam": "fraud phishing ponzi ponzischeme pyramidscheme investmentfraud",
    "theft": "hack hacking stolen servicehack accounthack",
    "darknet": "darknetmarket darkmarket darkweb",
    "extortion": "sextortion blackmail",
    "terrorism": "terroristfinancing",
    "illicit": "abuse malware criminal",
    "exchange": "cex",
    "miner": "mining miningpool pool",
    "gambling": "casino",
    "service": "walletservice paymentprocessor merchant shop atm hosting",
    "mixer": "mixing mixingservice tumbler",
    "own": "ours",
}
_BY_WORD = {word: name for name, words in _SYNONYMS.items() for word in (name, *words.split())}


def category_of(text: str | None) -> str | None:
    """None for a word such as `market` or `user`, which does not say whether it is illicit."""
    word = re.sub(r"[\W_]", "", text or "").lower()
    return _BY_WORD.get(word) or _BY_WORD.get(word.removesuffix("s"))


def chosen_category(text: str) -> str:
    if not (category := category_of(text)):
        raise TxsiftError(f"{text!r} is not a category; choose one of {', '.join(CATEGORIES)}")
    return category
