// FLOWS_TO into a numbered step, from the ids that an edge list gave. The hashes that its
// transactions spend are ignored: if only the labelled ones were scraped, only they would get these
// edges, which would reveal which are labelled.
MATCH (t:Tx {step: $step})
WITH t, [(t)<-[flow:FLOWS_TO]-() | flow] AS flows, COLLECT {
  UNWIND t.parents AS id
  MATCH (parent:Tx {id: id}) RETURN parent
} AS parents
WITH t, flows, parents, [flow IN flows | startNode(flow)] AS linked
FOREACH (parent IN [p IN parents WHERE NOT p IN linked] | CREATE (parent)-[:FLOWS_TO]->(t))
FOREACH (flow IN [f IN flows WHERE NOT startNode(f) IN parents] | DELETE flow)
