// The addresses that labelled transactions touch, with their lifetime totals where fetched; no
// rows if none were. Totals describe the day of fetching, so only the HBTBD reproduction reads them.
WITH EXISTS { (:AddTotals) } AS fetched
WHERE fetched
MATCH (:Tx&(Illicit|Licit))-[:IN|OUT]-(a:Add)
WITH DISTINCT a.address AS address
OPTIONAL MATCH (total:AddTotals {address: address})
RETURN address, toString(total.fetched) AS fetched, [name IN $names | total[name]] AS totals
ORDER BY address
