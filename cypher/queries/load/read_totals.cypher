// What a batch adds to, in a dated step that is created if need be.
MERGE (s:TxsiftStep {step: $step})
ON CREATE SET s += {size: 0, with_addresses: 0, metapaths: [0, 0, 0], digest: '0', stale: false}
RETURN s.size AS size, s.with_addresses AS with_addresses, s.metapaths AS metapaths,
       s.digest AS digest
