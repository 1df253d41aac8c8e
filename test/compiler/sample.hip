// Needs no headers, so that any clang compiles it for any code object version.
__attribute__((device)) int scaled(int value);

#ifndef ONLY_FUNCTION
extern "C" __attribute__((global, amdgpu_flat_work_group_size(1, 128))) void stage(char tag, int* out,
                                                                                   double factor) {
  __attribute__((shared)) volatile int staged[100];
  unsigned item = __builtin_amdgcn_workitem_id_x();
  // Any use of the hidden arguments makes the metadata list them.
  staged[item] = tag + static_cast<int>((long)__builtin_amdgcn_implicitarg_ptr());
  out[item] = scaled(static_cast<int>(staged[99 - item] * factor));
}
#endif

#ifndef ONLY_KERNEL
__attribute__((device)) int scale = 3;

__attribute__((device)) int scaled(int value) { return value * scale; }
#endif
