"""Compares the eigenvalues of our DMD with those of PyDMD, on chaotic data and at a truncated rank."""

import subprocess
import sys
from pathlib import Path

import numpy as np
from pydmd import DMD
from safetensors.numpy import load_file

pfnn, scratch = sys.argv[1], Path(sys.argv[2])
data, model = scratch / "ring.npy", scratch / "dmd.safetensors"
RANK, TRAINING = 12, 9
subprocess.run([pfnn, "simulate", "lorenz96-20", "--trajectories", "10", "--steps", "300", "--out", data], check=True)
settings = ["--set", f"rank={RANK}", "--set", "transient=0"]
subprocess.run([pfnn, "train", data, "--model", "dmd", *settings, "--out", model], check=True)

arrays = load_file(model)
ours = np.linalg.eigvals(arrays["projection"] @ arrays["modes"])
# A plain array is a vector of variables, which pfnn standardises. Its map is affine, so both sides are centred.
frames = np.load(data)[:TRAINING].astype(float)
frames /= frames.std(axis=(0, 1))
now, later = (side.reshape(-1, side.shape[-1]) for side in (frames[:, :-1], frames[:, 1:]))
theirs = DMD(svd_rank=RANK, exact=True).fit((now - now.mean(0)).T, (later - later.mean(0)).T).eigs
gap = np.abs(np.sort_complex(ours.round(10)) - np.sort_complex(theirs.round(10))).max()
print(f"the {RANK} eigenvalues differ by at most {gap:.1e}")
assert gap < 1e-8
