// Addresses that have no lifetime totals yet: those of the transactions in $hashes, or of all if
// that is null.
CALL () {
  MATCH (t:Tx) WHERE $hashes IS NULL RETURN t
  UNION ALL
  UNWIND $hashes AS hash MATCH (t:Tx {hash: hash}) RETURN t
}
WITH t WHERE NOT $labelled OR t:Illicit|Licit
MATCH (t)-[:IN|OUT]-(a:Add)
WITH DISTINCT a.address AS address
WHERE NOT EXISTS { (:AddTotals {address: address}) }
RETURN address
ORDER BY address
