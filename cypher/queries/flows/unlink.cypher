// Undoes flows/link.
UNWIND $ids AS id
MATCH (t:Tx {id: id})
FOREACH (flow IN [(t)<-[flow:FLOWS_TO]-() | flow] | DELETE flow)
WITH t
UNWIND coalesce(t.spends, []) + coalesce(t.parents, []) AS key
MATCH (awaited:TxsiftAwaited {parent: right(key, 16), child: t.id})
DELETE awaited
