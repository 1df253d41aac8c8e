#!/bin/bash
# Prints a kernel that calls each overload that clang's opencl-c.h declares, but for images, pipes and device
# queues. Usage: every_builtin.sh CLANG STANDARD
set -euo pipefail

features=-all,+cl_khr_fp16,+cl_khr_fp64,+__opencl_c_fp64,+cl_khr_subgroups,+cl_amd_media_ops,+cl_amd_media_ops2
for atomics in {global,local}_int32_{base,extended} int64_{base,extended}; do
  features+=,+cl_khr_${atomics}_atomics
done
if [[ $2 != CL1.2 ]]; then
  for feature in atomic_order_{acq_rel,seq_cst} atomic_scope_{device,all_devices} generic_address_space \
    subgroups work_group_collective_functions; do
    features+=,+__opencl_c_$feature
  done
fi

headers=$("$1" -print-resource-dir)/include
"$1" -cc1 -triple amdgcn-amd-amdhsa "-cl-std=$2" "-cl-ext=$features" -I "$headers" -x cl -ast-dump \
  "$headers/opencl-c.h" |
  awk -F "'" '
    BEGIN { print "#pragma OPENCL EXTENSION cl_khr_fp16 : enable" }
    /FunctionDecl/ && !/image|\.\.\.|queue|ndrange|clk_event|reserve_id/ {
      last = split($1, words, " ")
      name = words[last]
      sub(/^[^(]*\(/, "", $2)
      sub(/\)$/, "", $2)
      count = $2 == "void" ? 0 : split($2, types, ", ")
      locals = arguments = ""
      for (i = 1; i <= count; ++i) {
        locals = locals types[i] " a" i "; "
        arguments = arguments (i > 1 ? ", a" : "a") i
      }
      print "void call" ++calls "() { " locals name "(" arguments "); }"
    }
    END {
      print "kernel void everything() {"
      for (i = 1; i <= calls; ++i) print "  call" i "();"
      print "}"
    }'
