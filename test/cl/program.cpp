// Source, options, binaries, and separate compilation.
#include <dlfcn.h>
#include <unistd.h>

#include "test/cl/support.h"
#include "test/process.h"

namespace {

const std::string store_value = "kernel void k(global int* o) { o[0] = VALUE; }";

std::string binary_of(cl_program program) {
  std::string binary(info<size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
  char* place = binary.data();
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof place, static_cast<void*>(&place), nullptr));
  return binary;
}

struct Builder : Session {
  cl_program from_binary(const std::string& binary, cl_int expected = CL_SUCCESS) {
    size_t size = binary.size();
    const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
    cl_int status = 1, error = 1;
    cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &data, &status, &error);
    CHECK(status == expected);
    REQUIRE(error == expected);
    return program;
  }

  cl_program compiled(const std::string& code) {
    cl_program program = source(code);
    OK(clCompileProgram(program, 0, nullptr, nullptr, 0, nullptr, nullptr, nullptr, nullptr));
    return program;
  }

  cl_program linked(std::vector<cl_program> inputs, const char* options = nullptr) {
    return make(clLinkProgram, context, 0, nullptr, options, inputs.size(), inputs.data(), nullptr, nullptr);
  }

  cl_uint type_of(cl_program program) {
    return info<cl_uint>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BINARY_TYPE);
  }
};

}  // namespace

TEST_CASE_METHOD(Session, "Options are split as a shell would split them") {
  const char* options =
      GENERATE("-DVALUE=42", "  -D   VALUE=42\t\r\n", "\xEF\xBB\xBF-DVALUE=42 \"\"", "-D \"VALUE=40 + 2\"",
               "-DVALUE='6 * 7'", "-DVALUE=6\\ *\\ 7", "-D TWICE(x)=((x)*2) \\\r\n -D VALUE=TWICE(21)",
               "-DVALUE=\"'*'\"", R"(-DVALUE=\"*\"[0])", R"("-DVALUE=\"\x2a\"[0]")");
  CAPTURE(options);
  cl_program program = built(store_value, options);
  CHECK(text(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_OPTIONS) == options);
  CHECK(run(kernel(program), 1) == Ints{42});
}

TEST_CASE_METHOD(Session, "Bad options are refused, and the log says why") {
  auto [options, cause] = GENERATE(std::pair("-DVALUE=\"1", "never closed"),
                                   std::pair("-DVALUE=1 -no-such-option", "-no-such-option"));
  cl_program program = source(store_value);
  CHECK(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr) == CL_INVALID_BUILD_OPTIONS);
  CHECK_THAT(log(program), ContainsSubstring(cause));
}

TEST_CASE_METHOD(Session, "Source may have CRLF, byte-order marks, accents and counted terminators") {
  const char header[] = "\xEF\xBB\xBF// d\xC3\xA9j\xC3\xA0, caf\xE9\r\n#define VALUE \\\r\n  42\r\n";
  std::string body = "\xEF\xBB\xBF" + store_value;
  const char* strings[] = {header, body.c_str(), "\r\nnot counted"};
  size_t lengths[] = {sizeof header, 0, 2};
  cl_program program = make(clCreateProgramWithSource, context, 3, strings, lengths);
  OK(clBuildProgram(program, 0, nullptr, "-Werror", nullptr, nullptr));
  CHECK(run(kernel(program), 1) == Ints{42});
  OK(clReleaseProgram(program));
}

TEST_CASE_METHOD(Session, "An empty source builds to a program with no kernels") {
  CHECK(info<size_t>(clGetProgramInfo, built(""), CL_PROGRAM_NUM_KERNELS) == 0);
}

TEST_CASE_METHOD(Session, "A failed build names its line, calls back, and can be tried again") {
  cl_program program = source("\n\n" + store_value);
  CHECK(failure_of(clCreateKernel, program, "k") == CL_INVALID_PROGRAM_EXECUTABLE);
  int calls = 0;
  auto count = [](cl_program, void* counter) { ++*static_cast<int*>(counter); };
  std::string printed = output_of(stderr, [&] {
    CHECK(clBuildProgram(program, 0, nullptr, nullptr, count, &calls) == CL_BUILD_PROGRAM_FAILURE);
  });
  CHECK_THAT(printed, ContainsSubstring("VALUE"));
  CHECK_THAT(log(program), ContainsSubstring(":3:39:") && ContainsSubstring("VALUE"));
  CHECK(info<cl_int>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS) == CL_BUILD_ERROR);

  OK(clBuildProgram(program, 0, nullptr, "-DVALUE=1", count, &calls));
  CHECK(calls == 2);
  CHECK(log(program).empty());
  CHECK(failure_of(clCreateKernel, program, "other") == CL_INVALID_KERNEL_NAME);
  cl_kernel attached = make(clCreateKernel, program, "k");
  CHECK(clBuildProgram(program, 0, nullptr, "-DVALUE=2", nullptr, nullptr) == CL_INVALID_OPERATION);
  CHECK(run(attached, 1) == Ints{1});
  OK(clReleaseKernel(attached));
  OK(clBuildProgram(program, 0, nullptr, "-DVALUE=2", nullptr, nullptr));
  CHECK(run(kernel(program), 1) == Ints{2});
}

