#!/usr/bin/env python3
"""Prints how many tests passed and how many failed, from Meson's testlog.json."""

import json
import os
import re
import sys
from pathlib import Path

# A program is skipped where it lacks what it needs from conda-forge. CI must have that.
GOOD_RESULTS = {"OK"} if os.environ.get("CI") else {"OK", "SKIP"}


def count(log: Path) -> tuple[int, int]:
    passed = failed = 0
    for line in log.read_text().splitlines():
        program = json.loads(line)
        verdicts = re.findall(r"^(ok|not ok) (?!.*# SKIP)", program["stdout"], re.MULTILINE)
        passed += verdicts.count("ok")
        # A crash or a leak fails a program without a line of its own.
        failed += max(verdicts.count("not ok"), program["result"] not in GOOD_RESULTS)
    return passed, failed


if __name__ == "__main__":
    print(*count(Path(sys.argv[1])))
