#!/bin/bash
# Writes the part of AMD's opencl.bc that most programs need. Merely opening the whole library,
# with its 13,000 functions, takes four times as long as the rest of a small build.
# Usage: common_builtins.sh LLVM_BIN OPENCL_BC OUTPUT
set -euo pipefail

rare_types='Dh|Dv(8|16)|Dv._[chlmst]|_Atomic|U3AS0|image'
rare_functions='_sat|_rt[enpz]|convert_u?(char|short|long)[0-9]|_half|half_|_group_[a-z]*_|shuffle|amd_'

mapfile -t names < <("$1/llvm-nm" --just-symbol-name --defined-only "$2" | grep -E '^(_Z|__printf)' |
  grep -Ev "$rare_types|$rare_functions")
{
  printf 'declare void @%s()\n' "${names[@]}"
  echo 'define void @tercel.wanted() {'
  printf '  call void @%s()\n' "${names[@]}"
  echo '  ret void }'
} | "$1/llvm-link" --only-needed --suppress-warnings - "$2" -o "$3"
