#!/usr/bin/env bash
# Builds and runs the README's first C++ block as a user would.
# Usage: check.sh install|cpack|fetch SOURCE_DIR BUILD_DIR
set -euo pipefail
way=$1 source=$2 build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -r "$source/tests/package/consumer" .
awk '/^```cpp/ { inside = 1; next } inside && /^```/ { exit } inside' "$source/README.md" >consumer/example.cpp

case $way in
  install)
    cmake --install "$build" --prefix staged
    mv staged prefix
    ;;
  cpack)
    cpack --config "$build/CPackConfig.cmake" -B .
    mkdir prefix
    tar -xf sower-*.tar.gz -C prefix --strip-components=1
    ;;
  fetch)
    # A repository of the working tree as it is. This is also the build without CUDA, and
    # without optimisation, for one instruction set.
    git init -q -b main repository
    cp -r "$source"/{CMakeLists.txt,include,kernels,host} repository
    git -C repository add .
    git -C repository -c user.name=test -c user.email=test@localhost commit -qm "Import sower"
    settings=("-DREPOSITORY=file://$work/repository" -DSOWER_CUDA=OFF -DCMAKE_BUILD_TYPE=None
      -DSOWER_JOIN_FOLDERS=ON -DCMAKE_CXX_FLAGS=-DHWY_COMPILE_ONLY_STATIC)
    ;;
esac

cmake -S consumer -B built -DCMAKE_PREFIX_PATH="$work/prefix" "${settings[@]}"
cmake --build built --parallel "$(nproc)"
built/example | tee output
grep -q converged output
if [[ $way != fetch ]]; then
  printf '0\n1\n' >points.csv
  prefix/bin/sower transport --source points.csv --support points.csv
fi
