"""Runs the shell examples of the README and the manual: check_manual.py PFNN [--full] [PAGE...]

Each page starts in an empty folder with a copy of the samples. A block that opens with a file's name, as in
```toml lorenz.toml, is written to that file. Of a `console` block, the lines after `$ ` are run.

Some calls have only their flags checked: those in a block marked `no-run`, which needs a cluster or a reader's own
file, and `reproduce` on any profile but `smoke`. Networks train for only a few steps, unless `--full` is given. That
runs each example as it stands and prints its output, which is where the outputs in the manual come from.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = re.compile(r"^```(\w+) ?(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# Installing and testing have checks of their own.
OTHER_PROGRAMS = re.compile(r"(\w+=\S+ )?(cargo|pip|python) ")
SHORT_TRAINING = " --set steps=100"


def commands(language: str, text: str) -> Iterator[str]:
    for line in text.splitlines():
        if language == "console" and not line.startswith("$ "):
            continue
        command = re.sub(r"\s+# .*", "", line.removeprefix("$ ")).replace("cargo xtask reproduce", "pfnn reproduce")
        if not OTHER_PROGRAMS.match(command):
            yield command


def affordable(command: str, marker: str, full: bool) -> str:
    is_long_experiment = command.startswith("pfnn reproduce") and "--profile smoke" not in command
    if marker == "no-run" or is_long_experiment:
        # The flags before this one are parsed, and a wrong one is an error.
        return command + " --help >/dev/null"
    trains_network = command.startswith(("pfnn train", "pfnn compare")) and "--model equations" not in command
    return command + SHORT_TRAINING if trains_network and not full else command


def run_page(page: Path, folder: Path, full: bool) -> int:
    """Returns how many commands the page has."""
    shutil.copytree(ROOT / "data", folder / "data")
    count = 0
    for language, marker, text in BLOCK.findall(page.read_text()):
        if "." in marker:
            (folder / marker).write_text(text)
        if language not in ("sh", "console"):
            continue
        for command in commands(language, text):
            command = affordable(command, marker, full)
            run = subprocess.run(command, shell=True, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            if full or run.returncode != 0:
                print(f"$ {command}\n{run.stdout.decode()}", end="", flush=True)
            if run.returncode != 0:
                sys.exit(f"{page.name}: that example ended with status {run.returncode}")
            count += 1
    return count


parser = argparse.ArgumentParser()
parser.add_argument("pfnn", type=Path)
parser.add_argument("pages", type=Path, nargs="*", default=[ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])
parser.add_argument("--full", action="store_true")
arguments = parser.parse_intermixed_args()
os.environ["PATH"] = f"{arguments.pfnn.resolve().parent}{os.pathsep}{os.environ['PATH']}"
# Most examples leave a core idle. Outputs that are printed must not be mixed, though.
with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(1 if arguments.full else 2) as pool:
    runs = [
        pool.submit(run_page, page, Path(scratch, str(number)), arguments.full)
        for number, page in enumerate(arguments.pages)
    ]
    total = sum(run.result() for run in runs)
assert total > 0, "no page has an example"
print(f"{total} examples work")
