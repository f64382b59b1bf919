"""Plugins that need an extra or go past the two papers, one folder each."""
