"""Plans opaque graphs on textbook machines with gsched-inspect."""

import json
import os
import subprocess
import tempfile
from itertools import permutations
from pathlib import Path


def plan(tensor_bytes, nodes, n_devices, effort):
    ids = [f"p{index}" for index in range(n_devices)]
    files = {
        "graph.json": {"gsched": 1, "nodes": nodes,
                       "tensors": {name: {"dtype": "u8", "shape": [size]} for name, size in tensor_bytes.items()}},
        "machine.json": {"gsched-machine": 1, "devices": [{"id": name, "kind": "gpu"} for name in ids],
                         "links": [{"from": a, "to": b, "bytes_per_us": 1} for a, b in permutations(ids, 2)]},
    }
    tool = Path(os.environ.get("GSCHED_INSPECT", "build/tools/gsched-inspect")).resolve()
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_text(json.dumps(content))
        command = [tool, "plan", "graph.json", "--machine", "machine.json", "--effort", effort, "--json"]
        return json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)
