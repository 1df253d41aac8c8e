#!/bin/bash
# Splits AMD's device libraries into an archive of small modules. Merely opening them whole, with their 14,000
# functions, takes twice as long as the rest of a small build.
# Usage: builtin_archive.sh LLVM_BIN OUTPUT LIBRARY...
set -euo pipefail

tools=$1 output=$2
part_bytes=32768
parts=$(mktemp -d)
trap 'rm -r "$parts"' EXIT

for library in "${@:3}"; do
  count=$(($(wc -c <"$library") / part_bytes + 1))
  "$tools/llvm-split" --preserve-locals -j "$count" -o "$parts/$(basename "$library" .bc)" "$library"
done
for part in "$parts"/*; do
  "$tools/opt" -passes=strip-dead-prototypes "$part" -o "$part.bc"
done
rm -f "$output"
"$tools/llvm-ar" rcD "$output" "$parts"/*.bc
