# The seven deployments, for a work pool whose workers have txsift installed. See docs/how-to/prefect.md.
name: txsift

# The flows are imported from the installed package, so there is no code to fetch.
pull: []

definitions:
  pool: &pool
    name: txsift
    job_variables:
      # The worker's own folder. The default is a temporary one, which would take the workspace along.
      working_dir: .
      env:
        DO_NOT_TRACK: "1"
        PREFECT_LOGGING_EXTRA_LOGGERS: cypher,etl,flows,ml
        PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW: ignore

deployments:
  - name: pool
    entrypoint: flows.pipeline.ingest
    work_pool: *pool
  - name: pool
    entrypoint: flows.pipeline.scrape
    work_pool: *pool
  - name: pool
    entrypoint: flows.pipeline.follow
    work_pool: *pool
  - name: pool
    entrypoint: flows.pipeline.screen
    work_pool: *pool
  - name: pool
    entrypoint: flows.pipeline.train
    work_pool: *pool
  - name: pool
    entrypoint: flows.pipeline.pipeline
    work_pool: *pool
  - name: pool
    entrypoint: flows.monitor.monitor
    work_pool: *pool
    schedules:
      - interval: 600
