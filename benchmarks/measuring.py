"""Timing, memory and printing, as all the benchmarks do them."""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path


def timed(function, *arguments, repeats=1, **options):
    """A call's result, and the least of its times in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return result, min(times)


def in_fresh_process(function, *arguments):
    """Call a function where it has a peak of memory of its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def peak_gigabytes():
    """The most memory that this process has held. `getrusage` would count its parent's too."""
    return _gigabytes("VmHWM")


def held_gigabytes():
    """The memory that this process holds now."""
    return _gigabytes("VmRSS")


def _gigabytes(field):
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024e-9


def print_table(headings, rows, digits=4):
    """Print a Markdown table."""
    for row in (headings, ["---"] * len(headings), *rows):
        cells = (f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|")
    print(flush=True)
