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

  - name: each other alert fires for the bad host alone
    interval: 1m
    input_series:
      - { series: 'ptally_build_info{instance="bad"}', values: 1x20 }
      - { series: 'ptally_build_info{instance="good"}', values: 1x20 }
      - { series: 'up{job="ptally",instance="bad"}', values: 0x20 }
      - { series: 'up{job="ptally",instance="good"}', values: 1x19 0 }
      - { series: 'ptally_healthy{instance="bad"}', values: 0x20 }
      - { series: 'ptally_healthy{instance="good"}', values: 1x20 }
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
