#!/usr/bin/env bash
# manylinux_wheel.sh PYTHON_VERSION: builds an sdist in dist/, and from it a wheel for glibc 2.28,
# with conda-forge's compiler and Debian 12's static libraries. The wheel for 3.12 serves every later
# Python too. The compiler is of Debian 12's version, so that CI can link its objects into the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
if ! command -v micromamba >/dev/null; then
  echo "This needs micromamba: see https://mamba.readthedocs.io. For a wheel that runs only on" \
    "systems like this one, use: pip wheel ." >&2
  exit 2
fi

work=$PWD/build-wheel
export PIP_ROOT_USER_ACTION=ignore
platform=$([[ $(uname -m) == x86_64 ]] && echo 64 || uname -m)
conda_env() { [[ -d $work/$1 ]] || micromamba create -q -y -p "$work/$1" -c conda-forge "${@:2}"; }
# Debian 12's linker silently breaks instructions that a later assembler marks for it to shorten.
conda_env toolchain "gxx_linux-$platform=12" "binutils_linux-$platform=2.40" "sysroot_linux-$platform=2.28"
conda_env "python$1" "python=$1" pip
tools=$work/toolchain/bin/$(uname -m)-conda-linux-gnu
python=$work/python$1/bin/python

# Only the libraries' own headers, since the rest of /usr/include belongs to a newer glibc.
mkdir -p "$work/include"
for part in CLI event2 fmt libiberty protozero rapidjson archive{,_entry}.h lz4.h sqlite3.h \
  z{conf,lib,std,std_errors}.h; do
  ln -sfn "/usr/include/$part" "$work/include/$part"
done
ln -sf /usr/include/*-linux-gnu/libunwind*.h "$work/include"
"$tools-gcc" -O2 -fPIC -fvisibility=hidden -c tools/old_glibc.c -o "$work/old_glibc.o"

# An isolated build would have other paths each time, and so miss the compiler's cache.
"$python" -m pip install -q auditwheel build patchelf tomli wheel
"$python" -c 'import sys, tomli; print(*tomli.load(sys.stdin.buffer)["build-system"]["requires"], sep="\n")' \
  <pyproject.toml | "$python" -m pip install -q -r /dev/stdin
rm -rf "$work"/{raw,source,"build$1"} dist/warpsight-*.tar.gz
"$python" -m build --sdist --no-isolation --skip-dependency-check -o dist >/dev/null
mkdir "$work/source"
tar -xf dist/warpsight-*.tar.gz --strip-components 1 -C "$work/source"
# Those two warnings misfire inside fmt with this compiler.
CXX=$tools-g++ CXXFLAGS="-isystem $work/include -Wno-array-bounds -Wno-stringop-overflow" \
  LDFLAGS="$work/old_glibc.o" \
  CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) \
  "$python" -m pip wheel -q "$work/source" --no-deps --no-build-isolation -w "$work/raw" \
  -C "build-dir=$work/build$1" -C "cmake.define.WARPSIGHT_WERROR=${CI:+ON}" \
  -C "cmake.define.CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES=/usr/include" \
  -C "cmake.define.CMAKE_LIBRARY_ARCHITECTURE=$(uname -m)-linux-gnu"

export PATH=$work/python$1/bin:$PATH
# conda's compiler puts its own folder into each binary's search path.
wheel unpack -d "$work/raw" "$work"/raw/*.whl
find "$work"/raw/*/ -type f \( -name '*.so' -o -path '*/scripts/*' \) -exec patchelf --remove-rpath {} +
wheel pack -d "$work/raw" "$work"/raw/*/
auditwheel repair --plat "manylinux_2_28_$(uname -m)" --only-plat -w dist "$work"/raw/*.whl
