#!/usr/bin/env bash
# Runs from the archive that pack.sh makes. Usage: check.sh REPORT_FOLDER [STAGE...]
# A stage takes at most five minutes. It leaves STAGE.tar.gz, renewed after each of its steps, and
# its verdicts in summary.txt. With none named, all run, the most telling first.
set -uo pipefail
stages=(first product tests benchmarks sanitizers tuning races)
bundle=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?the report folder is missing; the stages are: ${stages[*]}}"
report=$(cd "$1" && pwd)
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export SOWER_TEST_DATA=$bundle/data SOWER_PHOTOGRAPHS=$bundle/photographs SOWER_REQUIRE_GPU=1
export PYTHONUNBUFFERED=1
python=${PYTHON:-python3}
failed=0

# The rehearsal on the emulator takes the same steps, at sizes that it can run.
if [[ -n ${SOWER_EMULATE_H100:-} ]]; then
  gpu=emulator sizes=(--tiny) points=256 run_seconds=0.2 pictures=("$bundle"/data/images/{rgb,palette}.png)
  # The sanitized programs run every test on the emulator already.
  suites=(Interop Barycenters) kernels=(Vectors)
else
  gpu=cuda sizes=() points=1048576 run_seconds=3 pictures=("$bundle"/photographs/{chelsea,coffee}.png)
  suites=('*') kernels=(Steps Passes Vectors SmallSolves)
fi

# The bundle's libraries are for its own programs, and would upset the machine's Python.
ours=(env "LD_LIBRARY_PATH=$bundle/lib:${LD_LIBRARY_PATH:-}")

# Takes a name, a limit in seconds, and a command.
step() {
  local name=$1 verdict=passed start=$SECONDS
  budget=$((budget - $2 - 2))
  timeout --kill-after=2 "${@:2}" >"$name.log" 2>&1 || verdict="FAILED ($?)"
  # A filter that matches nothing is no pass.
  ! grep -qE 'Running 0 tests|Failed to match any benchmarks' "$name.log" || verdict="FAILED: nothing ran"
  ((budget >= 0)) || verdict="FAILED: its stage could take over five minutes"
  [[ $verdict == passed ]] || { failed=1 && tail -n 15 "$name.log"; }
  echo "$stage/$name: $verdict in $((SECONDS - start)) s" | tee -a "$report/summary.txt"
  tar --create --gzip --file "$report/$stage.tar.gz" --directory "$work" "$stage"
}

# Takes suites' names.
filter_for() { echo "--gtest_filter=$(printf "%s.*/$gpu:" "$@")"; }

# Takes a name, a limit in seconds, and a pattern of cases.
benchmark() {
  step "$1" "$2" "${ours[@]}" "$bundle/bin/sower_bench" --benchmark_filter="^($3)/cuda" \
    --benchmark_out="$1.json" "${sizes[@]}"
}

stage_first() {
  step device 10 nvidia-smi
  step kernels 100 "${ours[@]}" "$bundle/bin/sower_tests" "$(filter_for "${kernels[@]}")"
  benchmark rates 60 'softmin/.*|crossed_draws/.*|sgd_steps|heavy_point'
  benchmark sgd 115 'sgd_million_points/.*'
}

stage_product() {
  local sower=("${ours[@]}" "$bundle/bin/sower")
  local files=(--source "${pictures[0]}" --support "${pictures[1]}" --device cuda)
  step estimate 20 "${sower[@]}" estimate "${files[@]}" --method sgd --epsilon 0.01 \
    --map recoloured.png --report estimate.json --trace estimate.csv
  step photographs 30 "${sower[@]}" compare "${files[@]}" --max-seconds "$run_seconds" \
    --report photographs.json --plot photographs.png
  step made 90 "${sower[@]}" compare --points "$points" --dimension 3,8,64 --device cuda \
    --max-seconds "$run_seconds" --report made.json --out made.csv --plot made.png
  step module 80 "$bundle/fit_wheel.sh" "$bundle" "$python"
  step wheel 65 env PYTHONPATH="$bundle/wheel" "$python" "$bundle/check_wheel.py" "$gpu"
}

stage_tests() {
  # In two processes, so that a crash or a hang loses only half.
  for shard in 0 1; do
    step "tests$shard" 145 "${ours[@]}" GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=$shard \
      "$bundle/bin/sower_tests" "$(filter_for "${suites[@]}")"
  done
}

stage_benchmarks() {
  benchmark million_points 170 'million_points/.*'
  benchmark others 120 'grid|skipping|growth|deconvolution|small_batch'
}

stage_sanitizers() {
  for tool in memcheck racecheck synccheck initcheck; do
    # memcheck counts a failed call as an error, and one test makes an allocation fail on purpose.
    step "$tool" 70 "${ours[@]}" SOWER_SMALL_TESTS=1 compute-sanitizer --tool "$tool" --error-exitcode 1 \
      "$bundle/bin/sower_tests" "$(filter_for "${kernels[@]}")-*RunningOutOfMemory*"
  done
}

stage_tuning() {
  benchmark launches 130 'tuning/launch/.*'
  benchmark blocks 160 'tuning/sgd/.*'
}

stage_races() {
  benchmark auto 100 'auto/.*'
  benchmark time_to_error 190 'time_to_error/.*|error_against_time/.*'
}

(($# > 0)) || set -- "${stages[@]}"
for stage; do
  [[ " ${stages[*]} " == *" $stage "* ]] || { echo "The stages are: ${stages[*]}" >&2 && exit 2; }
done
for stage; do
  budget=300
  mkdir -p "$work/$stage" && cd "$work/$stage" && "stage_$stage"
done
exit $failed
