# docker compose -f deploy/compose.yaml up --build; see docs/deploy.md.
name: loopserve

x-restricted: &restricted
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  loopserve:
    <<: *restricted
    build: ..
    restart: unless-stopped
    # The daemon fits its cache and its connections into this.
    mem_limit: 256m
    # Above --shutdown-grace.
    stop_grace_period: 30s
    volumes:
      - ${SITE:-./example/dist}:/srv:ro
    ports:
      - 127.0.0.1:8080:8080
      - 127.0.0.1:9464:9464

  prometheus:
    <<: *restricted
    image: docker.io/prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports:
      - 127.0.0.1:9090:9090

  grafana:
    image: docker.io/grafana/grafana:12.2.0
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      # There is no account at all. Whoever reaches the port may look, and change nothing.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/loopserve.json
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    ports:
      - 127.0.0.1:3000:3000

  traffic:
    <<: *restricted
    image: docker.io/library/busybox:1.37.0
    profiles: [traffic]
    user: "65534"
    init: true
    command: [sh, /traffic.sh, "http://loopserve:8080", /site, "3600"]
    volumes:
      - ./traffic.sh:/traffic.sh:ro
      - ${SITE:-./example/dist}:/site:ro
    depends_on:
      loopserve:
        condition: service_healthy

volumes:
  prometheus:
