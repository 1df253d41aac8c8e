// Runs a kernel that fills four integers, and prints them.
// Usage: fill CODE_OBJECT [KERNEL]

#include <hip/hip_runtime_api.h>

#include <cstdio>

int main(int argc, char** argv) {
  hipModule_t module = nullptr;
  hipFunction_t kernel = nullptr;
  void* out = nullptr;
  void* arguments[] = {static_cast<void*>(&out)};
  int values[4];
  if (hipModuleLoad(&module, argv[1]) || hipModuleGetFunction(&kernel, module, argc > 2 ? argv[2] : "fill") ||
      hipMalloc(&out, sizeof values) ||
      hipModuleLaunchKernel(kernel, 1, 1, 1, 4, 1, 1, 0, nullptr, arguments, nullptr) ||
      hipMemcpy(values, out, sizeof values, hipMemcpyDeviceToHost))
    return 1;
  std::printf("%d %d %d %d\n", values[0], values[1], values[2], values[3]);
}
