// The ACL library. What it builds is run through OpenCL, through HIP, or as host code.

#include <CL/cl.h>
#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <filesystem>
#include <future>
#include <map>
#include <numeric>
#include <set>

#include "include/tercel/acl.h"
#include "test/builtins/capture.h"
#include "test/catch.h"

// As in AMD's headers, which no package has.
static_assert(ACL_LAST_ERROR == 29 && ACL_UNSUPPORTED == 5 && aclX64 == 4 && aclLast == 7 &&
              ACL_TYPE_ISA == 14 && ACL_TYPE_LAST == 19 && aclTEXT == 26 && aclLAST == 37 &&
              RT_LAST_TYPE == 27 && DATATYPE_LAST == 20);
static_assert(sizeof(aclBinary) == 120 && sizeof(aclCompilerOptions) == 80 && sizeof(aclArgData) == 88 &&
              sizeof(aclPrintfFmt) == 48 && sizeof(aclMetadata) == 272 && sizeof(aclKernelStats) == 64);

namespace {

using Values = std::vector<int>;

#define OK(call) REQUIRE((call) == 0)

// Each group of 64 gets the square roots of its values, reversed and scaled.
constexpr const char* reverse_source = R"(
constant int unused_table[5] = {1, 2, 3, 4, 5};
__attribute__((reqd_work_group_size(64, 1, 1))) kernel void reverse(global int* restrict data, int factor) {
  local int staged[64];
  staged[get_local_id(0)] = rint(sqrt((float)data[get_global_id(0)]));
  barrier(CLK_LOCAL_MEM_FENCE);
  data[get_global_id(0)] = factor * staged[63 - get_local_id(0)];
})";
constexpr const char* report_source = R"(
kernel void report(float4 v, local short* scratch, constant uchar* table, write_only image2d_t image, sampler_t s) {
  printf("%ld and %d\n", (long)v.x, *table);
})";
constexpr size_t items = 128, group = 64;

Values squares() {
  Values values(items);
  for (size_t i = 0; i < items; ++i) values[i] = i * i;
  return values;
}

Values reversed_by(int factor) {
  Values values(items);
  for (size_t i = 0; i < items; ++i) values[i] = factor * (i ^ 63);
  return values;
}

aclCompiler* compiler() {
  static aclCompiler* const shared = aclCompilerInit(nullptr, nullptr);
  return shared;
}

struct Binary {
  explicit Binary(aclBinary* made) : handle(made) {}
  explicit Binary(const std::string& source, const char* architecture = "amdgcn",
                  const char* device = "gfx1030", const aclBinaryOptions* options = nullptr) {
    const aclTargetInfo target = aclGetTargetInfo(architecture, device, nullptr);
    handle = aclBinaryInit(sizeof(aclBinary), &target, options, nullptr);
    aclInsertSection(compiler(), handle, source.data(), source.size(), aclSOURCE);
  }
  Binary(const Binary&) = delete;
  ~Binary() { aclBinaryFini(handle); }

  acl_error compile(const char* options = "", aclType from = ACL_TYPE_OPENCL,
                    aclType to = ACL_TYPE_ISA) const {
    return aclCompile(compiler(), handle, options, from, to, nullptr);
  }

  std::string contents(aclSections id, const char* symbol = nullptr) const {
    size_t size = 0;
    const void* data = symbol ? aclExtractSymbol(compiler(), handle, &size, id, symbol, nullptr)
                              : aclExtractSection(compiler(), handle, &size, id, nullptr);
    return data ? std::string(static_cast<const char*>(data), size) : "absent";
  }

  std::string saved() const {
    void* memory = nullptr;
    size_t size = 0;
    OK(aclWriteToMem(handle, &memory, &size));
    std::string file(static_cast<char*>(memory), size);
    OK(aclFreeMem(handle, memory));
    return file;
  }

  template <class T>
  std::vector<T> query(aclQueryType type, const char* kernel = nullptr) const {
    size_t size = 0;
    OK(aclQueryInfo(compiler(), handle, type, kernel, nullptr, &size));
    std::vector<T> answer(size / sizeof(T) + 1);
    OK(aclQueryInfo(compiler(), handle, type, kernel, answer.data(), &size));
    return answer;
  }

  aclBinary* handle;
};

std::string heard;
void listen_to(const char* text, size_t size) { heard.assign(text, size); }

