// A check has been made.
MATCH (check:TxsiftCheck) WHERE elementId(check) = $node
DELETE check
