#!/usr/bin/env bash
# Runs pytest against the wheel in an environment, from outside the checkout. Usage: check.sh VENV
set -euo pipefail
tests=$(cd "$(dirname "$0")" && pwd)
[[ -x $1/bin/sower ]] || { echo "skipped: $1 has no wheel; ./run test installs it" && exit 77; }
cd "$1"
exec bin/python -m pytest -q -rs -p no:cacheprovider "$tests"
