# Holds the output of builtin_archive.sh in the compiler plug-in.
  .section .rodata
  .globl builtin_archive_begin, builtin_archive_end
  .hidden builtin_archive_begin, builtin_archive_end
  .balign 4
builtin_archive_begin:
  .incbin "builtin_archive.a"
builtin_archive_end:
  .section .note.GNU-stack, "", @progbits
