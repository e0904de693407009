#!/usr/bin/env bash
# Gathers what check.sh needs on a machine that has only a driver, as one archive.
# Usage: pack.sh BUILD_DIR ARCHIVE [PROGRAMS_DIR]
# PROGRAMS_DIR has the tests, the benchmarks and the library, if they are not the build's own.
set -euo pipefail
build=$1 archive=$2 programs=${3:-$1}
here=$(cd "$(dirname "$0")" && pwd)
source=$here/../..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
bundle=$work/gpu-check
mkdir -p "$bundle"/{bin,lib,wheel,binding/host/python}
cp "$here"/{check.sh,check_wheel.py,fit_wheel.sh} "$bundle"
cp -r "$here/../data" "$bundle"
cp -r "$source/docs/examples/data" "$bundle/photographs"

for program in "$programs/tests/sower_tests" "$programs/bench/sower_bench" "$build/bin/sower"; do
  strip -o "$bundle/bin/${program##*/}" "$program"
  # Debian ships Highway and Google Benchmark only as shared libraries. The C library must be the
  # machine's own, since its driver is linked against that.
  LD_LIBRARY_PATH=$programs/lib ldd "$program" |
    awk '/=> \// && $1 !~ /^lib(c|m|dl|rt|pthread)\./ { print $3 }' | xargs cp -L -t "$bundle/lib"
done

python3 -m zipfile --extract "$build"/dist/*.whl "$bundle/wheel"
chmod +x "$bundle/wheel/sower/bin/sower"
[[ $programs == "$build" ]] || cp -L "$programs/lib/libsower.so" "$bundle/wheel/sower/libs"
# For a machine whose Python is of another version.
cp -r "$source/include" "$bundle/binding"
cp -r "$source/host/python/bindings" "$bundle/binding/host/python"
nanobind=$("$build/python/bin/python" -c 'import nanobind; print(nanobind.__path__[0])')
mkdir "$bundle/binding/nanobind"
cp -r "$nanobind"/{include,src,ext} "$bundle/binding/nanobind"

tar --create --gzip --file "$archive" --directory "$work" gpu-check
size=$(du -m "$archive" | cut -f1)
echo "Packed $archive: $size MiB"
# Small enough to send anywhere.
((size < 50))
