// Keeps what transactions that `remove --before` takes out have shown. A row is [time, addresses].
UNWIND $rows AS row
UNWIND row[1][1..] AS address
MERGE (joined:TxsiftJoined {address: address, first: row[1][0]})
ON CREATE SET joined.time = row[0]
