# For compose.yaml. A service's name resolves to each of its containers, so added workers are found.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: fallwatch
    dns_sd_configs:
      - {names: [ingest], type: A, port: 9470}
      - {names: [score], type: A, port: 9471}
      - {names: [notes], type: A, port: 9472}
      - {names: [gateway], type: A, port: 9473}
      - {names: [board], type: A, port: 9474}
      - {names: [deliver], type: A, port: 9475}
      - {names: [cds], type: A, port: 9476}
