# rate() and increase() ignore the first value of a series, which for a container that lived between
# two scrapes is all that it cost. So the recording rules take the whole value of a series that is
# new or has started over, unless the host itself was not being scraped five minutes ago.
groups:
  - name: ptally-records
    rules:
      - record: container:ptally_cpu_seconds:rate5m
        expr: |
          sum without (program, mode) (
            (ptally_cpu_seconds_total - ptally_cpu_seconds_total offset 5m) >= 0
            or (ptally_cpu_seconds_total and on (job, instance) ptally_build_info offset 5m)
          ) / 300
      - record: group:ptally_oom_kills:increase5m
        expr: |
          (
            (ptally_oom_kills_total - ptally_oom_kills_total offset 5m) >= 0
            or (ptally_oom_kills_total and on (job, instance) ptally_build_info offset 5m)
          ) > 0
      - record: group:ptally_processes_failed:increase5m
        expr: |
          sum without (outcome) (
            (ptally_processes_exited_total{outcome=~"failure|signal"}
              - ptally_processes_exited_total offset 5m) >= 0
            or (ptally_processes_exited_total{outcome=~"failure|signal"}
              and on (job, instance) ptally_build_info offset 5m)
          ) > 0

  - name: ptally-workloads
    rules:
      - alert: ProcessOomKilled
        expr: group:ptally_oom_kills:increase5m
        labels:
          severity: warning
        annotations:
          summary: >-
            The OOM killer ended {{ $labels.program }} in
            {{ or $labels.container $labels.container_id $labels.unit "no container or unit" }}
            on {{ $labels.instance }}.
      - alert: ProgramKeepsFailing
        expr: group:ptally_processes_failed:increase5m > 3000
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.program }} fails more than 10 times a second on {{ $labels.instance }}."

  - name: ptally-itself
    rules:
      - alert: PtallyDown
        expr: up{job="ptally"} == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "ptally on {{ $labels.instance }} does not answer."
      - alert: PtallyMissesProcesses
        expr: ptally_healthy == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "The table of tasks is full on {{ $labels.instance }}; raise --max-tasks."
      - alert: PtallyLosesDetail
        expr: rate(ptally_lost_events_total{reason="ring_full"}[5m]) > 0
        for: 10m
        labels:
          severity: info
        annotations:
          summary: "Cost goes to (lost) on {{ $labels.instance }}; raise --buffer-size."
      - alert: PtallyMergesContainers
        expr: count by (job, instance) (ptally_processes{container_id="(other)"})
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Containers go to (other) on {{ $labels.instance }}; raise --max-groups."
      - alert: PtallyStoreStopped
        expr: ptally_store_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "ptally cannot write its store on {{ $labels.instance }}; its log says why."
