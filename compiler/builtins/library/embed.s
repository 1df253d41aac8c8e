# Holds the built-in library's bitcode in the compiler plug-in.
  .section .rodata
  .globl builtin_library_begin, builtin_library_end
  .hidden builtin_library_begin, builtin_library_end
  .balign 4
builtin_library_begin:
  .incbin "builtins.bc"
builtin_library_end:
  .section .note.GNU-stack, "", @progbits
