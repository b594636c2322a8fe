"""Counts and amounts as people read them."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def btc(satoshis: float) -> str:
    return f"{satoshis / 10**8:,.8f}".rstrip("0").rstrip(".") + " BTC"
