// The transactions of a followed block.
MATCH (t:Tx {time: $time}) WHERE t.height = $height
RETURN t.id AS id, t.hash AS hash, t.step AS step, $hash AS block, $height AS height
