apiVersion: v2
name: srmgate
description: Workers that judge AI agents' tool calls on Kafka, and an HTTP front with a console
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
