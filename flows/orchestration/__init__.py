"""All that serves Prefect: its server, tasks, parameters, artifacts and deployments."""
