"""CPU time and peak memory of reading data at the usual size and at ten times it, and of refusing past a limit.

    python benchmarks/sizes.py [WORD]...

With words, only the cases whose names hold one of them. Each reading has a process of its own, and includes hashing
the records. Its time leaves out Python's start, and its memory does not. Linux only.

Exits 1 if ten times the data takes over 15 times the CPU time or 10 times the memory, or if input past a limit is not
refused within 5 CPU seconds under a cap of 1 GB.
"""

import gzip
import multiprocessing
import os
import re
import resource
import sys
import tempfile
import threading
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet
from PIL import Image

import scanner
from scanner.inputs.reading import read_sources
from scanner.inputs.recipe import Recipe

CAP = 10**9
DISTINCT_IMAGES = 1000
generator = np.random.default_rng(0)


def write_images(paths, size):
    """Past the first thousand they are hard links, so the disk is not what is measured."""
    for index, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        if index < DISTINCT_IMAGES:
            Image.fromarray(generator.integers(0, 256, (16, 16, 3), dtype=np.uint8)).resize(size).save(path)
        else:
            path.hardlink_to(paths[index % DISTINCT_IMAGES])


def folders(count):
    write_images([Path(f"images/{index % 10}/{index}.jpg") for index in range(count)], (32, 32))
    return {"members": "images"}


def celeba(count):
    paths = [Path(f"celeba/img_align_celeba/{index:06}.jpg") for index in range(count)]
    write_images(paths, (178, 218))
    names = ["Attractive", "Male", "Mouth_Slightly_Open", "Wearing_Lipstick", *(f"Other_{n}" for n in range(36))]
    table = pd.DataFrame(generator.choice([-1, 1], (count, 40)), [path.name for path in paths], names)
    Path("celeba/list_attr_celeba.txt").write_text(f"{count}\n" + table.to_csv(sep=" ", index_label=False))
    return {"members": "celeba"}


def write_csv(columns, separator=","):
    options = pyarrow.csv.WriteOptions(delimiter=separator, quoting_style="none")
    pyarrow.csv.write_csv(pyarrow.table(columns), "table.csv", options)


def series(count, german=False):
    columns = {"time": np.datetime64("2020-01-01T00:00:00") + np.timedelta64(60, "s") * np.arange(count)}
    columns |= {name: generator.normal(50, 9, count).round(3) for name in ("heat", "load", "flow")}
    if german:
        columns["time"] = pyarrow.compute.strftime(columns["time"], "%d/%m/%Y %H:%M")
    write_csv(columns, ";" if german else ",")
    if german:
        Path("table.csv").write_bytes(Path("table.csv").read_bytes().replace(b".", b","))
    return {"members": "table.csv", "window": 12, "key_length": 6}


def table(count):
    columns = {f"number_{n}": generator.integers(0, 10**n, count) for n in range(1, 7)}
    words = pyarrow.array([f"category-{n}" for n in range(12)])
    columns |= {f"word_{n}": words.take(generator.integers(0, 12, count)) for n in range(8)}
    write_csv(columns | {"label": generator.integers(0, 2, count)})
    return {"members": "table.csv"}


SIZES = {
    "32 px JPEGs in folders": (folders, 5_000),
    "CelebA's layout, 178 x 218": (celeba, 20_000),
    "series of 3 columns": (series, 500_000),
    "series with decimal commas, day first": (partial(series, german=True), 500_000),
    "table of 15 columns": (table, 100_000),
}


def read(data):
    return read_sources(Recipe(data=data), Path(), {})["data.members"].digest


def measured(action, cap):
    if cap:
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    started, refusal = time.process_time(), ""
    try:
        action()
    except scanner.InputError as error:
        refusal = str(error)
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e9
    return time.process_time() - started, peak, refusal


def apart(action, cap=None):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, action, cap).result()


def scales(name, write, usual):
    figures = []
    for count in (usual, 10 * usual):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            data = write(count)
            for again in ("", ", again")[: 1 + (write is celeba)]:
                seconds, peak, refusal = apart(partial(read, data))
                print(f"{name + again:40}{count:>10,}{seconds:7.1f} s{peak:6.2f} GB {refusal}", flush=True)
                figures += [] if again else [(seconds, peak)]
                if refusal:
                    return False
    return bool((np.divide(figures[1], figures[0]) <= (15, 10)).all())


def open_model(path):
    from scanner.toolkit.sources.skops_files import load_skops

    load_skops(Path(path), trust_code=False)


def ask_endpoint():
    from scanner.toolkit.sources import HttpOptions
    from scanner.toolkit.sources.http import from_url
    from scanner.toolkit.sources.maps import Names

    class Endless(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n[")
            while self.request.send(b"0," * 2**16):
                pass

    with HTTPServer(("127.0.0.1", 0), Endless) as server:
        server.handle_error = lambda *_: None  # The client hangs up.
        threading.Thread(target=server.handle_request, daemon=True).start()
        from_url(f"http://127.0.0.1:{server.server_port}", HttpOptions(), "", Names()).call(np.zeros((1, 1)))


def past_the_limits():
    with zipfile.ZipFile("zeros.npz", "w", zipfile.ZIP_DEFLATED) as archive, archive.open("values.npy", "w") as file:
        np.save(file, np.broadcast_to(0.0, 150_000_000))
    for name in ("zeros.xlsx", "zeros.skops"):
        Path(name).hardlink_to("zeros.npz")
    Path("rows.csv.gz").write_bytes(gzip.compress(b"1\n" * 10**7) * 500)
    words = pyarrow.DictionaryArray.from_arrays(np.zeros(10**5, np.int32), ["x" * 10**5])
    pyarrow.parquet.write_table(pyarrow.table({"words": words}), "words.parquet", store_schema=False)
    Path("large/class").mkdir(parents=True)
    Image.new("1", (13_000, 13_000)).save("large/class/image.png")
    files = {
        "an image of 169 million pixels": "large",
        ".npz of 1.2 GB": "zeros.npz",
        ".xlsx of 1.2 GB": "zeros.xlsx",
        ".parquet of 10 GB": "words.parquet",
        ".csv.gz of 10 GB": "rows.csv.gz",
    }
    sweep = {"sweep": {key: list(range(1, 1001)) for key in ("seed", "shadow.size", "target.training.epochs")}}
    return {name: partial(read, {"members": path}) for name, path in files.items()} | {
        ".skops of 1.2 GB": partial(open_model, "zeros.skops"),
        "a reply with no end": ask_endpoint,
        "a sweep of a billion scans": partial(scanner.scan, sweep),
    }


def refuses(name, action):
    seconds, peak, refusal = apart(action, CAP)
    print(f"{name:50}{seconds:7.1f} s{peak:6.2f} GB {refusal[-170:] or 'NOT REFUSED'}", flush=True)
    return seconds < 5 and bool(re.search(r"limit|is over", refusal))


def main(words):
    def is_wanted(name):
        return not words or any(word in name for word in words)

    with tempfile.TemporaryDirectory() as folder:
        os.environ["SCANNER_CACHE"] = folder
        passed = [scales(name, *case) for name, case in SIZES.items() if is_wanted(name)]
        if is_wanted("limits"):
            os.chdir(folder)
            passed += [refuses(name, action) for name, action in past_the_limits().items()]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
