#!/bin/bash
# Compares a version script with what its library exports, as NAME@@NODE and in both directions.
# Usage: exports.sh SCRIPT LIBRARY [PREFIX AMD_LIBRARY]
# With the last two, no function whose name starts with a non-empty PREFIX may be left out of the script, and each export
# that AMD's library has too must be in the same node there.
set -euo pipefail
export LC_ALL=C
script=$1
library=$2
status=0

# A name with one @ is a second node for a function that has its default elsewhere.
exports() { nm --dynamic --defined-only "$1" | awk '$2 != "A" && $3 !~ /[^@]@[^@]/ { print $3 }' | sort; }

expect_none() {
  [[ -z $2 ]] || { printf '%s:\n%s\n' "$1" "$2" && status=1; }
}

listed=$(cpp -P -undef "$script" | sed 's/[{};:]/ & /g' | awk -v RS='[ \n]+' '
  $0 == "{" { node = previous; section = "global" }
  $0 == "}" { section = "" }
  $0 == ":" { section = previous }
  $0 == ";" && section == "global" { print previous (node == "" ? "" : "@@") node }
  { previous = $0 }' | sort -u)
exported=$(exports "$library")

expect_none "Listed, but not exported" "$(comm -23 <(echo "$listed") <(echo "$exported"))"
expect_none "Exported, but not listed" "$(comm -13 <(echo "$listed") <(echo "$exported"))"
expect_none "Exported from LLVM" "$(grep -E 'llvm|LLVM|clang|3lld' <<<"$exported" || true)"

if (($# > 2)); then
  amds=$(exports "$4")
  [[ -z $3 ]] || expect_none "Defined, but not listed" "$(nm "$library" | awk -v name="^$3[A-Za-z0-9_]+$" '$2 == "t" && $3 ~ name')"
  expect_none "Not in the node that AMD's is in" "$(awk -F '@+' 'NR == FNR { names[$1]; nodes[$1, $2]; next }
    $1 in names && !(($1, $2) in nodes)' <(nm --dynamic --defined-only --just-symbols "$library") <(echo "$amds"))"
fi

echo "$(wc -l <<<"$exported") exports"
exit "$status"
