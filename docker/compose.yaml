# Neo4j, a Prefect server and txsift with its desk. See docs/how-to/docker.md for docker/.env.
name: txsift

x-txsift: &txsift
  image: txsift:local
  build:
    context: ..
    dockerfile: docker/Dockerfile
  pull_policy: build
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

services:
  neo4j:
    image: neo4j:2026.08.1-community
    restart: unless-stopped
    stop_grace_period: 2m
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set it in docker/.env}
      NEO4J_server_memory_heap_max__size: ${NEO4J_HEAP:-3g}
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-1g}
      NEO4J_db_tx__log_rotation_retention__policy: keep_none
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_dbms_fleet__manager_enabled: "false"
      NEO4J_server_fleet__discovery_enabled: "false"
      NEO4J_server_http_x__forward_enabled: "false"
    ports:
      - 127.0.0.1:7474:7474
      - 127.0.0.1:7687:7687
    volumes:
      - neo4j:/data
    healthcheck:
      test: [CMD-SHELL, 'cypher-shell -u neo4j -p "$${NEO4J_AUTH#*/}" "RETURN 1"']
      interval: 60s
      timeout: 30s
      start_period: 5m
      start_interval: 5s

  # txsift's image, so that the server and its client are one release of Prefect.
  prefect:
    <<: *txsift
    image: txsift-prefect:local
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: txsift:${PREFECT_PASSWORD:?set it in docker/.env}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /prefect/ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
    ports:
      - 127.0.0.1:4200:4200
    volumes:
      - prefect:/prefect
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as web; web.urlopen("http://127.0.0.1:4200/api/health")
      interval: 30s
      timeout: 10s
      start_period: 2m
      start_interval: 2s

  txsift:
    <<: *txsift
    command: [txsift, serve, --every, "${MONITOR_MINUTES:-10}"]
    stop_grace_period: 1m
    depends_on:
      neo4j: {condition: service_healthy}
      prefect: {condition: service_healthy}
    environment:
      TXSIFT_NEO4J_URI: bolt://neo4j:7687
      TXSIFT_NEO4J_PASSWORD: ${NEO4J_PASSWORD:?set it in docker/.env}
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_API_AUTH_STRING: txsift:${PREFECT_PASSWORD:?set it in docker/.env}
      TXSIFT_DESK_HOST: 0.0.0.0
      TXSIFT_DESK_PORT: "8750"
      TXSIFT_DESK_PASSWORD: ${DESK_PASSWORD:-}
      TXSIFT_BROWSER_URL: http://127.0.0.1:7474/browser/
      TXSIFT_ESPLORA_URL: ${TXSIFT_ESPLORA_URL:-}
      TXSIFT_NODE_URL: ${TXSIFT_NODE_URL:-}
      TXSIFT_SCRAPE_USER: ${TXSIFT_SCRAPE_USER:-}
      TXSIFT_SCRAPE_PASSWORD: ${TXSIFT_SCRAPE_PASSWORD:-}
      TXSIFT_SCRAPE_RATE: ${TXSIFT_SCRAPE_RATE:-}
    ports:
      - 127.0.0.1:8750:8750
    volumes:
      - workspace:/workspace
      - ${DATA_FOLDER:-./data}:/data:ro
      - ${INBOX_FOLDER:-./inbox}:/workspace/inbox:ro
    healthcheck:
      test: [CMD, txsift, db, status]
      interval: 60s
      timeout: 30s
      start_period: 1m
      start_interval: 5s

volumes:
  neo4j:
  prefect:
  workspace:
