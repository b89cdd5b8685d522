#!/usr/bin/env bash
# Installs the oldest and the newest PyTorch that the recorder supports into build/torch, where the
# tests find them. These are conda-forge's builds for the CPU without MKL, which are the smallest.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v micromamba >/dev/null; then
  echo "dev: micromamba is missing, so the tests against real PyTorch will be skipped" >&2
  exit 0
fi
for build in 2.4.1=cpu_generic_py310 2.13.0=cpu_generic_py312; do
  prefix=$PWD/build/torch/${build%=*}
  [[ -e $prefix/installed ]] && continue
  echo "dev: installing PyTorch ${build%=*} for the CPU into build/torch" >&2
  rm -rf "$prefix"
  micromamba create --quiet --yes --no-pyc --prefix "$prefix" --channel conda-forge "pytorch=$build*"
  touch "$prefix/installed"
done
