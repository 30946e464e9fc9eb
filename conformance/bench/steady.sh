#!/usr/bin/env bash
# Runs the suite on the live fabric again and again, with one core kept busy, and sums the verdicts.
#
#     steady.sh SRDLAB FOLDER [RUNS]
set -euo pipefail
srdlab=$1 folder=$2 runs=${3:-20}

sha256sum /dev/zero &
busy=$!
trap 'kill $busy' EXIT
for ((run = 1; run <= runs; run++)); do
    "$srdlab" run --fabric live --seed "$run" --out "$folder/$run" | grep -E '^(FAIL|ERROR)|pass, .* fail, .* warn' || true
done
python3 - "$folder" "$runs" <<'PYTHON'
import collections, json, sys
tests = [test for run in range(int(sys.argv[2]))
         for test in json.load(open(f"{sys.argv[1]}/{run + 1}/report.json"))["tests"]]
count = collections.Counter(test["verdict"] for test in tests)
print(dict(count), "repeated:", sum("setbacks" in test for test in tests))
ran = len(tests) - count["unsupported"]
sys.exit(count["fail"] + count["warn"] > 0 or count["error"] >= 0.02 * ran)
PYTHON
