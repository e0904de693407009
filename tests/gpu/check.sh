#!/usr/bin/env bash
# Runs from a bundle made by pack.sh, in under ten minutes. Usage: check.sh REPORT_FOLDER
set -uo pipefail
bundle=$(cd "$(dirname "$0")" && pwd)
report=${1:?the report folder is missing}
mkdir -p "$report"
export LD_LIBRARY_PATH=$bundle/lib:${LD_LIBRARY_PATH:-} PATH=$bundle/sanitizer:$PATH
export SOWER_TEST_DATA=$bundle/data SOWER_PHOTOGRAPHS=$bundle/photographs SOWER_REQUIRE_GPU=1
failed=0
: >"$report/summary.txt"

# Takes a name, a limit in seconds, and a command.
step() {
  local name=$1 verdict=passed start=$SECONDS
  timeout --kill-after=5 "${@:2}" >"$report/$name.log" 2>&1 || { verdict="FAILED ($?)" && failed=1; }
  echo "$name: $verdict in $((SECONDS - start)) s" | tee -a "$report/summary.txt"
}

step device 10 nvidia-smi
step tests 130 "$bundle/bin/sower_tests" --gtest_filter='*/cuda'
kernels='Passes.*/cuda:Steps.*/cuda:Vectors.*/cuda:Plans.*/cuda'
for tool in memcheck racecheck synccheck initcheck; do
  if ! command -v compute-sanitizer >/dev/null; then
    echo "$tool: NOT RUN, since compute-sanitizer was not found" | tee -a "$report/summary.txt"
    continue
  fi
  step "$tool" 45 compute-sanitizer --tool "$tool" --error-exitcode 1 \
    "$bundle/bin/sower_tests" --gtest_filter="$kernels"
done
step benchmarks 130 "$bundle/bin/sower_bench" --benchmark_filter='-/cpu|time_to_error' \
  --benchmark_out="$report/benchmarks.json"
step time_to_error 130 "$bundle/bin/sower_bench" --benchmark_filter='time_to_error.*/cuda' \
  --benchmark_out="$report/time_to_error.json"
exit $failed