cl_int run_with_opencl(const std::string& file, int factor, Values& data) {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_int status = 0;
  OK(clGetPlatformIDs(1, &platform, nullptr));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  static cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  static cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
  const auto* bytes = reinterpret_cast<const unsigned char*>(file.data());
  const size_t size = file.size();
  cl_program program = clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, &status);
  if (status) return status;
  OK(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "reverse", nullptr);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, items * sizeof(int), data.data(), nullptr);
  OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), static_cast<void*>(&buffer)));
  OK(clSetKernelArg(kernel, 1, sizeof factor, &factor));
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, &group, 0, nullptr, nullptr));
  OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, items * sizeof(int), data.data(), 0, nullptr, nullptr));
  return clReleaseMemObject(buffer) | clReleaseKernel(kernel) | clReleaseProgram(program);
}

int run_with_hip(const std::string& file, int factor, Values& data) {
  hipModule_t module = nullptr;
  hipFunction_t kernel = nullptr;
  void* buffer = nullptr;
  void* arguments[] = {static_cast<void*>(&buffer), &factor};
  if (hipError_t status = hipModuleLoadData(&module, file.data())) return status;
  OK(hipModuleGetFunction(&kernel, module, "reverse"));
  OK(hipMalloc(&buffer, items * sizeof(int)));
  OK(hipMemcpy(buffer, data.data(), items * sizeof(int), hipMemcpyHostToDevice));
  OK(hipModuleLaunchKernel(kernel, items / group, 1, 1, group, 1, 1, 0, nullptr, arguments, nullptr));
  OK(hipMemcpy(data.data(), buffer, items * sizeof(int), hipMemcpyDeviceToHost));
  return hipFree(buffer) | hipModuleUnload(module);
}

void check_runs(const std::string& file) {
  for (auto run : {run_with_opencl, run_with_hip}) {
    Values data = squares();
    OK(run(file, 3, data));
    CHECK(data == reversed_by(3));
  }
}

}  // namespace

TEST_CASE("a compiled binary is saved, read back, queried, disassembled, and run by OpenCL and HIP") {
  const std::string path = std::filesystem::temp_directory_path() / ("acl test " + std::to_string(getpid()));
  const Binary original(std::string(reverse_source) + report_source);
  OK(original.compile());
  OK(aclWriteToFile(original.handle, path.c_str()));
  const Binary binary(aclReadFromFile(path.c_str(), nullptr));
  std::filesystem::remove(path);
  CHECK((binary.saved() == original.saved()));
  CHECK(aclGetChip(binary.handle->target) == std::string("gfx1030"));

  CHECK(binary.query<char>(RT_KERNEL_NAMES).data() == std::string("reverse report "));
  CHECK(binary.query<size_t>(RT_WORK_GROUP_SIZE, "reverse") == std::vector<size_t>{64, 1, 1, 0});
  CHECK(binary.query<size_t>(RT_MEM_SIZES, "&__OpenCL_reverse_kernel")[RT_MEM_HW_LOCAL] == 256);

  const auto arguments = binary.query<aclArgData>(RT_ARGUMENT_ARRAY, "report");
  CHECK(arguments[0].typeStr == std::string("float4"));
  CHECK((arguments[0].arg.value.data == DATATYPE_f32 && arguments[0].arg.value.numElements == 4));
  CHECK(arguments[1].argStr == std::string("scratch"));
  CHECK((arguments[1].arg.pointer.memory == PTR_MT_LDS && arguments[1].arg.pointer.cbOffset == 16));
  CHECK((arguments[2].arg.pointer.memory == PTR_MT_CONSTANT && arguments[2].arg.pointer.data == DATATYPE_u8));
  CHECK((arguments[3].arg.image.is2D && arguments[3].arg.image.type == ACCESS_TYPE_WO));
  CHECK((arguments[4].type == ARG_TYPE_SAMPLER && arguments[5].struct_size == 0));

  const auto formats = binary.query<aclPrintfFmt>(RT_GPU_PRINTF_ARRAY, "report");
  CHECK(formats[0].fmtStr == std::string("%ld and %d\n"));
  CHECK(Values(formats[0].argSizes, formats[0].argSizes + formats[0].numSizes) == Values{8, 4});

  aclKernelStats statistics{};
  size_t size = 0;
  aclGetKstatsSI(aclGetDeviceBinary(compiler(), binary.handle, "reverse", &size, nullptr), statistics);
  CHECK((statistics.usedldssize == 256 && statistics.wavefrontsize == 32 && statistics.usedvgprs > 0));
  OK(aclInsertKernelStatistics(compiler(), binary.handle));
  CHECK(binary.contents(aclKSTATS).starts_with({reinterpret_cast<char*>(&statistics), sizeof statistics}));

  OK(aclDisassemble(compiler(), binary.handle, "reverse", listen_to));
  CHECK_THAT(heard, ContainsSubstring("<reverse>:") && ContainsSubstring("s_barrier") &&
                        !ContainsSubstring("<report>:"));
  check_runs(binary.saved());
}

