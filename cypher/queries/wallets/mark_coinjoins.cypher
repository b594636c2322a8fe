// A row is [hash, the kind of CoinJoin or null].
UNWIND $rows AS row
MATCH (t:Tx {hash: row[0]})
SET t.coinjoin = row[1]
