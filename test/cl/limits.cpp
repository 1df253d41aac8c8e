// What AMD's hardware allows, and another device's may not allow by itself.
#include "test/cl/support.h"

TEST_CASE_METHOD(Session, "Any dimension may have very many groups, or a whole group", "[limits]") {
  cl_kernel number = kernel(R"(kernel void k(global int* o) {
    size_t i = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0);
    o[i] += i;
  })",
                            "-cl-std=CL3.0");
  auto [global, local] = GENERATE(table<Sizes, Sizes>(
      {{{2, 140'000, 1}, {2, 2, 1}}, {{1, 3, 70'001}, {1, 2, 1}}, {{1, 2, 512}, {1, 1, 256}}}));
  const size_t count = global[0] * global[1] * global[2];
  cl_mem out = buffer(Ints(count));
  set_arguments(number, out);
  OK(launch(number, global, local));
  CHECK((read(out) == counting(count)));
}

TEST_CASE_METHOD(Session, "A kernel may be too long to optimise", "[.cpu]") {
  constexpr unsigned cases = 150, steps = 250;
  std::string source = "kernel void k(global uint* o) { uint i = get_global_id(0), x = i;\n";
  std::vector<unsigned> expected(cases);
  for (unsigned i = 0; i < cases; ++i) {
    expected[i] = i;
    source += "if (i == " + std::to_string(i) + ") {\n";
    for (unsigned step = 0; step < steps; ++step) {
      const unsigned factor = 2 * (i * steps + step) + 3;
      source += "x = (x ^ x >> 7) * " + std::to_string(factor) + ";\n";
      expected[i] = (expected[i] ^ expected[i] >> 7) * factor;
    }
    source += "}\n";
  }
  CHECK(run(kernel((source + "o[i] = x; }").c_str()), cases, {cases}) ==
        Ints(expected.begin(), expected.end()));
}

TEST_CASE_METHOD(Session, "A static array may take all of local memory", "[limits]") {
  const auto words = info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE) / sizeof(int);
  cl_kernel mirror = kernel(R"(kernel void k(global int* o) {
    local int all[WORDS];
    for (int i = get_local_id(0); i < WORDS; i += 64) all[i] = WORDS - 1 - i;
    barrier(CLK_LOCAL_MEM_FENCE);
    o[get_global_id(0)] = all[WORDS - 1 - get_global_id(0)];
  })",
                            ("-DWORDS=" + std::to_string(words)).c_str());
  CHECK(run(mirror, words, {64}) == counting(words));
}

TEST_CASE_METHOD(Session, "Local and private pointers keep their size and their null in memory", "[limits]") {
  cl_kernel follow = kernel(R"(
    typedef struct { local int* shared; private int* own; int after; } Links;
    kernel void k(global int* o) {
      local int values[64];
      local Links links[64];
      int i = get_local_id(0), mine[2] = {0, i};
      values[i] = i;
      links[i] = (Links){i % 2 ? values + i : 0, mine + i % 2, 7};
      barrier(CLK_LOCAL_MEM_FENCE);
      volatile local Links* link = links + i;
      o[i] = (link->shared ? *link->shared + *link->own - i : i + *link->own) + ((local int*)link)[2] - 7;
    })");
  CHECK(run(follow, 64, {64}) == counting(64));
}

TEST_CASE_METHOD(Session, "Packed values are read and written at any address", "[limits]") {
  cl_kernel shift = kernel(R"(
    typedef struct __attribute__((packed)) { char gap; uint4 wide; ulong both; ushort narrow; } Packed;
    kernel void k(global int* o, global Packed* records) {
      local Packed staged[64];
      int i = get_local_id(0);
      records[i].wide = (uint4)(i, 2 * i, 3 * i, 4 * i) * 0x01010101u;
      records[i].both = i * 0x100000001ul;
      records[i].narrow = i << 8;
      barrier(CLK_GLOBAL_MEM_FENCE);
      staged[i] = records[63 - i];
      barrier(CLK_LOCAL_MEM_FENCE);
      Packed mine = staged[63 - i];
      o[i] = (mine.wide.w >> 24) - (mine.wide.z & 255) + (mine.both >> 32) - (mine.narrow >> 8);
    })");
  cl_mem out = buffer(Ints(64));
  set_arguments(shift, out, buffer(Ints(512)));
  OK(launch(shift, {64}, {64}));
  CHECK(read(out) == counting(64));
}

TEST_CASE_METHOD(Session, "A part of a floating-point result is stored as its bits", "[limits]") {
  cl_kernel parts = kernel(R"(kernel void k(global int* o) {
    double wide = 7.0 + get_global_id(0) + 0x1p-50;
    float narrow = 3.0f + get_global_id(0) + 0x1p-21f;
    o[0] = as_long(wide);
    *(global char*)(o + 1) = as_int(narrow);
    *(global short*)(o + 2) = as_long(wide * 4);
  })");
  cl_mem out = buffer(Ints(3));
  set_arguments(parts, out);
  OK(launch(parts, {1}));
  CHECK(read(out) == Ints{1, 2, 1});
}
