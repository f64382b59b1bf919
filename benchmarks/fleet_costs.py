"""What a fleet costs: the dry run's estimate beside the clock, and its memory as it grows.

python benchmarks/fleet_costs.py utkface.parquet
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RECIPE = Path(__file__).with_name("utkface.toml")
UNITS = {"seconds": 1, "minutes": 60, "hours": 3600}


def run(data, folder, fleet, epochs, size, evaluation, *more):
    """Seconds, peak gigabytes, and the output."""
    settings = {"shadows": fleet, "held_out": fleet, "evaluation": evaluation, "properties.size": size}
    command = [sys.executable, "-m", "scanner", "scan", RECIPE, "--out", f"{folder}/run", "--overwrite", *more]
    command += [f"--set=probes.property.{key}={value}" for key, value in settings.items()]
    command += [f"--set=target.training.epochs={epochs}", f"--set=data.population={Path(data).absolute()}"]
    started, environment = time.perf_counter(), os.environ | {"SCANNER_CACHE": folder}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as own:
        output, (_, status, usage) = own.stdout.read(), os.wait4(own.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1, 3), output
    return time.perf_counter() - started, usage.ru_maxrss / 1e6, output


def main(data):
    with tempfile.TemporaryDirectory() as folder:
        plan = run(data, folder, 8, 4, 500, 500, "--dry-run")[2]
        count, unit = re.search(r"time +about (\d+) (\w+)", plan).groups()
        predicted, took = int(count) * UNITS[unit], run(data, folder, 8, 4, 500, 500)[0]
        print(f"16 prompts: the dry run says {predicted} s, and the scan takes {took:.0f} s", flush=True)
        peaks = [run(data, folder, fleet, 1, 16, 100)[1] for fleet in (8, 128)]
        print(f"Peak memory: {peaks[0]:.2f} GB for 16 prompts, and {peaks[1]:.2f} GB for 256")
    return not (0.5 <= predicted / took <= 2 and peaks[1] <= 1.1 * peaks[0])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
