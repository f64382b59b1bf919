"""From observations alone to a report. It needs neither the model nor the data."""
