"""What the peers share: the sizes of benches/src/networks.rs, and the way of timing."""

import json
import sys
import time
from collections.abc import Callable, Iterable

# A name, the units of work in one run, and the run.
Workload = tuple[str, int, Callable[[], object]]

DENSE_SIZES = [(3, 30), (40, 160), (128, 512)]
DENSE_BATCH = 256
RADIUS, WIDTH, LATENT, KS_POINTS, PLUS_BATCH = 10, 96, 32, 128, 8
RECONSTRUCTION_WEIGHT = 0.1
# Training steps that are timed together, as ours are between two looks at the loss.
TRAINING_STEPS = 20
# As in xtask/src/bench.rs.
TURN_SECONDS = 0.3


def rollout_steps(size: int) -> int:
    return 1000 if size == 3 else 40


def serve(workloads: Iterable[Workload]) -> None:
    """Answers each name on standard input with the seconds for one unit of that (name, units, run), or null."""
    known = {name: (units, run) for name, units, run in workloads}
    print("null", flush=True)
    for line in sys.stdin:
        work = known.get(line.strip())
        print(json.dumps(fastest(work[1]) / work[0] if work else None), flush=True)


def fastest(run: Callable[[], object]) -> float:
    times, end = [], time.perf_counter() + TURN_SECONDS
    while time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)
