// All that wallets/remember has kept.
MATCH (joined:TxsiftJoined)
RETURN [joined.time, [joined.address, joined.first]]
