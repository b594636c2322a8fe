// Rows of cypher.investigate.tag_labels.TagLabel. An address's own tag outranks its wallet's, and an
// illicit tag does not spread through a service's wallet. A tag reaches another address only from
// when both were in the wallet.
CALL () {
  MATCH (tag:Tag) WHERE tag.category <> 'mixer'
  MATCH (a:Add {address: tag.address})-[:IN]->(t) USING INDEX a:Add(address)
  RETURN t, tag.illicit AS illicit, tag.known AS known
  UNION ALL
  MATCH (tag)-[:REACHES]->(wallet:Wallet)
  MATCH (tagged:Member {address: tag.address}) USING INDEX tagged:Member(address)
  WITH wallet, tag, tagged ORDER BY tag.illicit, tag.known IS NOT NULL, tag.known, tagged.since
  WITH wallet, collect([tag, tagged.since])[0] AS first
  WITH wallet, first[0] AS tag, first[1] AS since WHERE tag.category <> 'mixer'
  MATCH (wallet)<-[:IN_WALLET]-(member)
  MATCH (a:Add {address: member.address})-[:IN]->(t) USING INDEX a:Add(address)
  WITH t, tag, CASE WHEN member.since > since THEN member.since ELSE since END AS joined
  RETURN t, tag.illicit AS illicit,
         CASE WHEN joined > t.time AND NOT coalesce(tag.known > joined, false) THEN joined ELSE tag.known END AS known
}
WITH t, illicit, known WHERE t.coinjoin IS NULL AND t.context IS NULL
WITH t, illicit, min(coalesce(known, -1)) AS known
WITH t, illicit, known ORDER BY illicit DESC
WITH t, collect([illicit, known])[0] AS best, min(known) AS earliest
WITH t, best, earliest <= t.time AS was_tagged
RETURN [t.id, t.step, t.row, toInteger(best[0]), nullIf(best[1], -1), t.hash, was_tagged,
        t:Illicit|Licit OR t.corrected IS NOT NULL]
