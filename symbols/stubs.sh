#!/bin/bash
# Prints assembly for the names in a version script that no archive defines.
# Usage: stubs.sh SCRIPT ARCHIVE...
#  - A mangled name jumps to the C function with the same name.
#  - NAME_spt jumps to NAME, after a call to tercel_enter_per_thread().
#  - Any other jumps to tercel_absent(name). Only these are weak, so that tools can tell them.
set -euo pipefail

names=$(sed -nE 's/^ +(\w+);.*/\1/p' "$1")
{
  nm --defined-only --extern-only "${@:2}" | awk 'NF == 3 { print "defined", $3 }'
  c++filt --no-params <<<"$names" | sed 's/.*:://; s/_spt$//' | paste <(echo "$names") - | sed 's/^/listed /'
} | awk '
  BEGIN { print ".section .note.GNU-stack, \"\", @progbits\n.text" }
  $1 == "defined" { defined[$2]; next }
  $2 in defined { next }
  {
    print ($3 in defined ? ".globl " : ".weak ") $2 "\n.type " $2 ", @function\n" $2 ":"
    if (!($3 in defined))
      print "lea 1f(%rip), %rdi\njmp tercel_absent@PLT\n1: .asciz \"" $3 "\""
    else if ($2 ~ /_spt$/)
      print "mov " $3 "@GOTPCREL(%rip), %r11\njmp .Lper_thread"
    else
      print "jmp " $3 "@PLT"
    print ".size " $2 ", . - " $2
    per_thread = per_thread || $2 ~ /_spt$/
  }
  END {
    if (!per_thread) exit
    count = split("rdi rsi rdx rcx r8 r9 r11", saved)
    print ".Lper_thread:"
    for (i = 1; i <= count; ++i) print "push %" saved[i]
    print "call tercel_enter_per_thread@PLT"
    for (i = count; i >= 1; --i) print "pop %" saved[i]
    print "jmp *%r11"
  }'
