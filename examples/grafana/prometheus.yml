# Scrapes `dsms serve --token-file dsms_token`. One such program shows one database, with its role's rights.
scrape_configs:
  - job_name: stream_dsms
    scrape_interval: 15s
    authorization:
      credentials_file: dsms_token
    static_configs:
      - targets: ["127.0.0.1:8432"]
