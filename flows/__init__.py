"""Prefect flows, settings and the command line."""

PACKAGES = ("cypher", "etl", "flows", "ml")  # and so the names of txsift's loggers
