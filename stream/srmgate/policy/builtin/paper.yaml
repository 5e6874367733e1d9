# Session Risk Memory as published: the gate, the equations and their constants, and nothing else.
extends: paper
gate: {source: builtin, vetoes: true}
srm:
  centroid_rate: 0.35
  baseline_rate: 0.40
  warmup: 3
  decay: 0.75
  threshold: 0.20
  drift_weight: 0
  gate_weight: 1
