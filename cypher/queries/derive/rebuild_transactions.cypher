// Marks those of these transactions that lack a score, and counts those that have addresses.
UNWIND $ids AS id
MATCH (t:Tx {id: id})
FOREACH (_ IN CASE WHEN t.score IS NULL AND t.context IS NULL THEN [1] END | SET t.unscored = true)
RETURN sum(toInteger(EXISTS { (t)-[:IN|OUT]-() })) AS with_addresses
