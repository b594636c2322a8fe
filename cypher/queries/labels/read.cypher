// The label records of these transactions.
UNWIND $ids AS id
MATCH (:Tx {id: id})<-[:LABELS]-(record)
RETURN collect(record {.*, id: id}) AS records