TEST_CASE_METHOD(Builder, "A stored binary runs, and a damaged one is refused") {
  std::string binary = binary_of(built(store_value, "-DVALUE=7"));
  cl_program program = from_binary(binary);
  CHECK(type_of(program) == CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
  OK(clReleaseKernel(make(clCreateKernel, program, "k")));
  CHECK(clCompileProgram(program, 0, nullptr, nullptr, 0, nullptr, nullptr, nullptr, nullptr) ==
        CL_INVALID_OPERATION);
  OK(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr));
  CHECK(run(kernel(program), 1) == Ints{7});
  CHECK((binary_of(program) == binary));
  OK(clReleaseProgram(program));

  from_binary(store_value, CL_INVALID_BINARY);
  from_binary(binary.substr(0, binary.size() / 2), CL_INVALID_BINARY);
  from_binary(binary.substr(0, 5), CL_INVALID_BINARY);
  from_binary("", CL_INVALID_VALUE);
}

TEST_CASE_METHOD(Builder, "A binary is made with no folder for temporary files") {
  const Variable folder("TMPDIR", "/dev/full");
  // The process's number keeps the binary out of the cache.
  const std::string binary = binary_of(built(store_value, ("-DVALUE=" + std::to_string(getpid())).c_str()));
  cl_program again = from_binary(binary);
  OK(clBuildProgram(again, 0, nullptr, nullptr, nullptr, nullptr));
  CHECK(run(kernel(again), 1) == Ints{getpid()});
  OK(clReleaseProgram(again));
}

TEST_CASE_METHOD(Builder, "Objects, headers and stored libraries link into an executable") {
  cl_program header = source("int twice(int);\n#define VALUE twice(21)\n");
  cl_program caller = source("#include \"lib/twice.h\"\n" + store_value);
  const char* name = "lib/twice.h";
  OK(clCompileProgram(caller, 0, nullptr, nullptr, 1, &header, &name, nullptr, nullptr));
  CHECK(type_of(caller) == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
  CHECK(failure_of(clCreateKernel, caller, "k") == CL_INVALID_PROGRAM_EXECUTABLE);

  cl_program library = linked({compiled("int twice(int x) { return 2 * x; }")}, "-create-library");
  cl_program stored = from_binary(binary_of(library));
  CHECK(type_of(stored) == CL_PROGRAM_BINARY_TYPE_LIBRARY);
  cl_program whole = linked({caller, stored});
  CHECK(text(clGetProgramInfo, whole, CL_PROGRAM_KERNEL_NAMES) == "k");
  CHECK(run(kernel(whole), 1) == Ints{42});
  for (cl_program program : {library, stored, whole}) OK(clReleaseProgram(program));
}

TEST_CASE_METHOD(Builder, "A failed link returns a program whose log names the symbol") {
  cl_program inputs[] = {compiled("int absent(void); kernel void k(global int* o) { *o = absent(); }"),
                         source("// never compiled")};
  cl_int error = 0;
  cl_program failed = clLinkProgram(context, 0, nullptr, nullptr, 1, inputs, nullptr, nullptr, &error);
  CHECK(error == CL_LINK_PROGRAM_FAILURE);
  CHECK_THAT(log(failed), ContainsSubstring("absent"));
  OK(clReleaseProgram(failed));
  CHECK(failure_of(clLinkProgram, context, 0, nullptr, nullptr, 2, inputs, nullptr, nullptr) ==
        CL_INVALID_OPERATION);
  CHECK(failure_of(clLinkProgram, context, 0, nullptr, "-no-such-option", 1, inputs, nullptr, nullptr) ==
        CL_INVALID_LINKER_OPTIONS);
}

TEST_CASE_METHOD(Session, "Every advertised version of the language has the advertised extensions") {
  auto [options, version] =
      GENERATE(std::pair("", 120), std::pair("-cl-std=CL1.0", 100), std::pair("-cl-std=CL1.1", 110),
               std::pair("-cl-std=CL1.2", 120), std::pair("-cl-std=CL3.0", 300));
  std::string code;
  std::istringstream names(text(clGetDeviceInfo, device, CL_DEVICE_EXTENSIONS));
  for (std::string name; names >> name;)
    // Clang has sub-groups only from OpenCL C 2.0 on, and depth images from 1.2.
    if (version >= (name == "cl_khr_subgroups" ? 200 : name == "cl_khr_depth_images" ? 120 : 0))
      code.append("#ifndef ").append(name).append("\n#error\n#endif\n");
  code += R"(
    #if !defined(__IMAGE_SUPPORT__) || defined(__opencl_c_pipes)
    #error
    #endif
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    #pragma OPENCL EXTENSION cl_khr_fp64 : enable
    #pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    #ifndef __OPENCL_C_VERSION__
    #define __OPENCL_C_VERSION__ 100
    #endif
    kernel void k(global int* o) {
      int i = get_global_id(0);
      atom_add((global long*)o, 1L << 31);
      atom_max((global long*)o + 1, (long)i << 32);
      atom_add(o + 4, (int)(ldexp(1.0 + ldexp((double)i, -40) - 1.0, 40)));
      atom_add(o + 5, (int)((half)(2048 + i) + (half)0));
      o[6] = __OPENCL_C_VERSION__;
      if (i < 4) ((global char*)(o + 7))[i] = i;
    })";
  // Halves from 2048 up are even, and ties go to the even mantissa: 0 0 2 4 4 4 6 8.
  CHECK(run(kernel(code, options), 8) == Ints{0, 4, 0, 7, 28, 8 * 2048 + 28, version, 0x03020100});
}

TEST_CASE_METHOD(Session, "Another platform's LLVM in the global scope is left alone", "[.][other llvm]") {
  REQUIRE(dlopen(std::getenv("OTHER_LLVM"), RTLD_NOW | RTLD_GLOBAL));
  // The time keeps the build out of the cache.
  CHECK(run(kernel(store_value, "-DVALUE=sizeof(__TIME__)"), 1) == Ints{sizeof "00:00:00"});
}
