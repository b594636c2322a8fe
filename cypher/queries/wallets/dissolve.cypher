// Deletes the wallets of these addresses, and returns their members. Where a tag reached them, the
// rules are to be applied to those anew.
UNWIND $addresses AS address
MATCH (member:Member {address: address})-[:IN_WALLET]->(wallet) USING INDEX member:Member(address)
WITH DISTINCT wallet
WITH wallet, [(wallet)<-[:IN_WALLET]-(member) | member] AS nodes, EXISTS { (wallet)<-[:REACHES]-() } AS tagged
WITH wallet, nodes, tagged, [member IN nodes | member.address] AS members
FOREACH (_ IN CASE WHEN tagged THEN [1] END | CREATE (:TxsiftCheck {addresses: members}))
FOREACH (node IN nodes + wallet | DETACH DELETE node)
WITH members
UNWIND members AS member
RETURN collect(member) AS members
