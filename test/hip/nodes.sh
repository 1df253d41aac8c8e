#!/bin/sh
# Usage: nodes.sh OURS AMDS. Checks that each export has the version node that AMD's library gives it.
set -eu

exports() {
  nm -D --defined-only "$1" | awk '$2 ~ /[TW]/ { print $3 }'
}

# HIP 5.2 declares or maps these two but does not export them. They have the nodes of HIP 5.3.
known="$(exports "$2")
hipEventRecord_spt@@hip_5.2
hipLaunchHostFunc@@hip_5.3"

exports "$1" | grep -qx 'hipMalloc@@hip_4.2'
if exports "$1" | grep -vxF "$known"; then
  echo "AMD's library does not export the names above" >&2
  exit 1
fi
