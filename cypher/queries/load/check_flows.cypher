// Has a numbered step derived again if its FLOWS_TO edges are not those that its transactions name.
MATCH (s:TxsiftStep {step: $step})
WHERE EXISTS {
  MATCH (t:Tx {step: $step})
  WITH [(t)<-[:FLOWS_TO]-(parent) | parent] AS linked, COLLECT {
    UNWIND t.parents AS id
    MATCH (parent:Tx {id: id}) RETURN parent
  } AS parents
  WHERE size(linked) <> size(parents) OR any(parent IN parents WHERE NOT parent IN linked)
  RETURN 1
}
SET s.stale = true
RETURN s.step AS step
