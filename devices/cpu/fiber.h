// Stack switching. A suspended fiber is its stack pointer, which points at the address to go on from. No
// register survives a switch, so the compiler saves only what is live, and each place has its own jump for
// the processor to predict. Generated code switches in the same way (codegen/primitives.cpp).
#pragma once

#include <cstddef>
#include <new>

namespace tercel::cpu {

// Saves the caller in `*from` and resumes `to`. It leaves the floating-point modes alone.
[[gnu::always_inline]] inline void switch_fiber(void** from, void* to) {
  // The first step is over the red zone. A new fiber finds its argument above its address.
  asm volatile(
      "lea -128(%%rsp), %%rsp; push %%rbp; lea 1f(%%rip), %%rax; push %%rax; mov %%rsp, (%0)\n"
      "mov %1, %%rsp; pop %%rax; mov 8(%%rsp), %%rdi; jmp *%%rax\n"
      "1: pop %%rbp; lea 128(%%rsp), %%rsp"
      : "+D"(from), "+S"(to)
      :
      : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "xmm0", "xmm1",
        "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13",
        "xmm14", "xmm15", "cc", "memory");
}

// A fiber that calls `start(argument)`, which must not return. `stack_top` is aligned to 16 bytes.
inline void* make_fiber(std::byte* stack_top, void (*start)(void*), void* argument) {
  struct Frame {
    void (*resume)(void*);
    void *no_return_address, *argument, *padding;
  };
  return new (stack_top - sizeof(Frame)) Frame{.resume = start, .argument = argument};
}

}  // namespace tercel::cpu
