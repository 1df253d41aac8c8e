#include "devices/cpu/fiber.h"

#include <new>

asm(R"(
    .pushsection .text
    .globl tercel_switch_fiber, tercel_start_fiber
    .hidden tercel_switch_fiber, tercel_start_fiber
    .type tercel_switch_fiber, @function
    .p2align 5
tercel_switch_fiber:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .size tercel_switch_fiber, . - tercel_switch_fiber
tercel_start_fiber:
    .cfi_startproc
    .cfi_undefined rip
    mov %r12, %rdi
    call *%rbx
    ud2
    .cfi_endproc
    .popsection
)");

extern "C" void tercel_start_fiber();

namespace tercel::cpu {

void* make_fiber(std::byte* stack_top, void (*start)(void*), void* argument) {
  struct Saved {
    void *r15, *r14, *r13, *r12;
    void (*rbx)(void*);
    void* rbp;
    void (*resume)();
  };
  return new (stack_top - sizeof(Saved)) Saved{.r12 = argument, .rbx = start, .resume = tercel_start_fiber};
}

}  // namespace tercel::cpu
