"""The engines. Each looks for the least non-empty word on which a claim fails."""
