#!/bin/bash
# `tercel run --trace`.
# Usage: trace.sh TERCEL DEVICE LAUNCH PROFILED, built from launch.cpp and profiled.hip.
# shellcheck disable=SC2016
tercel=$(realpath "$1") launch=$(realpath "$3") profiled=$(realpath "$4")
sources=$(realpath "${0%/*}")
# shellcheck source=/dev/null
source "$sources/checks.sh"
trace=("$tercel" run --device "$2" --trace 'a b.json')

# events CATEGORY FILTER: applies the filter to the list of that category's events.
events() { jq --compact-output --raw-output "[.traceEvents[] | select(.cat == \"$1\")] | $2" 'a b.json'; }

expect 0 'tercel: wrote the timeline to a b.json*launches*kernel?* 10 * 100.0% *  void step<int>(int[*])' \
  "${trace[@]}" "$profiled"
expect 0 10 events kernel length
expect 0 true events kernel '[range(1; length) as $i | .[$i].ts + 0.002 >= .[$i - 1].ts + .[$i - 1].dur] | all'
expect 0 10 events api 'map(select(.name == "hipLaunchKernel")) | length'
expect 0 '*step<int>*' events compile 'map(.name)'
expect 0 '*16*' events copy '.[-1].args'
expect 0 '*"16 bytes"*' events fill 'map(.args.size)'

expect 0 '* 3 * 100.0% *' "${trace[@]}" "$profiled" bounded
expect 0 3 events api 'map(select(.name == "hipLaunchKernel")) | length'
expect 0 0 events copy length

expect 0 '' "$tercel" compile "$sources/faults.cl"
for call in cl:clEnqueueNDRangeKernel hsa:hsa_queue_create; do
  expect 0 '* 1 *  correct' "${trace[@]}" "$launch" "${call%:*}" faults.co correct
  expect 0 "*${call#*:}*" events api 'map(.name)'
done

# A name is text, whatever it holds.
cat >odd.ll <<'SOURCE'
target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @"a\22}, \5Cb\09é"(ptr addrspace(1) %out, i32 %n) {
  store i32 %n, ptr addrspace(1) %out
  ret void
}
SOURCE
odd=$'a"}, \\b\té'
expect 0 '' "$tercel" compile odd.ll
expect 0 '*a"}, ?b?é' "${trace[@]}" "$launch" hip odd.co "$odd"
expect 0 '' test "$(events kernel '.[0].name')" = "$odd"

# Several processes share one timeline, which outlives a crash.
expect 137 '* 20 *' "${trace[@]}" sh -c '"$0"; "$0"; kill -KILL $$' "$profiled"
expect 0 2 events kernel 'map(.pid) | unique | length'
expect 0 '*it has no kernels' "${trace[@]}" true
expect 2 '*cannot write absent/x: No such file*' "$tercel" run --trace absent/x touch started
expect 1 '' test -e started

# The file changes only when the timeline is whole.
expect 1 '*it has no kernels' "$tercel" run --trace new.json test -e new.json
