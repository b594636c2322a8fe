// The block at this height, if it is loaded.
MATCH (b:TxsiftBlock {height: $height, state: 'loaded'})
RETURN b.hash AS hash
