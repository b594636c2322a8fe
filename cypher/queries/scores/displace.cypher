// Alerts that higher scores have pushed out of their step's budget.
UNWIND $ids AS id
MATCH (t:Tx {id: id})
SET t.alert = false
REMOVE t.reasons, t.unissued
