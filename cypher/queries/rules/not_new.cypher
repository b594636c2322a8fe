// The rules' present alerts in these steps are not to be issued.
MATCH (t:Tx {rule_unissued: true}) WHERE t.step IN $steps
REMOVE t.rule_unissued
