"""What the peers share: the sizes of benches/src/networks.rs, and the way of timing."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Mapping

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


def serve(workloads: Iterable[Workload], errors: Mapping[str, Callable[[], float]] | None = None) -> None:
    """Answers each line of standard input: `time NAME` with the seconds for one unit of that (name, units, run),
    `error NAME` with the figure that `errors` has for it, and either with null if the name is unknown."""
    known = {name: (units, run) for name, units, run in workloads}
    print("null", flush=True)
    for line in sys.stdin:
        question, name = line.split()
        answer = None
        if question == "time" and name in known:
            units, run = known[name]
            answer = fastest(run) / units
        elif question == "error" and errors and name in errors:
            answer = errors[name]()
        print(json.dumps(answer), flush=True)


def fastest(run: Callable[[], object]) -> float:
    times, end = [], time.perf_counter() + TURN_SECONDS
    while time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times)
