"""The twin experiment of benches/src/filters.rs, by DAPPER's square-root filter."""

import contextlib
import sys
import tempfile
from pathlib import Path

from timing import serve

TIMED_CYCLES, SCORED_CYCLES, BURN_IN = 200, 10_000, 400

# On import, DAPPER reads its settings from the current folder, and by default makes a folder in the user's home.
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
    Path("dpr_config.yaml").write_text('data_root: "$cwd"\nliveplotting: no\n')
    import dapper
    from dapper.da_methods import EnKF
    from dapper.mods.Lorenz96.sakov2008 import HMM
    from dapper.tools import progressbar

progressbar.disable_progbar = True
# As many members as ours. With the 24 and the inflation of 1.013 that DAPPER suggests, a long run can lose the track.
method = EnKF("Sqrt", N=32, infl=1.02, rot=True)


class NoStatistics:
    """DAPPER's diagnostics take most of a cycle. Our side makes none, so they are not timed."""

    def __init__(self) -> None:
        self.trHK: dict[int, float] = {}

    def assess(self, *_: object, **__: object) -> None:
        pass


dapper.set_seed(1)
long, short = HMM.copy(), HMM.copy()
long.tseq.Ko = BURN_IN + SCORED_CYCLES - 1
long.tseq.BurnIn = BURN_IN * long.tseq.dt
short.tseq.BurnIn = 0
short.tseq.Ko = TIMED_CYCLES - 1
truth, record = short.simulate()


def cycles() -> None:
    method.stats = NoStatistics()
    EnKF.assimilate.__wrapped__(method, short, truth, record)


def error() -> float:
    method.assimilate(long, *long.simulate())
    method.stats.average_in_time()
    return float(method.avrgs.err.rms.a.val)


serve([("filter/lorenz96-40", TIMED_CYCLES, cycles)], {"filter/lorenz96-40": error})
