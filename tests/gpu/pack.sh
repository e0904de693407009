#!/usr/bin/env bash
# Gathers what check.sh needs on a machine that has only a driver. Usage: pack.sh BUILD_DIR BUNDLE
set -euo pipefail
build=$1 bundle=$2
here=$(dirname "$0")
rm -rf "$bundle"
mkdir -p "$bundle"/{bin,lib}
cp "$here/check.sh" "$bundle"
cp -r "$here/../data" "$bundle"
cp -r "$here/../../docs/examples/data" "$bundle/photographs"
for program in "$build/tests/sower_tests" "$build/bench/sower_bench"; do
  strip -o "$bundle/bin/${program##*/}" "$program"
  # Debian ships Highway and Google Benchmark only as shared libraries. The C library must be the
  # machine's own, since its driver is linked against that.
  ldd "$program" | awk '/=> \// && $1 !~ /^lib(c|m|dl|rt|pthread)\./ { print $3 }' |
    xargs cp -L -t "$bundle/lib"
done
if sanitizer=$(command -v compute-sanitizer); then
  # In the toolkit, the one on the PATH is a script that starts the real one beside its libraries.
  folder=$(dirname "$(readlink -f "$sanitizer")")
  [[ ! -d $folder/../compute-sanitizer ]] || folder=$folder/../compute-sanitizer
  mkdir "$bundle/sanitizer"
  find "$folder" -maxdepth 1 \( -name compute-sanitizer -o -name 'TreeLauncher*' -o -name '*.so' \) \
    -type f -exec cp -t "$bundle/sanitizer" {} +
  (($(du -sm "$bundle" | cut -f1) < 50)) || rm -r "$bundle/sanitizer"
fi
[[ -d $bundle/sanitizer ]] || echo "compute-sanitizer is not in the bundle; check.sh looks for it on the PATH."
size=$(du -sm "$bundle" | cut -f1)
echo "Packed $bundle: $size MiB"
((size < 50))
