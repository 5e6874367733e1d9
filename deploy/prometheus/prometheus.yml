global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files:
  - rules.yml

# The rules and the dashboard know these two job names.
scrape_configs:
  # Whatever judges: the workers, or a `srmgate serve` with no --brokers.
  - job_name: srmgate
    static_configs:
      - targets: ["worker:9464"]

  # A front counts the workers' verdicts again as it passes them on, so it is kept apart.
  - job_name: srmgate-front
    static_configs:
      - targets: ["front:8080"]
