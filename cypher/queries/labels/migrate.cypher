// Format 1 kept a label, and whether it was a correction, but not where it came from or when.
MATCH (t:Tx {step: $step})
WHERE t:Illicit|Licit AND NOT EXISTS { (t)<-[:LABELS]-() }
CREATE (t)<-[:LABELS]-(:LabelRecord {
  class: CASE WHEN t:Illicit THEN 'illicit' ELSE 'licit' END,
  published: t.corrected IS NULL,
  number: 1, rank: 1, decision: CASE WHEN t.corrected THEN 1 ELSE -1 END
})
