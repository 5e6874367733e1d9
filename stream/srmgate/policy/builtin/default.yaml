# Laid over `paper`. Its rules are in injection.yaml, leaks.yaml and tampering.yaml.
extends: default
gate: {review_at: 0.9}
srm:
  # Passing the threshold locks the session, so it takes three grave actions in a row, never one.
  threshold: 0.40
  baseline_cap: 0.20
memory: {ledger: true, provenance: true, mandate: true, pressure: true}
