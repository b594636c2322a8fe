// The transactions that spend from these.
UNWIND $hashes AS hash
MATCH (:Tx {hash: hash})-[:FLOWS_TO]->(child)
WITH DISTINCT child LIMIT $most
RETURN collect(child.hash) AS children
