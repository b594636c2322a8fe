// New nodes, from a list of their properties for each type.
CALL () { UNWIND $A AS given CREATE (a:Add:Add_A) SET a = given RETURN collect(elementId(a)) AS A }
CALL () { UNWIND $B AS given CREATE (a:Add:Add_B) SET a = given RETURN collect(elementId(a)) AS B }
CALL () { UNWIND $C AS given CREATE (a:Add:Add_C) SET a = given RETURN collect(elementId(a)) AS C }
RETURN A, B, C
