"""Kills the smoke run at 20 random moments, and runs it in 3 shards at once: check_resume.py PFNN UNBROKEN.h5 FOLDER"""

import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from same_metrics import check

KILLS = 20
pfnn, unbroken, scratch = sys.argv[1], sys.argv[2], Path(sys.argv[3])
# A shell's background job ignores Ctrl-C, and so would the runs, which inherit that but not a handler.
signal.signal(signal.SIGINT, signal.default_int_handler)


def smoke(folder: str, *flags: str) -> list[str | Path]:
    return [pfnn, "reproduce", "--profile", "smoke", "--threads", "2", "--out", scratch / folder, *flags]


def finished(folder: Path) -> int:
    return len([*folder.glob("cells/[!.]*.h5")])


# A kill comes a random time after a random number of cells, which spreads the kills over the run on any machine.
moments, resumed = random.Random(0), 0
for kill, cells in enumerate(sorted(moments.sample(range(finished(Path(unbroken).parent) * 9 // 10), KILLS))):
    with open(scratch / "notes", "w+") as notes:
        run = subprocess.Popen(smoke("killed", "--checkpoint-every", "0"), stdout=subprocess.DEVNULL, stderr=notes)
        while finished(scratch / "killed") < cells and run.poll() is None:
            time.sleep(0.01)
        time.sleep(moments.uniform(0.02, 0.3))
        run.send_signal(signal.SIGINT if kill % 4 == 0 else signal.SIGKILL)
        assert run.wait() < 0, f"the run ended by itself before kill {kill + 1}"
        notes.seek(0)
        resumed += notes.read().count("from a checkpoint")
assert resumed, "no kill fell within a training"
print(f"{KILLS} kills, after which {resumed} trainings went on from checkpoints")
subprocess.run(smoke("killed", "--quiet"), stdout=subprocess.DEVNULL, check=True)
check(unbroken, scratch / "killed/results.h5")
assert not [*(scratch / "killed").rglob(".pfnn-*"), *(scratch / "killed").rglob("*.checkpoints")]

shards = [subprocess.Popen(smoke("sharded", "--quiet", "--shard", f"{number}/3")) for number in (1, 2, 3)]
assert [shard.wait() for shard in shards] == [0, 0, 0]
subprocess.run(smoke("sharded", "--quiet", "--merge"), stdout=subprocess.DEVNULL, check=True)
check(unbroken, scratch / "sharded/results.h5")
