# rate() and increase() ignore the first value of a series, which for a container that lived between
# two scrapes is all that it cost. So each of the three rules for a counter finds its growth in five
# minutes by the first of these cases that applies, one for each `or`:
#
# 1. It started over, and more was counted than it holds now: increase(), which spans the reset.
# 2. ptally has started since: its whole value, or increase() if the series has not come back.
# 3. It was there five minutes ago: the difference.
# 4. It was there under other target labels: the difference from that series.
# 5. It is new, on a host that was being scraped: its whole value.
# 6. The host was not being scraped, so the value may be old: increase().
groups:
  - name: ptally-records
    rules:
      - record: instance:ptally_started:within5m
        expr: |
          group by (job, instance) (
            changes(process_start_time_seconds[5m]) > 0
            or process_start_time_seconds != process_start_time_seconds offset 5m
            or (time() - process_start_time_seconds) >= 0 < 300
          ) and on (job, instance) ptally_build_info
      # A target label with the name of one of ptally's own can keep case 4 from finding the old
      # series, so a host counts as scraped only if it had the same labels of those names.
      - record: instance:ptally_scraped:offset5m
        expr: |
          group by (job, instance) (
            ptally_build_info
            and on (job, instance, program, unit, container_id, container, pod, namespace)
              ptally_build_info offset 5m
          )
      - record: container:ptally_cpu_seconds:rate5m
        expr: |
          sum without (program, mode) (
            increase(ptally_cpu_seconds_total[5m]) > ptally_cpu_seconds_total
              and resets(ptally_cpu_seconds_total[5m]) > 0
            or (ptally_cpu_seconds_total or increase(ptally_cpu_seconds_total[5m]) > 0)
              and on (job, instance) instance:ptally_started:within5m
            or ptally_cpu_seconds_total - ptally_cpu_seconds_total offset 5m >= 0
            or ptally_cpu_seconds_total
              - on (job, instance, program, unit, container_id, container, pod, namespace, mode) group_left ()
                max by (job, instance, program, unit, container_id, container, pod, namespace, mode)
                  (ptally_cpu_seconds_total offset 5m) >= 0
            or ptally_cpu_seconds_total and on (job, instance) instance:ptally_scraped:offset5m
            or increase(ptally_cpu_seconds_total[5m]) > 0 and ptally_cpu_seconds_total
          ) / 300
      - record: group:ptally_oom_kills:increase5m
        expr: |
          (
            increase(ptally_oom_kills_total[5m]) > ptally_oom_kills_total
              and resets(ptally_oom_kills_total[5m]) > 0
            or (ptally_oom_kills_total or increase(ptally_oom_kills_total[5m]) > 0)
              and on (job, instance) instance:ptally_started:within5m
            or ptally_oom_kills_total - ptally_oom_kills_total offset 5m >= 0
            or ptally_oom_kills_total
              - on (job, instance, program, unit, container_id, container, pod, namespace) group_left ()
                max by (job, instance, program, unit, container_id, container, pod, namespace)
                  (ptally_oom_kills_total offset 5m) >= 0
            or ptally_oom_kills_total and on (job, instance) instance:ptally_scraped:offset5m
            or increase(ptally_oom_kills_total[5m]) > 0 and ptally_oom_kills_total
          ) > 0
      - record: group:ptally_processes_failed:increase5m
        expr: |
          sum without (outcome) (
            increase(ptally_processes_exited_total{outcome=~"failure|signal"}[5m]) > ptally_processes_exited_total
              and resets(ptally_processes_exited_total{outcome=~"failure|signal"}[5m]) > 0
            or (ptally_processes_exited_total{outcome=~"failure|signal"}
              or increase(ptally_processes_exited_total{outcome=~"failure|signal"}[5m]) > 0)
              and on (job, instance) instance:ptally_started:within5m
            or ptally_processes_exited_total{outcome=~"failure|signal"}
              - ptally_processes_exited_total offset 5m >= 0
            or ptally_processes_exited_total{outcome=~"failure|signal"}
              - on (job, instance, program, unit, container_id, container, pod, namespace, outcome) group_left ()
                max by (job, instance, program, unit, container_id, container, pod, namespace, outcome)
                  (ptally_processes_exited_total offset 5m) >= 0
            or ptally_processes_exited_total{outcome=~"failure|signal"}
              and on (job, instance) instance:ptally_scraped:offset5m
            or increase(ptally_processes_exited_total{outcome=~"failure|signal"}[5m]) > 0
              and ptally_processes_exited_total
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
      # Kubernetes waits up to five minutes between restarts, so shorter ranges would flap.
      - alert: ContainerCrashLooping
        expr: |
          sum without (outcome) (
            increase(ptally_container_exits_total{outcome!="success", container!="buildkit"}[1h])
          ) >= 3
          and
          sum without (outcome) (increase(ptally_container_exits_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ or $labels.container $labels.container_id }}{{ with $labels.pod }} in
            {{ $labels.namespace }}/{{ . }}{{ end }} keeps failing on {{ $labels.instance }}.
      - alert: ContainerThrottled
        expr: rate(ptally_container_throttled_seconds_total[5m]) > 0.25
        for: 15m
        labels:
          severity: info
        annotations:
          summary: >-
            {{ or $labels.container $labels.container_id }}{{ with $labels.pod }} in
            {{ $labels.namespace }}/{{ . }}{{ end }} is held back by its CPU limit on {{ $labels.instance }}.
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
      - alert: PtallyCannotSeeHost
        expr: ptally_host_pid_namespace == 0
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "ptally on {{ $labels.instance }} counts only its own pid namespace; give it the host's."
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
