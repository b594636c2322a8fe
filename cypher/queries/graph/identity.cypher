// What tells this database from any other, whichever address it is reached at.
CALL db.info() YIELD id
RETURN id
