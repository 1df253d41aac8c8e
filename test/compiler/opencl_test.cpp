// OpenCL C: options, logs, metadata, built-ins and linking.

#include <unistd.h>

#include <fstream>

#include "core/formats/target.h"
#include "test/compiler/support.h"

namespace tercel::test {
namespace {

std::string kernel_that(std::string_view body) {
  return fmt::format("kernel void answer(global int* out) {{ {} }}\n", body);
}

// A source that compiles only if the preprocessor finds the condition true.
std::string asserting(std::string_view condition) {
  return fmt::format("#if !({})\n#error\n#endif\n", condition);
}

Blob object_of(std::string source) { return built(request_for(std::move(source), {}, BinaryKind::object)); }

BuildRequest link_of(const std::vector<Blob>& objects, BinaryKind output = BinaryKind::executable) {
  BuildRequest request = request_for("", {}, output);
  request.objects.assign(objects.begin(), objects.end());
  return request;
}

TEST_CASE("a kernel's metadata gives its arguments and attributes") {
  Blob binary = built(request_for(R"(
    typedef struct { char tag; double value; } Pair;
    int helper(int i) { int table[50]; table[i] = i; return table[49 - i]; }
    __attribute__((reqd_work_group_size(8, 4, 2), work_group_size_hint(1, 2, 3), vec_type_hint(float4)))
    kernel void k(global const float* restrict in, local volatile int4* scratch, constant char* text, Pair pair) {
      local char bytes[3];
      local long words[10];
      bytes[text[0]] = words[helper(text[1])];
    })"));
  KernelInfo kernel =
      only_kernel(GENERATE(false, true) ? value_of(compiler().export_binary(binary)) : binary);
  REQUIRE(kernel.arguments.size() == 4);
  CHECK(kernel.arguments[0].name == "in");
  CHECK(kernel.arguments[0].type_name == "float*");
  CHECK((kernel.arguments[0].is_const && kernel.arguments[0].is_restrict));
  CHECK(kernel.arguments[1].kind == "dynamic_shared_pointer");
  CHECK(kernel.arguments[1].pointee_align == 16);
  CHECK(kernel.arguments[1].is_volatile);
  CHECK(kernel.arguments[2].address_space == "constant");
  CHECK(kernel.arguments[3].offset == 24);
  CHECK(kernel.arguments[3].size == 16);
  CHECK(kernel.required_group == Dim3<uint32_t>{8, 4, 2});
  CHECK(kernel.max_group_size == 64);
  CHECK(kernel.group_hint == Dim3<uint32_t>{1, 2, 3});
  CHECK(kernel.vector_type_hint == "float4");
  CHECK(only_kernel(binary).group_bytes == 83);
  CHECK(only_kernel(binary).private_bytes >= 200);
  // The optimiser removes the whole body, but the bitcode still has it.
  CHECK(has_hidden(kernel, "hidden_group_size_x"));
  CHECK_FALSE(has_hidden(kernel, "hidden_hostcall_buffer"));
}

TEST_CASE("every target builds and exports") {
  for (const Target& target : targets()) {
    BuildRequest request =
        request_for(kernel_that("barrier(CLK_LOCAL_MEM_FENCE); printf(\"%f\", sin((float)*out));"));
    request.arch = target.name;
    KernelInfo kernel = only_kernel(value_of(compiler().export_binary(built(request))), target.name);
    CHECK(kernel.wave_size == (target.name.size() == 6 ? 64 : 32));
    CHECK(kernel.max_group_size == 1024);
    CHECK(kernel.vector_registers > 0);
    CHECK(has_hidden(kernel, "hidden_printf_buffer"));
  }
}

TEST_CASE("a kernel past a limit fails the build") {
  CHECK(only_kernel(built(request_for(kernel_that("local int a[16384]; *out = a[*out];")))).group_bytes ==
        65536);
  CHECK_THAT(failure_log(request_for(kernel_that("local int a[16385]; *out = a[*out];"))),
             ContainsSubstring("answer") && ContainsSubstring("65540") && ContainsSubstring("65536"));
  CHECK_THAT(failure_log(request_for("__attribute__((reqd_work_group_size(64, 64, 1))) " + kernel_that(""))),
             ContainsSubstring("4096") && ContainsSubstring("1024"));
  CHECK_THAT(failure_log(request_for(kernel_that(std::string(5000, '(')))), ContainsSubstring("2048"));
}

TEST_CASE("the log gives lines and columns") {
  CHECK_THAT(failure_log(request_for("kernel void k() {\r\n  missing = 1;\r\n}\r\n")),
             StartsWith("<source>:2:3: error: use of undeclared identifier 'missing'"));
  std::string warns = "#warning careful\n";
  CHECK_THAT(value_of(compiler().build(request_for(warns))).log,
             ContainsSubstring("<source>:1:2: warning: careful"));
  CHECK(value_of(compiler().build(request_for(warns, {"-w"}))).log.empty());
  CHECK_THAT(failure_log(request_for(warns, {"-Werror"})), ContainsSubstring("error: careful"));
}

TEST_CASE("source with a byte-order mark, CRLF and accents builds as the clean form does") {
  std::string source =
      "\xef\xbb\xbf#define SUM(a, b) \\\r\n  (a + b)\r\n// caf\xc3\xa9, and in Latin-1 caf\xe9\r\n"
      "kernel void answer(global int* out) { int \xc3\xa9t\xc3\xa9 = 2; *out = SUM(40, \xc3\xa9t\xc3\xa9); "
      "}\r\n";
  CHECK(answer_of({built(request_for(source))}) == 42);
}

TEST_CASE("options reach the source") {
  built(request_for(asserting("A == 1 && B == 2 && F(3) == 4 && !defined C"),
                    {"-D", "A", "-DB=2", "-D", "F(x)=(x + 1)", "-DC", "-UC"}));
  built(request_for(asserting("__OPENCL_C_VERSION__ == 120 && !defined __FAST_RELAXED_MATH__")));
  built(request_for(asserting("__FAST_RELAXED_MATH__"), {"-cl-fast-relaxed-math"}));
  built(request_for(asserting("__OPENCL_C_VERSION__ == 200"), {"-cl-std=CL2.0"}));
  CHECK(answer_of(
            {built(request_for(kernel_that("*out = sizeof 1.0;"), {"-cl-single-precision-constant"}))}) == 4);
  CHECK_FALSE(only_kernel(built(request_for(kernel_that(""), {"-cl-std=CL3.0"}))).uniform_groups);
  CHECK(only_kernel(built(request_for(kernel_that(""), {"-cl-std=CL3.0", "-cl-uniform-work-group-size"})))
            .uniform_groups);
}

TEST_CASE("each standard option builds a working kernel with an empty log") {
  const char* option =
      GENERATE("-cl-std=CL1.0", "-cl-std=CL1.1", "-cl-std=CL1.2", "-cl-std=CL2.0", "-cl-std=CL3.0",
               "-cl-denorms-are-zero", "-cl-fp32-correctly-rounded-divide-sqrt", "-cl-opt-disable",
               "-cl-strict-aliasing", "-cl-mad-enable", "-cl-no-subgroup-ifp", "-cl-no-signed-zeros",
               "-cl-no-signed-zeroes", "-cl-unsafe-math-optimizations", "-cl-finite-math-only",
               "-cl-fast-relaxed-math", "-cl-kernel-arg-info", "-g", "-O0", "-O3", "-Wall");
  CAPTURE(option);
  BuildResult result =
      value_of(compiler().build(request_for(kernel_that("*out = sqrt(*out + 1800.f);"), {option})));
  CHECK(result.log.empty());
  CHECK(answer_of({value_of(compiler().export_binary(result.binary))}) == 42);
}

TEST_CASE("a bad option is named") {
  const char* option = GENERATE("-cl-std=CL9.9", "-cl-fast", "-D", "-I", "-load", "-mllvm", "-o", "-Wl,-x",
                                "file.cl", "-create-library", "-enable-link-options");
  CHECK_THAT(failure_log(request_for(kernel_that(""), {option}), BuildResult::Outcome::bad_options),
             ContainsSubstring(option));
}

TEST_CASE("the source does not see the processor's generation") {
  BuildRequest request = request_for(
      asserting("!defined __GFX9__ && !defined __GFX10__ && !defined __GFX11__ && !defined __GFX12__"), {},
      BinaryKind::object);
  request.arch = GENERATE("gfx906", "gfx1030", "gfx1100", "gfx1200");
  built(request);
}

TEST_CASE("the source sees the request's extensions and no others") {
  BuildRequest request = request_for(
      asserting("cl_khr_icd && cl_khr_fp64 && __OPENCL_VERSION__ == 300 && !defined __IMAGE_SUPPORT__ && "
                "!defined cl_amd_media_ops && !defined __opencl_c_pipes && !defined cl_khr_subgroups && "
                "!defined __AMDGCN__ && !defined __gfx1030__"),
      {GENERATE("-cl-std=CL1.2", "-cl-std=CL2.0", "-cl-std=CL3.0")});
  built(request);
  request.source = kernel_that("double d = 1;");
  request.extensions.clear();
  CHECK_THAT(failure_log(request), ContainsSubstring("fp64"));
}

TEST_CASE("a build that reads the disk or the clock is done again") {
  auto folder = std::filesystem::temp_directory_path() / fmt::format("tercel include {}", getpid());
  std::filesystem::create_directory(folder);
  BuildRequest request = request_for("#include \"value.h\"\n" + kernel_that("*out = VALUE;"), {"-I", folder});
  for (int value : {1, 2}) {
    std::ofstream(folder / "value.h") << "#define VALUE " << value;
    CHECK(answer_of({built(request)}) == value);
  }
  request.headers = {{"value.h", "#include <sub/inner.h>"}, {"sub/inner.h", "#define VALUE 3"}};
  CHECK(answer_of({built(request)}) == 3);
  CHECK(value_of(compiler().build(request)).repeatable);
  std::filesystem::remove_all(folder);

  CHECK_FALSE(value_of(compiler().build(request_for("constant char t[] = __TIME__;"))).repeatable);
  CHECK_FALSE(value_of(compiler().build(request_for(asserting("!__has_include(\"absent.h\")")))).repeatable);
}

TEST_CASE("every built-in function links") {
  std::string standard = GENERATE("CL1.2", "CL2.0", "CL3.0");
  std::string source(text_of(sample((standard + ".cl").c_str())));
  CHECK_THAT(source, ContainsSubstring("call10000();"));
  BuildRequest request = request_for(source, {"-w", "-cl-std=" + standard});
  request.extensions.insert(
      request.extensions.end(),
      {"cl_khr_subgroups", "cl_amd_media_ops", "cl_amd_media_ops2", "__opencl_c_atomic_order_acq_rel",
       "__opencl_c_atomic_order_seq_cst", "__opencl_c_atomic_scope_device",
       "__opencl_c_atomic_scope_all_devices", "__opencl_c_generic_address_space", "__opencl_c_subgroups",
       "__opencl_c_work_group_collective_functions"});
  built(request);
}

TEST_CASE("built-ins work on generic pointers, and atomics on named address spaces") {
  std::string source = kernel_that(R"(
    local atomic_int total;
    atomic_init(&total, 30);
    float whole;
    fract(10.5f, &whole);
    atomic_fetch_add_explicit(&total, (int)whole, memory_order_relaxed, memory_scope_work_group);
    int expected = 40;
    atomic_compare_exchange_strong_explicit(&total, &expected, 42, memory_order_relaxed, memory_order_relaxed,
                                            memory_scope_work_group);
    *out = atomic_load_explicit(&total, memory_order_relaxed, memory_scope_work_group);)");
  CHECK(answer_of({built(request_for(source, {GENERATE("-cl-std=CL2.0", "-cl-std=CL3.0")}))}) == 42);
}

TEST_CASE("integer built-ins are right where a signed result would overflow") {
  const char* truth =
      GENERATE("abs_diff(INT_MIN ^ *out, INT_MAX ^ *out) == UINT_MAX",
               "abs_diff(LONG_MIN ^ *out, LONG_MAX ^ *out) == ULONG_MAX",
               "abs(INT_MIN ^ *out) / 2 == 1 << 30", "abs((long4)(LONG_MIN ^ *out)).w / 2 == 1L << 62");
  CAPTURE(truth);
  CHECK(answer_of({built(request_for(kernel_that(fmt::format("*out = {};", truth))))}) == 1);
}

TEST_CASE("what real programs write is accepted") {
  const char* source = GENERATE(
      "inline int half_of(int x) { return x / 2; } kernel void answer(global int* o) { *o = half_of(84); }",
      "void set(global uint* p) { *p = 42; } kernel void answer(global int* o) { global float* f = o; "
      "set(f); }",
      "kernel void inner(global int* o) { *o = 42; } kernel void answer(global int* o) { inner(o); }",
      "int absent(); int unused() { return absent(); } kernel void answer(global int* o) { *o = 42; }",
      // The libraries have a function of this name, which shuffle() calls.
      "int sh_2int2() { return 40; }"
      "kernel void answer(global int* o) { *o = sh_2int2() + shuffle((int2)(1, 2), (uint2)(1, *o)).x; }");
  CHECK(answer_of({built(request_for(source))}) == 42);
}

TEST_CASE("objects and libraries link") {
  Blob caller =
      object_of("int first(); extern constant int second;" + kernel_that("*out = first() + second;"));
  Blob first = object_of("static int own() { return 40; } int first() { return own(); }");
  Blob second =
      object_of("static int own() { return 0; } constant int second = 2; int f() { return own(); }");
  Blob library = built(link_of({first, second}, BinaryKind::library));
  CHECK(answer_of({built(link_of({library, caller}))}) == 42);

  CHECK_THAT(failure_log(link_of({caller})),
             ContainsSubstring("undefined") && ContainsSubstring("'first'") && ContainsSubstring("'second'"));
  CHECK_THAT(failure_log(link_of({caller, first, library})),
             ContainsSubstring("first") && ContainsSubstring("multiply defined"));
  CHECK_THAT(failure_log(link_of({sample("v5.co")})), ContainsSubstring("not a compiled object"));

  std::vector<Blob> inputs = {caller, library};
  BuildRequest elsewhere = link_of(inputs);
  elsewhere.arch = "gfx90a";
  CHECK_THAT(failure_log(elsewhere), ContainsSubstring("compiled for gfx1030"));
}

}  // namespace
}  // namespace tercel::test
