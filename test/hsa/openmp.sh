#!/bin/bash
# Runs openmp.c through LLVM 19's offload runtime. Meson does not, since that runtime's package displaces
# Debian's default libomp.
# Usage: tercel run openmp.sh [LIBRARY_FOLDER [OBJECT...]]
# The folder is that of libomp-19-dev and libomp5-19, installed or unpacked. With objects that hold LLVM's C
# library for the GPU, a target region prints too.
set -euo pipefail
folder=${1:-/usr/lib/llvm-19/lib}
program=$(mktemp)
trap 'rm -f "$program"' EXIT

expected='on the host: 0
map: 199999
reduction: 4999950000
teams: 3496500
variable: 7'
(($# < 2)) || expected+=$'\nprintf: 7'

LIBRARY_PATH=$folder clang-19 -O2 -fopenmp --offload-arch="${TERCEL_ARCH:-gfx1030}" \
  --rocm-device-lib-path=/usr/lib/x86_64-linux-gnu/amdgcn/bitcode -isystem "$folder/clang/19/include" \
  -Wl,-rpath,"$folder" ${2:+-DDEVICE_PRINTF} "$(dirname "$0")/openmp.c" "${@:2}" -o "$program"
OMP_TARGET_OFFLOAD=mandatory "$program" | diff <(echo "$expected") -
echo "$(wc -l <<<"$expected") results are right"
