"""Ways in for models that were trained elsewhere."""
