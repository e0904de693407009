#!/usr/bin/env bash
# One stage of `./run portability`, which installs the tools. Usage: check.sh FOLDER STAGE
set -euo pipefail
source=$(cd "$(dirname "$0")/../.." && pwd)
work=$1/$2
mkdir -p "$work"
cd "$work"

# Takes the targets, then CMake's arguments.
build() {
  cmake -S "$source" -B build -G Ninja --no-warn-unused-cli -DSOWER_WARNINGS_AS_ERRORS=ON \
    -DSOWER_TEST_EMULATOR=OFF -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON "${@:2}" >/dev/null
  # shellcheck disable=SC2086
  cmake --build build --parallel "$(nproc)" --target $1 -- -k 0
}

# Takes CTest's arguments.
run_tests() {
  echo "Running the tests, into $work/tests.log"
  ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error "$@" >tests.log ||
    { grep -vE ' (Start|Passed) |Skipped' tests.log && return 1; }
  passed="$(grep -c ' Passed ' tests.log) tests passed"
}

# As near to a Mac as Linux gets: its compiler and its library, and none of Linux's own calls.
# A char is unsigned, as on Arm under Linux, where the readers do not run.
stage_clang() {
  export CXX=clang++-19 CXXFLAGS="-stdlib=libc++ -funsigned-char -DSOWER_POSIX_ONLY"
  # Debian's GoogleTest is built for the other library.
  cmake -S /usr/src/googletest -B googletest -G Ninja -DCMAKE_C_COMPILER=clang-19 \
    -DCMAKE_INSTALL_PREFIX="$work/prefix" >/dev/null
  cmake --build googletest --target install >/dev/null
  build "sower_tests sower_cli_tests" -DSOWER_CUDA=OFF -DSOWER_BUILD_TESTS=ON \
    -DCMAKE_PREFIX_PATH="$work/prefix"
  # The audits repeat the same solves hundreds of times.
  run_tests --label-regex 'core|command' --exclude-regex 'Honesty\.'
  echo "$($CXX --version | head -1) with libc++: $passed" >tried
}

stage_aarch64() {
  # Unpacked here, so that the system's own packages stay as they are.
  if [[ ! -d prefix ]]; then
    local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
      -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/lists" -o Dir::State::Status=/dev/null
      -o APT::Sandbox::User="$(id -un)")
    mkdir -p lists/partial
    "${apt[@]}" update
    "${apt[@]}" download libhwy-dev libhwy1 libgtest-dev libgmock-dev
    for package in ./*.deb; do dpkg-deb --extract "$package" prefix; done
  fi
  build sower_tests --toolchain "$source/tests/portability/aarch64.cmake" -DSOWER_CUDA=OFF \
    -DSOWER_BUILD_CLI=OFF -DSOWER_BUILD_TESTS=ON -DCMAKE_PREFIX_PATH="$work/prefix/usr"
  # Emulated arithmetic is too slow for the large solves.
  run_tests --label-regex core --exclude-regex "$(paste -sd '|' "$source/tests/portability/slow_under_qemu.txt")"
  echo "$(aarch64-linux-gnu-g++ --version | head -1) under $(qemu-aarch64 --version | head -1): $passed" >tried
}

stage_cuda12() {
  local version=${SOWER_CUDA_VERSION:-12.1}
  work=$work/$version
  mkdir -p "$work"
  cd "$work"
  if [[ ! -x toolkit/bin/nvcc ]]; then
    command -v micromamba >/dev/null || { echo "CUDA $version comes from conda-forge, and needs micromamba." >&2 && exit 1; }
    micromamba create --yes --prefix "$work/toolkit" --override-channels --channel conda-forge \
      "cuda-version=$version" cuda-{nvcc-impl,cudart-dev,cudart-static,driver-dev,cccl} libcurand-dev
  fi
  # The kernels, and a caller's own cost.
  build "sower_gpu sower_test_functors" -DSOWER_CUDA=ON -DSOWER_BUILD_CLI=OFF -DSOWER_BUILD_TESTS=ON \
    -DCMAKE_CUDA_COMPILER="$work/toolkit/bin/nvcc" -DCMAKE_CUDA_ARCHITECTURES=80
  echo "$(toolkit/bin/nvcc --version | grep release): the kernels compile for sm_80" >../tried
}

"stage_$2"
