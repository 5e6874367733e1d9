apiVersion: 1
providers:
  - name: srmgate
    type: file
    options:
      path: /etc/grafana/dashboards