TEST_CASE("a binary that an earlier release saved still runs") {
  const Binary binary(aclReadFromFile(STORED, nullptr));
  CHECK(binary.query<aclArgData>(RT_ARGUMENT_ARRAY, "reverse")[1].argStr == std::string("factor"));
  check_runs(binary.saved());
}

TEST_CASE("code goes by stages, and links") {
  const Binary main(
      "#include \"root.h\"\nkernel void reverse(global int* d, int f) { d[get_global_id(0)] = ROOT; }");
  const Binary library("int place(void) { return get_global_id(0) ^ MASK; }");
  const std::string header = "int place(void);\r\n#define ROOT f * place()\r\n";
  OK(aclSetType(compiler(), main.handle, "root.h", ACL_TYPE_HEADER, header.data(), header.size()));
  OK(main.compile("-fno-bin-source", ACL_TYPE_OPENCL, ACL_TYPE_LLVMIR_BINARY));
  CHECK(main.contents(aclSOURCE) == "absent");
  CHECK(main.compile("", ACL_TYPE_LLVMIR_BINARY) == ACL_LINKER_ERROR);
  CHECK_THAT(aclGetCompilerLog(compiler()), ContainsSubstring("place"));

  OK(library.compile("  -D 'MASK=(60 + 3)' ", ACL_TYPE_OPENCL, ACL_TYPE_LLVMIR_TEXT));
  size_t size = 0;
  CHECK_THAT(static_cast<const char*>(
                 aclRetrieveType(compiler(), library.handle, nullptr, &size, ACL_TYPE_LLVMIR_TEXT, nullptr)),
             ContainsSubstring("@place("));
  OK(aclConvertType(compiler(), library.handle, nullptr, ACL_TYPE_LLVMIR_TEXT));
  CHECK(library.contents(aclLLVMIR).starts_with("BC"));

  aclBinary* libraries[] = {library.handle};
  OK(aclLink(compiler(), main.handle, 1, libraries, ACL_TYPE_LLVMIR_BINARY, "-create-library", nullptr));
  CHECK(aclLink(compiler(), main.handle, 1, libraries, ACL_TYPE_LLVMIR_BINARY, "", nullptr) ==
        ACL_LINKER_ERROR);
  OK(main.compile("", ACL_TYPE_LLVMIR_BINARY, ACL_TYPE_CG));
  CHECK_THAT(main.contents(aclCODEGEN), ContainsSubstring(".amdhsa_kernel reverse"));
  OK(main.compile("", ACL_TYPE_CG));
  check_runs(main.saved());
}

TEST_CASE("host code is loaded, listed and called") {
  const Binary binary(reverse_source, "x86-64", "generic");
  OK(binary.compile());
  const std::string object = binary.contents(aclTEXT);
  aclJITObjectImage first =
      aclJITObjectImageCreate(compiler(), object.data(), object.size(), binary.handle, nullptr);
  aclJITObjectImage image =
      aclJITObjectImageCopy(compiler(), aclJITObjectImageData(compiler(), first, nullptr),
                            aclJITObjectImageSize(compiler(), first, nullptr), nullptr);
  OK(aclJITObjectImageDestroy(compiler(), first));
  CHECK(aclJITObjectImageFinalize(compiler(), first) == ACL_INVALID_ARG);
  OK(aclJITObjectImageFinalize(compiler(), image));
  CHECK(aclJITObjectImageGetGlobalsSize(compiler(), image, nullptr) == 5 * sizeof(int));

  using Symbols = std::map<std::string, const void*>;
  Symbols symbols;
  auto note = [](const char* name, const void* address, void* all) {
    return static_cast<Symbols*>(all)->emplace(name, address).second;
  };
  OK(aclJITObjectImageIterateSymbols(compiler(), image, note, &symbols));
  CHECK(static_cast<const int*>(symbols.at("unused_table"))[4] == 5);
  auto stub = reinterpret_cast<aclKernelStub>(const_cast<void*>(symbols.at("__OpenCL_reverse_stub")));
  Values data = squares();
  int *pointer = data.data(), factor = 5;
  void* arguments[] = {static_cast<void*>(&pointer), &factor};
  CHECK(stub(arguments, 1, &items, &items) == 1);
  OK(stub(arguments, 1, &items, &group));
  CHECK(data == reversed_by(5));

  char* listing = aclJITObjectImageDisassembleKernel(compiler(), image, "reverse", nullptr);
  CHECK_THAT(listing, ContainsSubstring("sqrtps"));
  std::free(listing);
  OK(aclJITObjectImageDestroy(compiler(), image));
  acl_error error{};
  CHECK((!aclJITObjectImageCopy(compiler(), object.data(), object.size() / 2, &error) &&
         error == ACL_INVALID_BINARY));
  CHECK(run_with_opencl(binary.saved(), 1, data) == CL_INVALID_BINARY);
}

