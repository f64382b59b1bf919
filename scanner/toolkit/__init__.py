"""Helpers for plugin authors. The kernel never imports them; import the module that you need."""
