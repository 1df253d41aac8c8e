#!/bin/bash
# Prints the page of docs/ that gives the status of every export of some libraries.
# Usage: table.sh TITLE SCRIPT LIBRARY...
# A weak export is not supported. A comment after a name in the version script SCRIPT is its status instead.
set -euo pipefail
export LC_ALL=C
title=$1
script=$2
shift 2

echo "# $title"
echo
echo "\`symbols/table.sh\` makes this page from the libraries, and a test fails when it is out of date."
echo
{
  sed -nE 's|^ +(\w+); */\* (.*) \*/$|note\t\1\t\2|p' "$script"
  for library in "$@"; do
    soname=$(objdump --private-headers "$library" | awk '$1 == "SONAME" { print $2 }')
    nm --dynamic --defined-only "$library" | awk -v OFS='\t' -v library="${soname#lib}" '
      $2 != "A" { split($3, part, "@+"); print "export", part[1], part[2], $2, library }'
  done | c++filt --no-params | sort --stable --key 2,2
} | awk -F '\t' '
  function add(list, item) { return item == "" || index(list ", ", ", " item ", ") ? list : list ", " item }
  $1 == "note" { note[$2] = $3; next }
  !($2 in status) { names[++count] = $2 }
  {
    plain = $2
    sub(/_spt$/, "", plain)
    status[$2] = plain in note ? note[plain] : $4 == "W" ? "not supported" : "works"
    nodes[$2] = add(nodes[$2], $3)
    # "x.so.5, x.so.6" is written "x.so.5, .6".
    stem = $5
    sub(/\.[0-9]+$/, "", stem)
    repeats = stem != $5 && index(libraries[$2], stem)
    if (!seen[$2, $5]++) libraries[$2] = libraries[$2] ", " (repeats ? substr($5, length(stem) + 1) : $5)
  }
  END {
    for (i = 1; i <= count; ++i) absent += status[names[i]] ~ /^not supported/
    print "There are " count " functions, of which " absent " are not supported.\n"
    print "| Function | Status | Libraries | Version nodes |\n|---|---|---|---|"
    for (i = 1; (name = names[i]) != ""; ++i)
      printf "| `%s` | %s | %s | %s |\n", name, status[name], substr(libraries[name], 3), substr(nodes[name], 3)
  }'
