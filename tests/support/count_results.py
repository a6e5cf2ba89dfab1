"""Prints `N passed, N failed` for a Meson test log, counting each Catch2 test case."""

import json
import re
import sys

passed = failed = 0
with open(sys.argv[1], encoding="utf-8") as log:
    for program in map(json.loads, log):
        totals = "".join(re.findall(r"^(?:All tests passed|test cases:).*", program["stdout"], re.MULTILINE)[-1:])
        good = re.search(r"(\d+) (?:test cases?\)|passed)", totals)
        bad = re.search(r"(\d+) failed", totals)
        succeeded = program["result"] == "OK"
        # A program without Catch2's totals counts as one test, and one that crashed as at least one failure.
        passed += int(good[1]) if good else int(succeeded)
        failed += 0 if succeeded else int(bad[1]) if bad else 1
print(f"{passed} passed, {failed} failed")
