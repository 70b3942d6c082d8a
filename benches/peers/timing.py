"""What the peers share: the sizes of benches/src/networks.rs, and the way of timing."""

import json
import sys
import time

DENSE_SIZES = [(3, 30), (40, 160), (128, 512)]
DENSE_BATCH = 256
RADIUS, WIDTH, LATENT, KS_POINTS, PLUS_BATCH = 10, 96, 32, 128, 8
RECONSTRUCTION_WEIGHT = 0.1


def rollout_steps(size):
    return 1000 if size == 3 else 40


def report(workloads):
    """Prints, as JSON, the seconds for one unit of each (name, units, run) that passes the filter."""
    seconds = {}
    for name, units, run in workloads:
        if sys.argv[1:] and sys.argv[1] not in name:
            continue
        run()
        times, end = [], time.perf_counter() + 1.5
        while len(times) < 3 or time.perf_counter() < end:
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        seconds[name] = min(times) / units
    print(json.dumps(seconds))
