"""From a plan to observations: the checks, the target and the probes."""
