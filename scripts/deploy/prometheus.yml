# Scrapes a fleet of `ptally serve --listen :9747`.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - rules.yml

scrape_configs:
  - job_name: ptally
    # Where service discovery adds `pod`, `namespace` or `container` for ptally's own pod, the
    # labels of the measured containers have to win.
    honor_labels: true
    static_configs:
      - targets: ["host-1:9747", "host-2:9747"]
