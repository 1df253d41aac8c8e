// What the wrong clients launch. Each kernel has the same two arguments, and one work-item.
kernel void one(global int* out, global int* in) { *out = 1; }

kernel void two(global int* out, global int* in) { *out = 2; }

kernel void copy(global int* out, global int* in) { *out = *in; }

kernel void peek(global int* out, global int* in) {
  volatile local int never_written[4];
  *out = never_written[*in];
}

kernel void spill(global int* out, global int* in) {
  volatile int own[64];
  own[*in] = 1;
  *out = own[0];
}

kernel void trap(global int* out, global int* in) { __builtin_trap(); }
