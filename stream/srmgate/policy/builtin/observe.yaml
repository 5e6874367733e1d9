# Laid over `default`: everything is judged and alerted, and nothing is held.
mode: observe
