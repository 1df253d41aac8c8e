#!/bin/bash
# Checks that LLVM's own lowering of printf still loses an argument after a `*`.
# Usage: printf.sh LLVM_BIN
set -euo pipefail

# The record should list three sizes: 4, 4 and 8.
"$1/clang" --target=amdgcn-amd-amdhsa -nogpulib -O0 -S -emit-llvm -Xclang -disable-llvm-passes -x cl - -o - \
  <<<'kernel void print(int width, int value) { printf("%*d %f", width, value, 0.1); }' |
  "$1/opt" -passes=amdgpu-printf-runtime-binding -S | grep -F '"1:3:4:4:%*d %f"'
