"""The kernel's own commands: scan, report, list and describe."""
