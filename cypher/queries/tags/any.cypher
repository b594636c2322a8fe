// Whether any tag is loaded.
RETURN EXISTS { (:Tag) } AS found
