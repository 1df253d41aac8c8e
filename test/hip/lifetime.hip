// A program for each way to start, fork and end. It is linked with AMD's library, as users' programs are.
#include <hip/hip_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#define EXPECT(condition) \
  if (bool holds = (condition); !holds) std::printf("failed: %s\n", #condition), std::fflush(stdout), _exit(1)

__global__ void store(int* out, int value) { *out = value; }
__global__ void greet() { printf("hello\n"); }
__global__ void trap() { abort(); }
__global__ void spin(volatile int* flag) {
  while (!*flag) {
  }
}

static void use_runtime() {
  int *memory = nullptr, value = 0;
  EXPECT(hipMalloc(&memory, 4) == hipSuccess);
  store<<<1, 1, 0, hipStreamPerThread>>>(memory, 42);
  EXPECT(hipMemcpy(&value, memory, 4, hipMemcpyDeviceToHost) == hipSuccess && value == 42);
  EXPECT(hipFree(memory) == hipSuccess);
  std::puts("used");
}

template <class Work>
static void in_child(Work work) {
  int status = -1;
  if (fork() == 0) {
    work();
    std::exit(0);
  }
  EXPECT(wait(&status) > 0 && status == 0);
}

static struct AtEnd {
  ~AtEnd() {
    if (wanted) use_runtime();
  }
  bool wanted = false;
} at_end;

int main(int, char** arguments) {
  std::string mode = arguments[1];
  int* memory = nullptr;
  if (mode == "no-kernel") {
    EXPECT(hipMalloc(&memory, 4) == hipSuccess && hipFree(memory) == hipSuccess);
  } else if (mode == "destructor-only") {
    at_end.wanted = true;
  } else if (mode == "destructor") {
    use_runtime();
    at_end.wanted = true;
  } else if (mode == "fork-first") {
    in_child(use_runtime);
    use_runtime();
  } else if (mode == "fork-pinned") {
    EXPECT(hipHostMalloc(&memory, 4) == hipSuccess);
    *memory = 7;
    in_child([&] { std::printf("%d\n", *memory); });
  } else if (mode == "output-in-flight") {
    greet<<<1, 1>>>();
  } else if (mode == "failure-in-flight") {
    trap<<<1, 1>>>();
  } else if (mode == "endless") {
    EXPECT(hipHostMalloc(&memory, 4) == hipSuccess);
    *memory = 0;
    spin<<<64, 1>>>(memory);
    EXPECT(hipGetLastError() == hipSuccess);
  } else if (mode == "no-device") {
    int count = -1;
    EXPECT(hipGetDeviceCount(&count) == hipErrorNoDevice && count == 0);
  } else {
    return 2;
  }
}
