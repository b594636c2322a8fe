// How many tags each list has of each category.
MATCH (tag:Tag)
RETURN tag.source AS source, tag.category AS category, count(*) AS tags ORDER BY source, category
