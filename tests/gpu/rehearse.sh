#!/usr/bin/env bash
# Packs gpu-check with the emulator as an H100, and runs every stage from the archive.
# Usage: rehearse.sh BUILD_DIR
set -euo pipefail
build=$1
compgen -G "$build/dist/*.whl" >/dev/null || { echo "skipped: ./run test builds the wheel" && exit 77; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
"$(dirname "$0")/pack.sh" "$build" "$work/gpu-check.tar.gz" "$build/rehearsal"
cd "$work"
tar --extract --file gpu-check.tar.gz

# Stand-ins for NVIDIA's tools. Under memcheck a failed call is an error, as it is there.
mkdir tools
cat >tools/nvidia-smi <<'END'
#!/bin/sh
echo "the emulator, as an H100"
END
cat >tools/compute-sanitizer <<'END'
#!/bin/sh
[ "$1 $3" = "--tool --error-exitcode" ] || exit 2
[ "$2" != memcheck ] || export SOWER_FAILED_CALLS_ARE_FATAL=1
shift 4
exec "$@"
END
chmod +x tools/*

PATH=$work/tools:$PATH PYTHON=$build/python/bin/python SOWER_EMULATE_H100=1 gpu-check/check.sh report
for stage in first product tests benchmarks sanitizers tuning races; do
  tar --list --file "report/$stage.tar.gz" | grep '\.log$' >/dev/null
done
tar --extract --file report/product.tar.gz
grep -q '"device": "emulator:0"' product/{estimate,made}.json
