// The hash and time of those of these transactions that have several inputs.
UNWIND $ids AS id
MATCH (t:Tx {id: id}) WHERE t.input_count > 1
RETURN collect([t.hash, t.time]) AS rows
