"""From a recipe and its files to the audited records, pooled so that no probe can tell their groups."""
