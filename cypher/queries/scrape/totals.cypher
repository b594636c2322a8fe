// An explorer's lifetime totals. They describe the day they were fetched and belong to no step,
// so they stand apart from the Add nodes, where a model could mistake them for history.
UNWIND $rows AS row
MERGE (a:AddTotals {address: row.address})
SET a = row
