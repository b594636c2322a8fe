// Whether any address is loaded.
RETURN EXISTS { (:Add) } AS found
