# Holds the output of build.sh in the core library.
  .section .rodata
  .globl rocm_code_begin, rocm_code_end
  .hidden rocm_code_begin, rocm_code_end
rocm_code_begin:
  .incbin "rocm-code.bin"
rocm_code_end:
  .section .note.GNU-stack, "", @progbits
