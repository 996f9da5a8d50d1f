"""Training: recipes, the jitted step, the loop, its feeds and its checkpoints."""
