#!/bin/bash
# Checks that a generated page is what its command prints.
# Usage: current.sh PAGE COMMAND...
set -euo pipefail
page=$1
shift

if ! "$@" | diff --unified "$page" -; then
  echo "The page is out of date. In $PWD, run: ${*@Q} >${page@Q}"
  exit 1
fi