TEST_CASE("sections and symbols are inserted, kept and removed") {
  const Binary original("source");
  OK(aclInsertSymbol(compiler(), original.handle, "one", 3, aclRODATA, "a"));
  OK(aclInsertSection(compiler(), original.handle, "\0-", 2, aclRODATA));
  OK(aclInsertSymbol(compiler(), original.handle, "two", 3, aclRODATA, "b"));
  OK(aclInsertSymbol(compiler(), original.handle, "first", 5, aclRODATA, "a"));
  const std::string file = original.saved();
  const Binary binary(aclReadFromMem(file.data(), file.size(), nullptr));
  const Binary copy(aclCreateFromBinary(binary.handle, aclBIFVersion30));
  CHECK(aclBinaryVersion(copy.handle) == aclBIFVersion30);

  OK(aclRemoveSymbol(compiler(), binary.handle, aclRODATA, "a"));
  CHECK(aclRemoveSymbol(compiler(), binary.handle, aclRODATA, "a") == ACL_ELF_ERROR);
  CHECK(binary.contents(aclRODATA, "b") == "two");
  OK(aclRemoveSection(compiler(), binary.handle, aclRODATA));
  CHECK(binary.contents(aclRODATA, "b") == "absent");
  CHECK(copy.contents(aclRODATA) == std::string("first\0-two", 10));
  CHECK(aclInsertSection(compiler(), binary.handle, "x", 1, aclSYMTAB) == ACL_INVALID_SECTION);
  CHECK_THAT(capture(stdout, [&] { aclDumpBinary(copy.handle), std::fflush(stdout); }),
             ContainsSubstring("5 bytes  a"));
}

TEST_CASE("debug arguments follow a kernel's own") {
  const Binary binary(aclReadFromFile(STORED, nullptr));
  OK(aclDbgAddArgument(compiler(), binary.handle, "reverse", "trace", false));
  const auto arguments = binary.query<aclArgData>(RT_ARGUMENT_ARRAY, "reverse");
  CHECK((arguments[2].argStr == std::string("_debug_trace") && arguments[2].arg.pointer.cbOffset == 16));
  OK(aclDbgRemoveArgument(compiler(), binary.handle, "reverse", "trace"));
  CHECK(binary.query<aclArgData>(RT_ARGUMENT_ARRAY, "reverse")[2].struct_size == 0);
}

TEST_CASE("targets are listed, and retired ones are not supported") {
  size_t count = 0;
  OK(aclGetArchInfo(nullptr, &count));
  std::vector<const char*> architectures(count);
  OK(aclGetArchInfo(architectures.data(), &count));
  CHECK(count == 2);
  for (const char* architecture : architectures) {
    OK(aclGetDeviceInfo(architecture, nullptr, &count));
    std::vector<const char*> devices(count);
    OK(aclGetDeviceInfo(architecture, devices.data(), &count));
    for (const std::string device : devices) {
      const uint32_t chip = aclGetTargetInfo(architecture, device.c_str(), nullptr).chip_id;
      const aclTargetInfo target = aclGetTargetInfoFromChipID(architecture, chip, nullptr);
      CHECK((aclGetChip(target) == device && aclGetArchitecture(target) == std::string(architecture)));
    }
  }
  CHECK(aclGetFamily(aclGetTargetInfo("amdgcn", "gfx90a", nullptr)) == std::string("GFX9"));
  acl_error error{};
  for (const char* retired : {"amdil", "amdil64", "hsail", "x86"}) {
    aclGetTargetInfo(retired, "Tahiti", &error);
    CHECK(error == ACL_UNSUPPORTED);
  }
  aclGetTargetInfo("amdgcn", "gfx1", &error);
  CHECK(error == ACL_INVALID_TARGET);
  for (aclType retired :
       {ACL_TYPE_AMDIL_TEXT, ACL_TYPE_AMDIL_BINARY, ACL_TYPE_HSAIL_TEXT, ACL_TYPE_SPIR_BINARY})
    CHECK(Binary(reverse_source).compile("", ACL_TYPE_OPENCL, retired) == ACL_UNSUPPORTED);
}

