#!/bin/bash
# Runs piglit's cl profile on the default OpenCL platform: all API tests, and every Nth of the others.
# Usage: piglit.sh [N]
set -euo pipefail

every=${1:-24}
cd /usr/lib/x86_64-linux-gnu/piglit

# These fail on PoCL too. They want OpenCL 1.1, the size of a host queue, a loader that checks a null platform,
# and a header that the package lacks.
wrong='get-device-info|get-command-queue-info|get-extension-function-address|include-directories'

declare -A counts=([pass]=0 [skip]=0 [fail]=0)
index=0
while read -r name; do
  [[ $name == cl-api-* ]] || ((index++ % every == 0)) || continue
  [[ $name == */* ]] && command=(bin/cl-program-tester "$name") || command=("bin/$name")
  if output=$("${command[@]}" 2>&1 </dev/null) && [[ $output =~ PIGLIT:\ \{\"result\":\ \"(pass|skip)\" ]]; then
    result=${BASH_REMATCH[1]}
  else
    result=fail
    printf '%s failed:\n%s\n' "$name" "$(tail -n 20 <<<"$output")"
  fi
  counts[$result]=$((counts[$result] + 1))
done < <(zcat tests/cl.xml.gz | grep -oP "name=\"(command|filename)\" value=\"\[?'\K[^']*" | grep -Ev "$wrong")

echo "${counts[pass]} passed, ${counts[skip]} skipped, ${counts[fail]} failed"
((counts[fail] == 0 && counts[pass] > 10 * counts[skip]))
