// The steps with a transaction that is new, or whose score was cleared or is provisional.
CALL () {
  UNWIND CASE WHEN $dated THEN [true] END AS unscored
  MATCH (t:Tx {unscored: unscored}) WHERE t.time IS NOT NULL
  RETURN t.step AS step
  UNION
  MATCH (s:TxsiftStep)
  WHERE NOT $dated AND EXISTS { MATCH (t:Tx {step: s.step}) WHERE t.score IS NULL }
  RETURN s.step AS step
}
RETURN step ORDER BY step
