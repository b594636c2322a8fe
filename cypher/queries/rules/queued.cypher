// Some of the checks that are due.
MATCH (check:TxsiftCheck)
RETURN elementId(check) AS node, check.everything AS everything, check.addresses AS addresses,
       check.ids AS ids
LIMIT $most
