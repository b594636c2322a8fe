// What was spent together with these addresses, as [time, addresses], removed history included.
RETURN COLLECT {
  UNWIND $addresses AS address
  MATCH (a:Add {address: address})-[:IN]->(t) USING INDEX a:Add(address)
  WHERE t.coinjoin IS NULL
  WITH DISTINCT t
  WITH t.time AS time, [(t)<-[:IN]-(a) | a.address] AS senders
  WHERE size(senders) > 1
  RETURN [time, senders] AS row
  UNION ALL
  UNWIND $addresses AS address
  MATCH (joined:TxsiftJoined {address: address}) USING INDEX joined:TxsiftJoined(address)
  RETURN [joined.time, [address, joined.first]] AS row
} AS rows
