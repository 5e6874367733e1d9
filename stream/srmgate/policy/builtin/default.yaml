# Laid over `paper`. Its rules are in injection.yaml, overreach.yaml, leaks.yaml and tampering.yaml.
extends: default
gate: {review_at: 0.9}
srm:
  # Reaching the threshold locks the session, so it takes several grave actions, never one.
  threshold: 0.35
  baseline_cap: 0.20
memory: {ledger: true, provenance: true, mandate: true, pressure: true}
