#!/bin/bash
# Prints the page of docs/ that gives the status of every export of some libraries.
# Usage: table.sh TITLE SCRIPT LIBRARY...
# A weak export is not supported. A comment after a name in the version script SCRIPT is its note.
set -euo pipefail
export LC_ALL=C
title=$1
script=$2
shift 2

echo "# $title"
cat <<'END'

`symbols/table.sh` makes this page from the libraries and the tests' sources, and a test fails when it is out of date.

| Status | Meaning |
|---|---|
| tested | The function is defined, and code in `test/` or `examples/` calls it by name or takes its address to call it. That may be a single call, so it does not show that every argument works. |
| untested | The function is defined, and no such code names it. A test may still reach it through another function, a header, code that the compiler generates, or a name that is put together at run time. |
| not supported | The name is exported so that programs load. A call does nothing and returns an error. |

| Note | Meaning |
|---|---|
| a hint | The setting is accepted, and a query may read it back. It does not change how work runs. |
| no effect | The call returns success and changes nothing. It may check its arguments first. |

END
{
  "$(dirname "$0")/tested.sh" | sed 's/^/used\t/'
  sed -nE 's|^ +(\w+); */\* (.*) \*/$|note\t\1\t\2|p' "$script"
  for library in "$@"; do
    soname=$(objdump --private-headers "$library" | awk '$1 == "SONAME" { print $2 }')
    nm --dynamic --defined-only "$library" | awk -v OFS='\t' -v library="${soname#lib}" '
      $2 != "A" { split($3, part, "@+"); print "export", part[1], part[2], $2, library }'
  done | c++filt --no-params | sort --stable --key 2,2
} | awk -F '\t' '
  function add(list, item) { return item == "" || index(list ", ", ", " item ", ") ? list : list ", " item }
  $1 == "used" { used[$2]; next }
  $1 == "note" { note[$2] = $3; next }
  !($2 in status) { names[++count] = $2 }
  {
    unqualified = $2
    sub(/.*::/, "", unqualified)
    status[$2] = $4 == "W" ? "not supported" : unqualified in used ? "tested" : "untested"
    nodes[$2] = add(nodes[$2], $3)
    # "x.so.5, x.so.6" is written "x.so.5, .6".
    stem = $5
    sub(/\.[0-9]+$/, "", stem)
    repeats = stem != $5 && index(libraries[$2], stem)
    if (!seen[$2, $5]++) libraries[$2] = libraries[$2] ", " (repeats ? substr($5, length(stem) + 1) : $5)
  }
  END {
    for (i = 1; i <= count; ++i) ++total[status[names[i]]]
    printf "There are %d functions: %d tested, %d untested and %d not supported.\n\n",
      count, total["tested"], total["untested"], total["not supported"]
    print "| Function | Status | Note | Libraries | Version nodes |\n|---|---|---|---|---|"
    for (i = 1; (name = names[i]) != ""; ++i) {
      plain = name
      sub(/_spt$/, "", plain)
      printf "| `%s` | %s | %s | %s | %s |\n",
        name, status[name], note[plain], substr(libraries[name], 3), substr(nodes[name], 3)
    }
  }'
