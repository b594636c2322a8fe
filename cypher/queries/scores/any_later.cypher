// Whether a transaction of this time and height can be in the past of one that has a score.
RETURN EXISTS { MATCH (t:Tx) WHERE t.score IS NOT NULL } AND EXISTS {
  MATCH (t:Tx) WHERE t.time > $time AND NOT coalesce(t.height <= $height, false)
} AS found
