"""From a recipe to a plan, with every fault found that can be before any long work."""
