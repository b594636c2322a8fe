// A step's transactions that have had a label, those with the hashes $also, and $most of the others.
// The sample goes by the ends of the hashes, since some senders choose how theirs begin.
MATCH (t:Tx {step: $step})
WHERE t.context IS NULL AND (t:Illicit|Licit OR EXISTS { (t)<-[:LABELS]-() } OR t.hash IN $also)
RETURN t.hash AS hash
UNION ALL
MATCH (t:Tx {step: $step})
WHERE t.context IS NULL AND NOT (t:Illicit|Licit OR EXISTS { (t)<-[:LABELS]-() } OR t.hash IN $also)
WITH t.hash AS hash ORDER BY right(hash, 16), hash LIMIT $most
RETURN hash
