"""Fails unless every cell in the JSON of `reproduce --dry-run`, on the standard input, fits a GPU of 40 GB."""

import json
import sys

cells = [cell for cell in json.load(sys.stdin)["cells"] if cell["gpu_bytes"] is not None]
largest = max(cells, key=lambda cell: cell["gpu_bytes"])
gigabytes = largest["gpu_bytes"] / 1e9
print(f"the largest of {len(cells)} is {largest['rows'][0]} on {largest['system']}: {gigabytes:.1f} GB")
assert gigabytes < 40
