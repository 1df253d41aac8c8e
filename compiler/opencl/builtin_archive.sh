#!/bin/bash
# Splits AMD's opencl.bc into an archive of small modules. Merely opening the whole library, with its 13,000
# functions, takes twice as long as the rest of a small build.
# Usage: builtin_archive.sh LLVM_BIN OPENCL_BC OUTPUT
set -euo pipefail

parts=$(mktemp -d)
trap 'rm -r "$parts"' EXIT

"$1/llvm-split" --preserve-locals -j 64 -o "$parts/" "$2"
for part in "$parts"/*; do
  "$1/opt" -passes=strip-dead-prototypes - -o "$part.bc" <"$part"
done
rm -f "$3"
"$1/llvm-ar" rcD "$3" "$parts"/*.bc
