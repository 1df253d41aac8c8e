# Holds the output of common_builtins.sh in the compiler plug-in.
  .section .rodata
  .globl common_builtins_begin, common_builtins_end
  .hidden common_builtins_begin, common_builtins_end
  .balign 4
common_builtins_begin:
  .incbin "common_builtins.bc"
common_builtins_end:
  .section .note.GNU-stack, "", @progbits
