# Cases for scripts/deploy/rules.yml, for `promtool test rules`. A sample comes every minute.
rule_files:
  - ../../scripts/deploy/rules.yml
evaluation_interval: 1m
group_eval_order: [ptally-records, ptally-workloads, ptally-itself]

tests:
  - name: a brief container counts once, and a host's past does not count
    interval: 1m
    input_series:
      - { series: 'ptally_build_info{instance="a"}', values: 1x20 }
      - { series: 'ptally_build_info{instance="late"}', values: _x8 1x12 }
      - series: ptally_cpu_seconds_total{instance="a",container="brief",program="job",mode="user"}
        values: _x8 150x5 stale
      - series: ptally_cpu_seconds_total{instance="a",container="steady",program="db",mode="user"}
        values: 1000+60x20
      - series: ptally_cpu_seconds_total{instance="a",container="reset",program="db",mode="user"}
        values: 900x8 75x11
      - series: ptally_cpu_seconds_total{instance="late",container="old",program="db",mode="user"}
        values: _x8 9000x12
      - { series: 'ptally_oom_kills_total{instance="a",container="brief",program="job"}', values: _x8 1x5 stale }
      - { series: 'ptally_oom_kills_total{instance="a",unit="db.service",program="db"}', values: 3x15 4x4 }
      - { series: 'ptally_oom_kills_total{instance="late",program="db"}', values: _x8 7x12 }
    promql_expr_test:
      - expr: container:ptally_cpu_seconds:rate5m * 300
        eval_time: 10m
        exp_samples:
          - { labels: '{instance="a",container="brief"}', value: 150 }
          - { labels: '{instance="a",container="steady"}', value: 300 }
          - { labels: '{instance="a",container="reset"}', value: 75 }
      - expr: sum_over_time(container:ptally_cpu_seconds:rate5m{container="brief"}[20m]) * 60
        eval_time: 20m
        exp_samples:
          - { labels: '{instance="a",container="brief"}', value: 150 }
    alert_rule_test:
      - { alertname: ProcessOomKilled, eval_time: 7m }
      - alertname: ProcessOomKilled
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, container: brief, program: job }
            exp_annotations: { summary: The OOM killer ended job in brief on a. }
      - { alertname: ProcessOomKilled, eval_time: 14m }
      - alertname: ProcessOomKilled
        eval_time: 17m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, unit: db.service, program: db }
            exp_annotations: { summary: The OOM killer ended db in db.service on a. }

  - name: a new target label changes no figure and repeats no alert
    interval: 1m
    input_series:
      - { series: 'ptally_build_info{instance="a"}', values: 1x9 stale }
      - { series: 'ptally_build_info{instance="a",rack="7"}', values: _x10 1x10 }
      - { series: 'ptally_cpu_seconds_total{instance="a",program="db"}', values: 100000+60x9 stale }
      - { series: 'ptally_cpu_seconds_total{instance="a",rack="7",program="db"}', values: _x10 100600+60x10 }
      - { series: 'ptally_oom_kills_total{instance="a",program="db"}', values: 1x9 stale }
      - { series: 'ptally_oom_kills_total{instance="a",rack="7",program="db"}', values: _x10 1x10 }
      - { series: 'ptally_oom_kills_total{instance="a",rack="7",program="new"}', values: _x13 1x7 }
      - { series: 'ptally_processes_exited_total{instance="a",outcome="failure"}', values: 9000+2x9 stale }
      - { series: 'ptally_processes_exited_total{instance="a",rack="7",outcome="failure"}', values: _x10 9020+2x10 }
      # Here the new label has the name of one of ptally's own.
      - { series: 'ptally_build_info{instance="b"}', values: 1x9 stale }
      - { series: 'ptally_build_info{instance="b",unit="east"}', values: _x10 1x10 }
      - { series: 'ptally_cpu_seconds_total{instance="b",program="db"}', values: 100000+60x9 stale }
      - { series: 'ptally_cpu_seconds_total{instance="b",unit="east",program="db"}', values: _x10 100600+60x10 }
      - { series: 'ptally_oom_kills_total{instance="b",program="db"}', values: 1x9 stale }
      - { series: 'ptally_oom_kills_total{instance="b",unit="east",program="db"}', values: _x10 1x10 }
    promql_expr_test:
      - expr: min_over_time(container:ptally_cpu_seconds:rate5m{rack="7"}[10m])
        eval_time: 20m
        exp_samples: [{ labels: '{instance="a",rack="7"}', value: 1 }]
      - expr: max by (instance) (max_over_time(container:ptally_cpu_seconds:rate5m[20m]))
        eval_time: 20m
        exp_samples:
          - { labels: '{instance="a"}', value: 1 }
          - { labels: '{instance="b"}', value: 1 }
      - expr: sum(group:ptally_processes_failed:increase5m)
        eval_time: 12m
        exp_samples: [{ value: 10 }]
    alert_rule_test:
      - { alertname: ProcessOomKilled, eval_time: 10m }
      - { alertname: ProcessOomKilled, eval_time: 12m }
      - alertname: ProcessOomKilled
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, rack: "7", program: new }
            exp_annotations: { summary: The OOM killer ended new in no container or unit on a. }

  # The database uses one core throughout, and ptally restarts just after the scrape at 9m.
  - name: a restart keeps what was counted before it
    interval: 1m
    input_series:
      - { series: 'ptally_build_info{instance="a"}', values: 1x20 }
      - { series: 'process_start_time_seconds{instance="a"}', values: -9000x9 540x10 }
      - { series: 'ptally_cpu_seconds_total{instance="a",container="db"}', values: 9000+60x9 60+60x10 }
      - { series: 'ptally_cpu_seconds_total{instance="a",container="young"}', values: _x5 0+6x4 150x10 }
      - { series: 'ptally_cpu_seconds_total{instance="a",container="ended"}', values: 0x7 30 30 stale }
      - { series: 'ptally_processes_exited_total{instance="a",outcome="signal"}', values: 9000+2x9 2+2x10 }
      # This one misses the scrape at 10m, which five minutes later leaves nothing to subtract.
      - { series: 'ptally_build_info{instance="b"}', values: 1x9 stale 1x9 }
      - { series: 'process_start_time_seconds{instance="b"}', values: -9000x9 stale 600x9 }
      - { series: 'ptally_cpu_seconds_total{instance="b",container="db"}', values: 9000+60x9 stale 60+60x9 }
    promql_expr_test:
      - expr: min_over_time(container:ptally_cpu_seconds:rate5m{container="db"}[12m])
        eval_time: 20m
        exp_samples:
          - { labels: '{instance="a",container="db"}', value: 1 }
          # Nobody counted the minute in which it was down.
          - { labels: '{instance="b",container="db"}', value: 0.8 }
      - expr: max(max_over_time(container:ptally_cpu_seconds:rate5m{container="db"}[12m]))
        eval_time: 20m
        exp_samples: [{ value: 1 }]
      - expr: container:ptally_cpu_seconds:rate5m{container="ended"} >= bool 30 / 300
        eval_time: 10m
        exp_samples: [{ labels: '{instance="a",container="ended"}', value: 1 }]
      - expr: container:ptally_cpu_seconds:rate5m{container="young"} * 300
        eval_time: 12m
        exp_samples: [{ labels: '{instance="a",container="young"}', value: 150 }]
      - expr: sum(group:ptally_processes_failed:increase5m)
        eval_time: 12m
        exp_samples: [{ value: 10 }]

  - name: a second OOM kill alerts although a restart lies between the two
    interval: 1m
    input_series:
      - { series: 'ptally_build_info{instance="a"}', values: 1x25 }
      - { series: 'process_start_time_seconds{instance="a"}', values: -9000x14 850x10 }
      # No scrape sees the zero of the first, and one sees that of the second.
      - { series: 'ptally_oom_kills_total{instance="a",program="quick"}', values: 0x5 1x19 }
      - { series: 'ptally_oom_kills_total{instance="a",program="slow"}', values: 0x5 1x8 0 1x9 }
      - { series: 'ptally_oom_kills_total{instance="a",program="once"}', values: 0x5 1x8 0x10 }
    alert_rule_test:
      - { alertname: ProcessOomKilled, eval_time: 14m }
      - alertname: ProcessOomKilled
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, program: quick }
            exp_annotations: { summary: The OOM killer ended quick in no container or unit on a. }
          - exp_labels: { severity: warning, instance: a, program: slow }
            exp_annotations: { summary: The OOM killer ended slow in no container or unit on a. }
      - { alertname: ProcessOomKilled, eval_time: 22m }

  - name: each other alert fires for the bad host alone
    interval: 1m
    input_series:
      - { series: 'ptally_build_info{instance="bad"}', values: 1x20 }
      - { series: 'ptally_build_info{instance="good"}', values: 1x20 }
      - { series: 'up{job="ptally",instance="bad"}', values: 0x20 }
      - { series: 'up{job="ptally",instance="good"}', values: 1x19 0 }
      - { series: 'ptally_healthy{instance="bad"}', values: 0x20 }
      - { series: 'ptally_healthy{instance="good"}', values: 1x20 }
      - { series: 'ptally_host_pid_namespace{instance="bad"}', values: 0x20 }
      - { series: 'ptally_host_pid_namespace{instance="good"}', values: 1x20 }
      - { series: 'ptally_store_up{instance="bad"}', values: 0x20 }
      - { series: 'ptally_store_up{instance="good"}', values: 1x17 0x2 }
      - { series: 'ptally_lost_events_total{instance="bad",reason="ring_full"}', values: 0+5x20 }
      - { series: 'ptally_lost_events_total{instance="good",reason="ring_full"}', values: 0x17 500x2 }
      - { series: 'ptally_processes{instance="bad",container_id="(other)"}', values: 0x20 }
      - { series: 'ptally_processes{instance="good",program="(other)"}', values: 1x20 }
      - { series: 'ptally_processes_exited_total{instance="bad",program="probe",outcome="failure"}', values: 0+400x20 }
      - { series: 'ptally_processes_exited_total{instance="bad",program="probe",outcome="signal"}', values: 0+400x20 }
      - { series: 'ptally_processes_exited_total{instance="good",program="probe",outcome="success"}', values: 0+900x20 }
    alert_rule_test:
      - alertname: ProgramKeepsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: info, instance: bad, program: probe }
            exp_annotations: { summary: probe fails more than 10 times a second on bad. }
      - alertname: PtallyDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: ptally, instance: bad }
            exp_annotations: { summary: ptally on bad does not answer. }
      - alertname: PtallyMissesProcesses
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations: { summary: The table of tasks is full on bad; raise --max-tasks. }
      - alertname: PtallyCannotSeeHost
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations: { summary: "ptally on bad counts only its own pid namespace; give it the host's." }
      - alertname: PtallyLosesDetail
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: info, instance: bad, reason: ring_full }
            exp_annotations: { summary: Cost goes to (lost) on bad; raise --buffer-size. }
      - alertname: PtallyMergesContainers
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: info, instance: bad }
            exp_annotations: { summary: Containers go to (other) on bad; raise --max-groups. }
      - alertname: PtallyStoreStopped
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations: { summary: ptally cannot write its store on bad; its log says why. }

  - name: a crash loop and throttling are noticed, and a job that ends well is not
    interval: 1m
    input_series:
      - series: 'ptally_container_exits_total{instance="a",namespace="prod",pod="shop",container="app",outcome="failure"}'
        values: 1 4 5 5 5 6 6 6 6 6 7 7 7 7 7 8 8 8 8 8 9 9 9 9 9 10 10 10 10 10 11
      - series: 'ptally_container_exits_total{instance="a",container="slowly",outcome="failure"}'
        values: 0 1x10 2x10 3x10
      - { series: 'ptally_container_exits_total{instance="a",container="mended",outcome="failure"}', values: 0 3 5x30 }
      - { series: 'ptally_container_exits_total{instance="a",container="job",outcome="success"}', values: 0+5x30 }
      - { series: 'ptally_container_exits_total{instance="a",container="once",outcome="signal"}', values: 1x30 }
      - { series: 'ptally_container_throttled_seconds_total{instance="a",container="slow"}', values: 0+30x30 }
      - { series: 'ptally_container_throttled_seconds_total{instance="a",container="fine"}', values: 0+1x30 }
    alert_rule_test:
      - alertname: ContainerCrashLooping
        eval_time: 29m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, namespace: prod, pod: shop, container: app }
            exp_annotations: { summary: app in prod/shop keeps failing on a. }
          - exp_labels: { severity: warning, instance: a, container: slowly }
            exp_annotations: { summary: slowly keeps failing on a. }
      - alertname: ContainerThrottled
        eval_time: 29m
        exp_alerts:
          - exp_labels: { severity: info, instance: a, container: slow }
            exp_annotations: { summary: slow is held back by its CPU limit on a. }
