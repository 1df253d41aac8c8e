// Prints an answer of the HSA library that it is linked to, or of the one that it is told to open.
#include <dlfcn.h>

#include <cstdio>

extern "C" int hsa_status_string(int status, const char** text);

int main(int argc, char** argv) {
  auto* describe = hsa_status_string;
  if (argc > 1) {
    void* library = dlopen(argv[1], RTLD_NOW);
    if (!library) return 1;
    describe = reinterpret_cast<decltype(describe)>(dlsym(library, "hsa_status_string"));
  }
  const char* text = nullptr;
  return describe(0, &text) || std::puts(text) < 0;
}
