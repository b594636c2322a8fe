// Whether any illicit tag is loaded.
RETURN EXISTS { MATCH (tag:Tag {illicit: true}) } AS found
