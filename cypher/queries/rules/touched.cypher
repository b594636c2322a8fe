// Every transaction that is exposed, has a rule's alert, or is in direct contact with anything illicit.
CALL () {
  MATCH (t:Tx) WHERE t.exposure IS NOT NULL RETURN t
  UNION
  MATCH (t:Tx) WHERE t.rule IS NOT NULL RETURN t
  UNION
  MATCH (:Illicit)-[:FLOWS_TO]->(t) RETURN t
  UNION
  MATCH (tag:Tag) WHERE tag.illicit
  MATCH (a:Add {address: tag.address})-[:IN|OUT]-(t) USING INDEX a:Add(address) RETURN t
  UNION
  MATCH (tag)-[:REACHES]->(wallet:Wallet) WHERE tag.illicit
  WITH DISTINCT wallet
  WHERE NOT EXISTS { MATCH (wallet)<-[:REACHES]-(other) WHERE NOT other.illicit }
  MATCH (wallet)<-[:IN_WALLET]-(member)
  MATCH (a:Add {address: member.address})-[:IN|OUT]-(t) USING INDEX a:Add(address) RETURN t
}
RETURN t.hash AS hash
