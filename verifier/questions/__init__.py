"""What a check asks: the claim, its one judge, and what it expects of a model."""
