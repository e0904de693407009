#!/usr/bin/env bash
# Runs a module against the wheel in an environment. Usage: run.sh VENV MODULE [ARGUMENTS]
set -euo pipefail
[[ -x $1/bin/sower ]] || { echo "skipped: $1 has no wheel; ./run test installs it" && exit 77; }
exec "$1/bin/python" -m "${@:2}"
