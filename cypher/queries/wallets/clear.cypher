// Deletes some of the wallets' nodes, members first, and says how many.
CALL () {
  MATCH (node:Member) RETURN node
  UNION ALL
  MATCH (node:Wallet) RETURN node
}
WITH node LIMIT $most
DETACH DELETE node
RETURN count(*) AS deleted
