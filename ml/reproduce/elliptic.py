"""Whether the graph is the data that the papers used, so that their figures can be compared."""

from cypher import counts
from cypher.graph import Graph
from ml import export

COUNTS = {"transactions": 203_769, "flows_to": 234_355, "illicit": 4_545, "licit": 42_019}
COLUMNS = tuple(f"feature_{number}" for number in range(1, 166))
LOCAL_COLUMNS = COLUMNS[:93]

PROBED = list(range(0, len(COLUMNS), 11))
TOLERANCE = 0.01


def has_columns(feature_names: tuple[str, ...]) -> bool:
    """Elliptic++ has further columns after them."""
    return feature_names[: len(COLUMNS)] == COLUMNS


def difference(graph: Graph) -> str | None:
    """What shows that this is not Elliptic with its 165 features; None if nothing does."""
    if not has_columns(export.feature_names(graph)):
        return f"it does not have Elliptic's {len(COLUMNS)} feature columns"
    if not COUNTS.items() <= counts.stats(graph).items():
        return "its numbers of transactions, payments and labels are not Elliptic's"
    # Other data can have the same counts and columns. But the published values were standardised
    # over all 49 steps, which does not hold for a sample or an imitation of them.
    standardised = [
        abs(column["mean"]) < TOLERANCE and abs(column["deviation"] - 1) < TOLERANCE
        for column in graph.read("reproduce/moments", columns=PROBED)
    ]
    if sum(standardised) <= len(PROBED) / 2:
        return "its features are not standardised over all steps, as Elliptic's are"
    return None
