// These alerts have been issued, or never will be.
UNWIND $ids AS id
MATCH (t:Tx {id: id})
REMOVE t.unissued, t.rule_unissued
