#!/bin/bash
# Checks that a fault is still there: the command must pass with its workaround, and fail or hang without.
# Usage: reproduce.sh WORKAROUND COMMAND...
set -euo pipefail
name=$1
shift

"$@"
if TERCEL_SKIP_WORKAROUND=$name timeout "$((10 + 4 * SECONDS))" "$@"; then
  echo "This passes without the workaround $name. Delete that if the fault has gone, or find another reproducer."
  exit 1
fi
