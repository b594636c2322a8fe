// These checks have been made.
UNWIND $nodes AS node
MATCH (check) WHERE elementId(check) = node
DELETE check
