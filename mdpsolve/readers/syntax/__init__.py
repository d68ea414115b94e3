"""Text, YAML and numbers, as people type them."""
