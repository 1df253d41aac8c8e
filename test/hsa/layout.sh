#!/bin/bash
# Holds every constant, function and structure of Tercel's HSA headers against AMD's.
# Usage: layout.sh CLANG INCLUDE_FOLDER
set -euo pipefail
clang=$1
include=$2

ours() { echo '#include <tercel/hsa_amd.h>' | "$clang" -x c -I "$include" -fsyntax-only "$@" -; }
amds() { { echo '#include <hsa/hsa_ext_amd.h>' && cat; } | "$clang" -x c -fsyntax-only "$@" -; }

# Each of our declarations becomes an assertion that is compiled with AMD's headers alone.
assertions=$(
  grep -ohE '\bHSA_\w+ = \w+' "$include"/tercel/hsa*.h | sed -E 's/(.*) = (.*)/_Static_assert(\1 == \2, "");/'
  ours -Xclang -ast-dump |
    sed -nE "s/.*-FunctionDecl .* (hsa_\w+) .*'([^']+)'$/_Static_assert(_Generic(\1, __typeof__(\2)*: 1), \"\");/p"
)
amds <<<"$assertions"

# One line for each structure: its fields' types, names and offsets, its size and its alignment.
layouts() { awk -v RS= '/^[^\n]*\n *0 \| struct hsa_/ { gsub(/\((anonymous|unnamed)[^)]*\)/, ""); gsub(/[ \n]+/, " "); print }' | sort; }
our_layouts=$(ours -Xclang -fdump-record-layouts-complete | layouts)
differing=$(comm -23 <(echo "$our_layouts") <(amds -Xclang -fdump-record-layouts-complete </dev/null | layouts))
if [[ -n $differing ]]; then
  echo "Laid out differently in AMD's headers: $differing"
  exit 1
fi

constants=$(grep -c ' == ' <<<"$assertions")
functions=$(grep -c _Generic <<<"$assertions")
structures=$(grep -c sizeof <<<"$our_layouts")
echo "$constants constants, $functions functions and $structures structures agree"
