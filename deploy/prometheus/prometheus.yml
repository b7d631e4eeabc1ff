# Scrapes a secured cluster and a gateway. Put the token and the cluster's ca.pem
# beside this file. Without TLS, drop scheme, authorization and tls_config.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

# The alerts and the dashboard rely on these job names, and on the cluster label.
scrape_configs:
  - job_name: allot
    scheme: https
    authorization:
      credentials_file: allot.token
    tls_config:
      ca_file: ca.pem
    static_configs:
      - targets: [n1.example.com:7400, n2.example.com:7400, n3.example.com:7400]
        labels:
          cluster: main

  - job_name: allot-gateway
    scheme: https
    authorization:
      credentials_file: allot.token
    tls_config:
      ca_file: ca.pem
    static_configs:
      - targets: [gateway.example.com:7410]
        labels:
          cluster: main
