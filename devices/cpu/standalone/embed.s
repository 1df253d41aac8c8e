# Holds the runner's assembly, as a string, in the compiler plug-in.
  .section .rodata
  .globl standalone_runner
  .hidden standalone_runner
standalone_runner:
  .incbin "runner.s"
  .byte 0
  .section .note.GNU-stack, "", @progbits
