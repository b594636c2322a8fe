// These transactions now have at least this much context.
UNWIND $ids AS id
MATCH (t:Tx {id: id}) WHERE t.hops IS NOT NULL
SET t.hops = CASE WHEN t.hops < $hops THEN $hops ELSE t.hops END,
    t.history = CASE WHEN $history THEN true ELSE t.history END
