"""What the parts start, each in a fresh process. A peer's runs in its own environment."""
