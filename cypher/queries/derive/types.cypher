// Types each address of a step, as Algorithm 1 of the HBTBD paper does.
MATCH (:Tx {step: $step})-[edge:IN|OUT]-(a)
WITH a, count(*) AS degree, sum(toInteger(edge:IN)) AS spends
WITH collect(CASE WHEN spends = 0 AND NOT a:Add_A THEN a END) AS receivers,
     collect(CASE WHEN spends = degree AND NOT a:Add_B THEN a END) AS spenders,
     collect(CASE WHEN 0 < spends < degree AND NOT a:Add_C THEN a END) AS both,
     collect(CASE WHEN degree >= 3 THEN [a, degree] END) AS busy
FOREACH (a IN receivers | SET a:Add_A REMOVE a:Add_B:Add_C)
FOREACH (a IN spenders | SET a:Add_B REMOVE a:Add_A:Add_C)
FOREACH (a IN both | SET a:Add_C REMOVE a:Add_A:Add_B)
// Only the few busy addresses store their degree, so that its index is small.
FOREACH (pair IN busy | FOREACH (a IN [pair[0]] | SET a.degree = pair[1]))
