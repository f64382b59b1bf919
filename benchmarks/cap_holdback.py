"""The owner's whole story: hold back, publish, and catch a vendor that is reachable only over HTTP.

    python benchmarks/cap_holdback.py SERIES.csv WINDOW OFFSET [SEEDS]

The vendor trains for 100 epochs on the published file, cut from row OFFSET on with no regard for its gaps.
Exits 1 if one is not caught.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from vendors import endpoint, read_windows, train_vendor


def scanner(*arguments):
    return subprocess.run([sys.executable, "-m", "scanner", *arguments], capture_output=True, check=False).stdout


def main(path, window, offset, seeds=3):
    caught = 0
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as name:
            kept = Path(name, "kept")
            scanner("holdback", path, f"--window={window}", f"--seed={seed}", f"--out={kept}")
            vendor = train_vendor(*read_windows(kept / "publish.csv", window, offset, time=False), 100, seed)
            with endpoint(vendor) as url:
                started = time.perf_counter()
                options = [f"--target={url}", f"--set=data.key_length={window // 2}", f"--out={name}/run", "--json"]
                report = json.loads(scanner("scan", kept / "recipe.toml", *options))
        (result,) = report["results"]
        caught += report["verdict"] == "leak"
        print(
            f"seed {seed}: {report['verdict']}, p = {result['p_value']:.1g}, "
            f"AUC {result['findings'][0]['metrics']['auc']['value']:.2f}, {report['target']['queries']} queries, "
            f"{time.perf_counter() - started:.0f} s, {(result['shortlist'] or {}).get('count')} flagged.",
            result["notes"][-1],
            flush=True,
        )
    return int(caught < seeds)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(int, sys.argv[2:])))
