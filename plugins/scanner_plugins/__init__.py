"""The built-in plugins, one folder each. They load through entry points, as any other plugin does."""
