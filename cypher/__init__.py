"""The graph: its queries, the driver and the local Neo4j server."""

# How far back a transaction's context goes. It is here so that `txsift --help` needs no driver.
HOPS = 3
TRACE_HOPS = 5  # how far a trace and an exposure go by default
STEP_COLUMNS = ("step", "cut")  # the columns and parameters of saved queries that hold a step