TEST_CASE("a failure is logged, and leaves the binary as it was") {
  const Binary binary("\nkernel void k() { nothing; }");
  const std::string before = binary.saved();
  CHECK(aclCompile(compiler(), binary.handle, "-DA", ACL_TYPE_OPENCL, ACL_TYPE_ISA, listen_to) ==
        ACL_FRONTEND_FAILURE);
  CHECK_THAT(heard, ContainsSubstring(":2:19: error") && Equals(aclGetCompilerLog(compiler())));
  CHECK(binary.compile("-fno-such-option") == ACL_INVALID_OPTION);
  CHECK(binary.compile("-D'open") == ACL_INVALID_OPTION);
  CHECK(binary.saved() == before);
  OK(aclInsertSection(compiler(), binary.handle, "BC\xc0\xde....", 8, aclLLVMIR));
  CHECK(binary.compile("", ACL_TYPE_LLVMIR_BINARY) == ACL_INVALID_BITCODE);
  CHECK(aclCompile(nullptr, binary.handle, "", ACL_TYPE_OPENCL, ACL_TYPE_ISA, nullptr) ==
        ACL_INVALID_COMPILER);
}

TEST_CASE("a file with a byte changed or cut off is refused") {
  const std::string file = Binary(aclReadFromFile(STORED, nullptr)).saved();
  CHECK(aclValidateBinaryImage(file.data(), file.size(), BINARY_TYPE_ELF));
  Values data;
  capture(stderr, [&] {
    for (size_t at = 1; at < file.size(); at += 1 + at / 8) {
      std::string changed = file;
      changed[at] ^= 4;
      CHECK_FALSE(aclReadFromMem(changed.data(), changed.size(), nullptr));
      CHECK_FALSE(aclReadFromMem(file.data(), at, nullptr));
      CHECK(run_with_opencl(changed, 1, data) == CL_INVALID_BINARY);
    }
  });
}

TEST_CASE("the caller's allocator gives what is handed out, and may fail") {
  static std::set<const void*> live;
  static bool is_exhausted = false;
  const AllocFunc allocate = [](size_t size) {
    void* memory = is_exhausted ? nullptr : std::malloc(size);
    if (memory) live.insert(memory);
    return memory;
  };
  const FreeFunc release = [](void* memory) {
    CHECK(live.erase(memory) == 1);
    std::free(memory);
  };
  aclCompilerOptions options{.struct_size = sizeof options, .alloc = allocate, .dealloc = release};
  aclCompiler* own = aclCompilerInit(&options, nullptr);
  CHECK(aclVersionSize(aclCompilerVersion(own, nullptr), nullptr) == 720);
  {
    const aclBinaryOptions for_binary{
        .struct_size = sizeof for_binary, .alloc = allocate, .dealloc = release};
    const Binary binary(reverse_source, "amdgcn", "gfx1030", &for_binary);
    OK(aclCompile(own, binary.handle, nullptr, ACL_TYPE_DEFAULT, ACL_TYPE_DEFAULT, nullptr));
    size_t size = 0;
    for (const void* given :
         std::initializer_list<const void*>{own, binary.handle, aclGetCompilerLog(own),
                                            aclExtractSection(own, binary.handle, &size, aclTEXT, nullptr)})
      CHECK(live.contains(given));
    is_exhausted = true;
    CHECK(binary.compile() == ACL_OUT_OF_MEM);
    is_exhausted = false;
    check_runs(binary.saved());
  }
  OK(aclCompilerFini(own));
  CHECK(live.empty());
}

TEST_CASE("threads share a compiler, and each has its own log") {
  std::map<std::string, std::future<std::string>> logs;
  for (const std::string name : {"first", "second", "third", "fourth"})
    logs[name] = std::async(std::launch::async, [name] {
      const Binary binary("#warning " + name + "\nconstant char now[] = __TIME__;" + reverse_source);
      return binary.compile() ? "failed" : std::string(aclGetCompilerLog(compiler()));
    });
  for (auto& [name, log] : logs) CHECK_THAT(log.get(), ContainsSubstring("warning: " + name));
}
