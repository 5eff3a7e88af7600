# Generated from deploy/prometheus/rules.yaml by ./dev generate.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: loopserve
spec:
  # docs/alerts.md says what to do about each.
  groups:
    - name: loopserve
      rules:
        - alert: LoopserveAbsent
          expr: absent(up{job=~".*loopserve.*"} == 1)
          for: 2m
          labels:
            severity: critical
          annotations:
            summary: >-
              Prometheus reaches no loopserve replica.

        - alert: LoopserveReplicaDown
          expr: up{job=~".*loopserve.*"} == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $labels.instance }} does not answer scrapes.

        - alert: LoopserveErrors
          expr: |
            sum by (namespace, job) (rate(loopserve_http_requests_total{code=~"5.."}[5m]))
              / sum by (namespace, job) (rate(loopserve_http_requests_total[5m])) > 0.01
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: >-
              {{ $labels.job }} fails {{ $value | humanizePercentage }} of its requests.

        - alert: LoopserveSlowFirstByte
          expr: |
            histogram_quantile(0.99, sum by (namespace, job, le) (
              rate(loopserve_http_time_to_first_byte_seconds_bucket[5m]))) > 0.25
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $labels.job }} takes {{ $value | humanizeDuration }} to the first byte, at p99.

        - alert: LoopserveLoopStuck
          expr: loopserve_loop_current_stall_seconds > 5
          labels:
            severity: critical
          annotations:
            summary: >-
              The loop of {{ $labels.instance }} has not turned for {{ $value | humanizeDuration }}.

        - alert: LoopserveLoopStalls
          expr: increase(loopserve_loop_stalled_seconds_total[5m]) > 1
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $labels.instance }} lost over 1s to {{ $labels.cause }} stalls in 5 minutes.

        - alert: LoopserveLoopSaturated
          expr: |
            sum without (phase) (
              rate(loopserve_loop_phase_duration_seconds_sum{phase!="idle"}[5m])) > 0.9
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: >-
              The loop of {{ $labels.instance }} is {{ $value | humanizePercentage }} busy.

        - alert: LoopserveCpuThrottled
          expr: rate(loopserve_loop_cpu_throttled_seconds_total[5m]) > 0.05
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $labels.instance }} is throttled {{ $value | humanizePercentage }} of the time.

        - alert: LoopserveStorageStuck
          expr: loopserve_pool_stuck_threads > 0
          for: 1m
          labels:
            severity: critical
          annotations:
            summary: >-
              {{ $labels.instance }} has {{ $value }} threads stuck on {{ $labels.mount }}.

        - alert: LoopserveDescriptorsLow
          expr: |
            process_open_fds / process_max_fds > 0.8
              and on (namespace, job, instance) loopserve_build_info
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $labels.instance }} uses {{ $value | humanizePercentage }} of its descriptors.

        - alert: LoopserveLimitReached
          expr: |
            sum without (port, state, kind) (
              rate(loopserve_limit_reached_total{
                port="main", limit=~"connections|descriptors|memory|overload"}[5m])
              or rate(loopserve_evicted_connections_total{port="main", state="busy"}[5m])
              or label_replace(
                rate(loopserve_storage_errors_total{kind=~"descriptors|memory|overload"}[5m]),
                "limit", "$1", "kind", "(.*)")) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $labels.instance }} keeps turning clients away at its {{ $labels.limit }} limit.

        - alert: LoopserveLogLinesDropped
          expr: rate(loopserve_log_dropped_lines_total[5m]) > 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $labels.instance }} is dropping lines of its {{ $labels.log }} log.

        - alert: LoopserveCertificateExpiring
          expr: loopserve_tls_certificate_expiry_timestamp_seconds - time() < 7 * 86400
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: >-
              The certificate of {{ $labels.instance }} has {{ $value | humanizeDuration }} left.

        - alert: LoopserveCertificateRefused
          expr: loopserve_tls_certificate_refused == 1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: >-
              {{ $labels.instance }} cannot use its new certificate, and serves the old one.

        - alert: LoopserveDoctorFinding
          expr: loopserve_doctor_findings == 1
          for: 30m
          labels:
            severity: info
          annotations:
            summary: >-
              The doctor of {{ $labels.instance }} reports {{ $labels.kind }}.
