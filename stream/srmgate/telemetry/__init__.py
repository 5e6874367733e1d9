"""What a long-running gate tells its operators: metrics and logs."""
