// HIP, OpenCL and HSA all return 0 for success.
#pragma once

#include <cstdio>
#include <cstdlib>

#define CHECK(...) check(__VA_ARGS__, #__VA_ARGS__, __FILE__, __LINE__)

inline void check(int status, const char* call, const char* file, int line) {
  if (status == 0) return;
  std::fprintf(stderr, "%s:%d: %s gave %d\n", file, line, call, status);
  std::exit(1);
}
