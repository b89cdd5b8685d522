global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: warpsight
    static_configs:
      # One for each GPU host, started with --listen 0.0.0.0:9410.
      - targets: ["127.0.0.1:9410"]
