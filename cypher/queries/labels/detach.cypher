// Takes the records off transactions that are about to move. `attach` puts them back.
UNWIND $ids AS id
MATCH (:Tx {id: id})<-[edge:LABELS]-(record)
DELETE edge
RETURN id, elementId(record) AS record
