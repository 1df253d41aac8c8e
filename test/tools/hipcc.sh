#!/bin/bash
# Builds with the stock hipcc in the ways that people do, giving it no flag for Tercel's sake.
# Usage: hipcc.sh TERCEL
tercel=$(realpath "$1")
sources=$(realpath "${0%/*}")
# shellcheck source=/dev/null
source "$sources/checks.sh"

echo 'int host_only(void) { return 1000; }' >host_only.c

expect 0 '' "$tercel" run hipcc -c host_only.c
expect 0 '' "$tercel" run hipcc host_only.o "$sources/squares.hip" -o direct
expect 0 '1000 1001 1004 1009' "$tercel" run ./direct

expect 0 '' "$tercel" run hipcc -O0 -g -c "$sources/squares.hip"
expect 0 '' "$tercel" run hipcc squares.o host_only.o -o linked
expect 0 '1000 1001 1004 1009' "$tercel" run ./linked
