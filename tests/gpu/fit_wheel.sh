#!/usr/bin/env bash
# Builds the unpacked wheel's thin Python module again, if this machine's Python cannot load it. The
# library and the package stay the wheel's own. Usage: fit_wheel.sh BUNDLE PYTHON
set -euo pipefail
cd "$1"
setting() { "$2" -c "import sysconfig; print(sysconfig.$1)"; }
module=wheel/sower/_core$(setting "get_config_var('EXT_SUFFIX')" "$2")
[[ ! -f $module ]] || exit 0
echo "Building $module"
# shellcheck disable=SC2016
c++ -std=c++20 -O1 -shared -fPIC -fvisibility=hidden -fno-strict-aliasing \
  -Ibinding -Ibinding/include -Ibinding/nanobind/include -Ibinding/nanobind/ext/robin_map/include \
  -I"$(setting "get_path('include')" "$2")" \
  binding/host/python/bindings/*.cpp binding/nanobind/src/nb_combined.cpp \
  -Lwheel/sower/libs -lsower -Wl,-rpath,'$ORIGIN/libs' -o "$module"
