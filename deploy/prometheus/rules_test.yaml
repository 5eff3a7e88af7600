# promtool test rules rules_test.yaml
# In each case instance `a` or job `loopserve` has the fault, and its neighbour stops short of it.
rule_files: [rules.yaml]
evaluation_interval: 1m

tests:
  - name: one replica goes down, then the other
    interval: 1m
    input_series:
      - {series: 'up{job="loopserve", instance="a"}', values: 0x20}
      - {series: 'up{job="loopserve", instance="b"}', values: 1x9 0x10}
      - {series: 'up{job="node", instance="c"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: LoopserveReplicaDown, eval_time: 4m}
      - alertname: LoopserveReplicaDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, job: loopserve, instance: a}
            exp_annotations: {summary: a does not answer scrapes.}
      - {alertname: LoopserveAbsent, eval_time: 9m}
      - alertname: LoopserveAbsent
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Prometheus reaches no loopserve replica.}

  - name: errors are counted over the whole job, and a 404 is none
    interval: 1m
    input_series:
      - series: loopserve_http_requests_total{job="loopserve", instance="a", code="503"}
        values: 0+60x20
      - series: loopserve_http_requests_total{job="loopserve", instance="b", code="200"}
        values: 0+540x20
      - series: loopserve_http_requests_total{job="other", instance="c", code="500"}
        values: 0+1x20
      - series: loopserve_http_requests_total{job="other", instance="d", code="404"}
        values: 0+600x20
    alert_rule_test:
      - {alertname: LoopserveErrors, eval_time: 4m}
      - alertname: LoopserveErrors
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: loopserve}
            exp_annotations: {summary: loopserve fails 10% of its requests.}

  - name: slow first bytes
    interval: 1m
    input_series:
      - series: loopserve_http_time_to_first_byte_seconds_bucket{job="loopserve", le="0.25"}
        values: 0+90x20
      - series: loopserve_http_time_to_first_byte_seconds_bucket{job="loopserve", le="0.5"}
        values: 0+100x20
      - series: loopserve_http_time_to_first_byte_seconds_bucket{job="loopserve", le="+Inf"}
        values: 0+100x20
      - series: loopserve_http_time_to_first_byte_seconds_bucket{job="other", le="0.25"}
        values: 0+995x20
      - series: loopserve_http_time_to_first_byte_seconds_bucket{job="other", le="+Inf"}
        values: 0+1000x20
    alert_rule_test:
      - {alertname: LoopserveSlowFirstByte, eval_time: 9m}
      - alertname: LoopserveSlowFirstByte
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: loopserve}
            exp_annotations: {summary: "loopserve takes 475ms to the first byte, at p99."}

  - name: a stall that does not end
    interval: 1m
    input_series:
      - {series: 'loopserve_loop_current_stall_seconds{instance="a"}', values: 0 30}
      - {series: 'loopserve_loop_current_stall_seconds{instance="b"}', values: 0 2}
    alert_rule_test:
      - alertname: LoopserveLoopStuck
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: The loop of a has not turned for 30s.}

  - name: stalls fire at once and clear, and a restart is no stall
    interval: 1m
    input_series:
      - series: loopserve_loop_stalled_seconds_total{instance="a", cause="blocked"}
        values: 0x5 2x15
      - series: loopserve_loop_stalled_seconds_total{instance="b", cause="cpu"}
        values: 50x4 0+0.05x15
    alert_rule_test:
      - alertname: LoopserveLoopStalls
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, cause: blocked}
            exp_annotations: {summary: a lost over 1s to blocked stalls in 5 minutes.}
      - {alertname: LoopserveLoopStalls, eval_time: 12m}

  - name: one busy loop is not averaged away
    interval: 1m
    input_series:
      - series: loopserve_loop_phase_duration_seconds_sum{instance="a", phase="poll"}
        values: 0+30x20
      - series: loopserve_loop_phase_duration_seconds_sum{instance="a", phase="check"}
        values: 0+27x20
      - series: loopserve_loop_phase_duration_seconds_sum{instance="b", phase="poll"}
        values: 0+30x20
      - series: loopserve_loop_phase_duration_seconds_sum{instance="b", phase="idle"}
        values: 0+30x20
    alert_rule_test:
      - {alertname: LoopserveLoopSaturated, eval_time: 10m}
      - alertname: LoopserveLoopSaturated
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The loop of a is 95% busy.}

  - name: throttling
    interval: 1m
    input_series:
      - {series: 'loopserve_loop_cpu_throttled_seconds_total{instance="a"}', values: 0+12x20}
      - {series: 'loopserve_loop_cpu_throttled_seconds_total{instance="b"}', values: 0+1x20}
    alert_rule_test:
      - {alertname: LoopserveCpuThrottled, eval_time: 9m}
      - alertname: LoopserveCpuThrottled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a is throttled 20% of the time.}

  - name: stuck threads, unless they come back at once
    interval: 1m
    input_series:
      - {series: 'loopserve_pool_stuck_threads{instance="a", mount="/srv"}', values: 0 3 3}
      - {series: 'loopserve_pool_stuck_threads{instance="b", mount="/srv"}', values: 0 0 3}
    alert_rule_test:
      - alertname: LoopserveStorageStuck
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a, mount: /srv}
            exp_annotations: {summary: a has 3 threads stuck on /srv.}

  - name: descriptors, and only ours
    interval: 1m
    input_series:
      - {series: 'loopserve_build_info{instance="a", version="1"}', values: 1x10}
      - {series: 'process_open_fds{instance="a"}', values: 90x10}
      - {series: 'process_max_fds{instance="a"}', values: 100x10}
      - {series: 'loopserve_build_info{instance="b", version="1"}', values: 1x10}
      - {series: 'process_open_fds{instance="b"}', values: 70x10}
      - {series: 'process_max_fds{instance="b"}', values: 100x10}
      - {series: 'process_open_fds{instance="database"}', values: 99x10}
      - {series: 'process_max_fds{instance="database"}', values: 100x10}
    alert_rule_test:
      - alertname: LoopserveDescriptorsLow
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: a uses 90% of its descriptors.}

  - name: refusals and cuts at a limit, but not a burst, idle connections or the admin port
    interval: 1m
    input_series:
      - series: loopserve_limit_reached_total{instance="a", port="main", limit="connections"}
        values: 0+9x20
      - series: >-
          loopserve_evicted_connections_total{instance="a",
          port="main", limit="memory", state="busy"}
        values: 0+9x20
      - {series: 'loopserve_storage_errors_total{instance="a", kind="overload"}', values: 0+9x20}
      - series: loopserve_limit_reached_total{instance="b", port="main", limit="overload"}
        values: 0x9 9x9
      - series: loopserve_limit_reached_total{instance="b", port="main", limit="idle_timeout"}
        values: 0+9x20
      - series: loopserve_limit_reached_total{instance="b", port="admin", limit="connections"}
        values: 0+9x20
      - series: >-
          loopserve_evicted_connections_total{instance="b",
          port="main", limit="memory", state="idle"}
        values: 0+9x20
      - {series: 'loopserve_storage_errors_total{instance="b", kind="io"}', values: 0+9x20}
    alert_rule_test:
      - {alertname: LoopserveLimitReached, eval_time: 9m}
      - alertname: LoopserveLimitReached
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, limit: connections}
            exp_annotations: {summary: a keeps turning clients away at its connections limit.}
          - exp_labels: {severity: warning, instance: a, limit: memory}
            exp_annotations: {summary: a keeps turning clients away at its memory limit.}
          - exp_labels: {severity: warning, instance: a, limit: overload}
            exp_annotations: {summary: a keeps turning clients away at its overload limit.}

  - name: dropped log lines, but not one burst
    interval: 1m
    input_series:
      - {series: 'loopserve_log_dropped_lines_total{instance="a", log="access"}', values: 0+9x20}
      - {series: 'loopserve_log_dropped_lines_total{instance="b", log="access"}', values: 0x9 9x9}
    alert_rule_test:
      - alertname: LoopserveLogLinesDropped
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, log: access}
            exp_annotations: {summary: a is dropping lines of its access log.}

  - name: a certificate in its last week, but not one that was renewed
    interval: 1m
    input_series:
      - series: 'loopserve_tls_certificate_expiry_timestamp_seconds{instance="a"}'
        values: 174000x20
      - series: 'loopserve_tls_certificate_expiry_timestamp_seconds{instance="b"}'
        values: 174000x9 7776000x10
    alert_rule_test:
      - alertname: LoopserveCertificateExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: The certificate of a has 2d 0h 0m 0s left.}

  - name: a refused certificate, but not one that was soon mended
    interval: 1m
    input_series:
      - {series: 'loopserve_tls_certificate_refused{instance="a"}', values: 1x20}
      - {series: 'loopserve_tls_certificate_refused{instance="b"}', values: 1x5 0x14}
    alert_rule_test:
      - alertname: LoopserveCertificateRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: 'a cannot use its new certificate, and serves the old one.'}

  - name: a finding that lasts
    interval: 1m
    input_series:
      - {series: 'loopserve_doctor_findings{instance="a", kind="slow_storage"}', values: 1x40}
      - {series: 'loopserve_doctor_findings{instance="b", kind="slow_storage"}', values: 0x20 1x20}
    alert_rule_test:
      - alertname: LoopserveDoctorFinding
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: info, instance: a, kind: slow_storage}
            exp_annotations: {summary: The doctor of a reports slow_storage.}
