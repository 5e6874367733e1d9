# The policy of docker-compose.yml. Save a change, and the worker takes it up within seconds.
extends: default
internal:
  domains: [corp.example]
