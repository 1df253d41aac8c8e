#!/bin/bash
# Stands in for hipcc with a compiler or a target that Debian's lacks.
# Usage: clang-hip.sh CLANG LIBRARIES TARGET WAVE_SIZE ARGUMENT..., with LIBRARIES from device-libraries.sh.
set -euo pipefail
compiler=$1 libraries=$2 target=$3 wave=$4
shift 4

flags=(-O3 -w -std=c++17 --rocm-path=/usr --hip-version=5.2.21153 --rocm-device-lib-path="$libraries"
  --offload-arch="$target" -DWAVE_SIZE="$wave" -include "${0%/*}/kernels/other_compilers.h")
((wave == 32)) || flags+=(-mwavefrontsize64)
[[ $compiler == *-15 ]] || flags+=(-mcode-object-version="$([[ $target == *generic ]] && echo 6 || echo 5)")
# ROCm 5 needs these libraries, which clang 22 has dropped.
if [[ $compiler == *-22 ]]; then
  flushes=$([[ $* == *-fgpu-flush-denormals-to-zero* ]] && echo on || echo off)
  for name in hip "oclc_daz_opt_$flushes"; do flags+=(-Xclang -mlink-builtin-bitcode -Xclang "$libraries/$name.bc"); done
fi
[[ " $* " =~ \ (-c|--genco)\  ]] || set -- "$@" -lamdhip64
exec "${compiler/clang/clang++}" "${flags[@]}" -x hip "${@/#--genco/--cuda-device-only}"
