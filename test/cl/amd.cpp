// AMD's extensions.
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <fstream>

#include "include/tercel/cl_amd.h"
#include "test/cl/support.h"

namespace {

template <class Function>
Function extension(const char* name) {
  void* address = clGetExtensionFunctionAddressForPlatform(the_platform(), name);
  REQUIRE(address);
  return reinterpret_cast<Function>(address);
}

#define EXTENSION(name) extension<name##_fn>(#name)

struct Files : Session {
  Files() { std::filesystem::create_directory(folder); }
  ~Files() {
    for (cl_file_amd file : files) CHECK(EXTENSION(clReleaseSsgFileObjectAMD)(file) == CL_SUCCESS);
    std::filesystem::remove_all(folder);
  }

  std::wstring wide(const std::string& ascii) const { return {ascii.begin(), ascii.end()}; }

  cl_file_amd open(cl_file_flags_amd flags) {
    return files.emplace_back(make(create, context, flags, wide_path.c_str()));
  }

  void store(const Ints& contents) const {
    std::ofstream(path).write(reinterpret_cast<const char*>(contents.data()), contents.size() * 4);
  }

  Ints stored() const {
    Ints contents(std::filesystem::file_size(path) / 4);
    std::ifstream(path).read(reinterpret_cast<char*>(contents.data()), contents.size() * 4);
    return contents;
  }

  const clCreateSsgFileObjectAMD_fn create = EXTENSION(clCreateSsgFileObjectAMD);
  const clGetSsgFileObjectInfoAMD_fn query = EXTENSION(clGetSsgFileObjectInfoAMD);
  const clEnqueueReadSsgFileAMD_fn load = EXTENSION(clEnqueueReadSsgFileAMD);
  const clEnqueueWriteSsgFileAMD_fn save = EXTENSION(clEnqueueWriteSsgFileAMD);
  const std::string folder =
      std::filesystem::temp_directory_path() / ("tercel ssg " + std::to_string(getpid()));
  const std::string path = folder + "/caf\xC3\xA9 \xF0\x9F\xA6\x85";
  const std::wstring wide_path = wide(folder) + L"/caf\u00E9 \U0001F985";
  std::vector<cl_file_amd> files;
};

std::string assembly() {
  const char* presented = std::getenv("TERCEL_ARCH");
  const std::string_view target = presented ? presented : "gfx1030";
  const bool has_accumulators = target == "gfx90a" || target == "gfx942";
  return std::string(R"(
  .text
  .globl k
  .p2align 8
  .type k, @function
k:
  s_load_dwordx2 s[0:1], s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  v_mul_u32_u24 v0, FACTOR, v0
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v0, s[0:1]
  s_endpgm
.Lend:
  .size k, .Lend - k

  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_kernarg_size 8
    .amdhsa_next_free_vgpr 2
    .amdhsa_next_free_sgpr 3
)") + (has_accumulators ? ".amdhsa_accum_offset 4" : "") +
         R"(
  .end_amdhsa_kernel

  .amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: k, .symbol: k.kd, .kernarg_segment_size: 8, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: )" +
         (target.starts_with("gfx9") ? "64" : "32") + R"(,
     .sgpr_count: 3, .vgpr_count: 2, .max_flat_workgroup_size: 64,
     .args: [{.size: 8, .offset: 0, .value_kind: global_buffer, .address_space: global}]}
  .end_amdgpu_metadata
)";
}

}  // namespace

TEST_CASE_METHOD(Files, "A file goes through a kernel into another part of the file, in order") {
  // Several staging blocks, and a part of one.
  constexpr size_t count = (size_t{9} << 18) + 128, size = 4 * count;
  store(counting(count + 128));
  cl_file_amd file = open(CL_FILE_READ_WRITE_AMD);
  CHECK(info<cl_ulong>(query, file, CL_FILE_SIZE_AMD) == size + 512);
  REQUIRE(512 % info<cl_uint>(query, file, CL_FILE_BLOCK_SIZE_AMD) == 0);
  cl_mem memory = buffer(Ints(count + 256)), back = buffer(Ints(128));
  cl_kernel negate = kernel("kernel void k(global int* o) { o[get_global_id(0)] *= -1; }");
  set_arguments(negate, memory);

  cl_event gate = user_event(), loaded = nullptr;
  OK(load(queue, memory, CL_FALSE, 1024, size, file, 512, 1, &gate, &loaded));
  OK(launch(negate, {count + 256}));
  OK(save(queue, memory, CL_FALSE, 1024, size, file, 1024, 0, nullptr, nullptr));
  // This block exists only once the write has run.
  OK(load(queue, back, CL_FALSE, 0, 512, file, size + 512, 0, nullptr, nullptr));
  CHECK(status_of(loaded) > CL_RUNNING);
  CHECK(info<cl_command_type>(clGetEventInfo, loaded, CL_EVENT_COMMAND_TYPE) == CL_COMMAND_READ_SSG_FILE_AMD);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(queue));

  Ints expected = counting(count + 256);
  for (size_t i = 256; i < expected.size(); ++i) expected[i] = 128 - expected[i];
  CHECK((stored() == expected));
  CHECK(read(back) == Ints(expected.end() - 128, expected.end()));
  OK(clReleaseEvent(loaded));
}

TEST_CASE_METHOD(Files, "The last, partial block of a file is written and read") {
  Ints expected = counting(130);
  OK(save(queue, buffer(expected), CL_TRUE, 0, 520, open(CL_FILE_WRITE_ONLY_AMD), 0, 0, nullptr, nullptr));
  CHECK(stored() == expected);
  cl_file_amd file = open(CL_FILE_READ_ONLY_AMD);
  cl_mem memory = buffer(Ints(257, -1));
  size_t size = GENERATE(520, 1024);
  OK(load(queue, memory, CL_TRUE, 0, size, file, 0, 0, nullptr, nullptr));
  expected.resize(size / 4, 0);
  expected.resize(257, -1);
  CHECK(read(memory) == expected);
}

TEST_CASE_METHOD(Files, "Bad files and bad transfers are refused") {
  CHECK_THAT(output_of(stderr,
                       [&] {
                         CHECK(failure_of(create, context, CL_FILE_READ_ONLY_AMD, wide_path.c_str()) ==
                               CL_INVALID_VALUE);
                       }),
             ContainsSubstring(path) && ContainsSubstring("No such file"));
  store(counting(256));
  CHECK(failure_of(create, context, 3, wide_path.c_str()) == CL_INVALID_VALUE);
  for (const std::wstring& name : {wide(folder), std::wstring(), std::wstring(1, -1)})
    CHECK(failure_of(create, context, CL_FILE_READ_ONLY_AMD, name.c_str()) == CL_INVALID_VALUE);

  cl_file_amd in = open(CL_FILE_READ_ONLY_AMD), out = open(CL_FILE_WRITE_ONLY_AMD);
  cl_mem memory = buffer(Ints(512));
  auto attempt = [&](auto transfer, cl_mem with, size_t at, size_t size, cl_file_amd file, size_t offset) {
    return transfer(queue, with, CL_FALSE, at, size, file, offset, 0, nullptr, nullptr);
  };
  CHECK(attempt(load, memory, 0, 512, out, 0) == CL_INVALID_OPERATION);
  CHECK(attempt(save, memory, 0, 512, in, 0) == CL_INVALID_OPERATION);
  CHECK(attempt(load, buffer(Ints(128), CL_MEM_HOST_NO_ACCESS), 0, 512, in, 0) == CL_INVALID_OPERATION);
  CHECK(attempt(load, memory, 0, 512, reinterpret_cast<cl_file_amd>(memory), 0) ==
        CL_INVALID_FILE_OBJECT_AMD);
  using Numbers = std::array<size_t, 3>;
  for (auto [at, size, offset] : {Numbers{4, 512, 0},
                                  {0, 500, 0},
                                  {0, 512, 4},
                                  {2048, 512, 0},
                                  {0, 1024, 512},
                                  {0, 1024, SIZE_MAX - 511}})
    CHECK(attempt(load, memory, at, size, in, offset) == CL_INVALID_VALUE);
  CHECK(read(memory) == Ints(512));
  CHECK(stored() == counting(256));
}

TEST_CASE_METHOD(Files, "A transfer that falls short fails, and the queue goes on") {
  store(counting(256));
  cl_mem memory = buffer(Ints(256));
  cl_event gate = user_event(), loaded = nullptr;
  OK(load(queue, memory, CL_FALSE, 0, 1024, open(CL_FILE_READ_ONLY_AMD), 0, 1, &gate, &loaded));
  store(counting(255));
  std::string printed = output_of(stderr, [&] {
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(clWaitForEvents(1, &loaded) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  });
  CHECK_THAT(printed, ContainsSubstring("offset 1020"));
  CHECK(status_of(loaded) < 0);
  OK(clReleaseEvent(loaded));

  // A file that cannot grow stands for a full disk.
  int sealed = memfd_create("full", MFD_ALLOW_SEALING);
  REQUIRE((ftruncate(sealed, 512) == 0 && fcntl(sealed, F_ADD_SEALS, F_SEAL_GROW) == 0));
  std::wstring name = L"/proc/self/fd/" + std::to_wstring(sealed);
  cl_file_amd full = files.emplace_back(make(create, context, CL_FILE_WRITE_ONLY_AMD, name.c_str()));
  close(sealed);
  CHECK(save(queue, memory, CL_TRUE, 0, 1024, full, 0, 0, nullptr, nullptr) == CL_OUT_OF_RESOURCES);
  OK(save(queue, memory, CL_TRUE, 0, 512, full, 0, 0, nullptr, nullptr));
}

TEST_CASE_METHOD(Session, "A copy between peers crosses contexts") {
  Session other;
  auto copy = EXTENSION(clEnqueueCopyBufferP2PAMD);
  cl_mem own = buffer({0, 0}), foreign = other.buffer({1, 2, 3});
  OK(copy(queue, foreign, own, 8, 4, 4, 0, nullptr, nullptr));
  OK(copy(queue, own, foreign, 0, 0, 8, 0, nullptr, nullptr));
  OK(clFinish(queue));
  CHECK(other.read(foreign) == Ints{0, 3, 3});
  CHECK(copy(queue, foreign, foreign, 0, 4, 4, 0, nullptr, nullptr) == CL_INVALID_CONTEXT);
  CHECK(info<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_NUM_P2P_DEVICES_AMD) == all_devices().size() - 1);
}

TEST_CASE_METHOD(Session, "Media operations compute what their specifications say") {
  cl_kernel k = kernel(R"(#pragma OPENCL EXTENSION cl_amd_media_ops : enable
    #pragma OPENCL EXTENSION cl_amd_media_ops2 : enable
    kernel void k(global uint* o) {
      uint a = 0x01020304 + *o, b = 0x10000105 + *o;
      if (get_global_id(0)) return;
      uint all[] = {amd_bitalign(a, b, 4u), amd_bytealign((uint3)a, (uint3)b, (uint3)1).z, amd_lerp(a, b, 0u),
        amd_sad(a, b, 1u), amd_sadhi(a, b, 1u), amd_sad4((uint4)a, (uint4)b, 0u), amd_unpack2(a),
        amd_pack((float4)(1, 2, 300, -4) + *o), amd_msad(a, b, 0u), amd_sadw(a, b, 0u), amd_sadd(a, b, 0u),
        amd_bfe(a, 8u, 10u), amd_bfe((int)a, 0u, 3u), amd_bfm(a, b), amd_median3(a, b, 7u),
        amd_max3(1.f, 9.f + *o, 3.f), amd_min3(-1, (int)a, 3), amd_qsad((ulong)a, b, 0ul)};
      for (int i = 0; i < 18; ++i) o[i] = all[i];
    })",
                       "-Werror");
  cl_mem out = buffer(Ints(18));
  set_arguments(k, out);
  OK(launch(k, {1}));
  CHECK(read(out) == Ints{0x41000010, 0x04100001, 0x08010204, 21, 0x140001, 80, 2, 0x00ff0201, 18,
                          0xefe + 0x1ff, 0x0efdfe01, 0x203, -4, 0x1e0, 0x01020304, 9, -1, 20 << 16 | 20});
}

TEST_CASE_METHOD(Session, "Assembly builds and runs, and its mistakes name their line") {
  const std::string source = assembly();
  const char* code = source.c_str();
  cl_program program = make(EXTENSION(clCreateProgramWithAssemblyAMD), context, 1, &code, nullptr);
  cl_int result = clBuildProgram(program, 0, nullptr, "-Wa,-defsym,FACTOR=3", nullptr, nullptr);
  INFO(log(program));
  OK(result);
  CHECK(run(kernel(program), 4, {4}) == Ints{0, 3, 6, 9});
  OK(clReleaseProgram(program));

  code = "s_nop 0\r\n  v_no_such v0\r\n";
  program = make(EXTENSION(clCreateProgramWithAssemblyAMD), context, 1, &code, nullptr);
  CHECK(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr) == CL_BUILD_PROGRAM_FAILURE);
  CHECK_THAT(log(program), ContainsSubstring("<source>:2:3: error"));
  OK(clReleaseProgram(program));
}

TEST_CASE_METHOD(Session, "A device's attributes agree with its kernels") {
  cl_kernel k = kernel("kernel void k(global int* o) { *o = get_max_sub_group_size(); }", "-cl-std=CL3.0");
  CHECK(info<cl_int>(clGetDeviceInfo, device, CL_DEVICE_WAVEFRONT_WIDTH_AMD) == run(k, 64, {64})[0]);
  auto [free, largest] =
      info<std::array<size_t, 2>>(clGetDeviceInfo, device, CL_DEVICE_GLOBAL_FREE_MEMORY_AMD);
  CHECK((0 < largest && largest <= free));
  CHECK(free * 1024 <= info<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE));
}

TEST_CASE("An offline device builds a binary for its own target, and runs nothing") {
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                        reinterpret_cast<cl_context_properties>(the_platform()),
                                        CL_CONTEXT_OFFLINE_DEVICES_AMD, 1, 0};
  cl_context context = make(clCreateContextFromType, properties, CL_DEVICE_TYPE_ALL, nullptr, nullptr);
  std::vector<cl_device_id> devices(info<cl_uint>(clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES));
  OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, devices.size() * sizeof(void*), devices.data(), nullptr));
  auto found = std::ranges::find(devices, "gfx906",
                                 [](auto one) { return text(clGetDeviceInfo, one, CL_DEVICE_NAME); });
  REQUIRE(found != devices.end());
  CHECK_FALSE(info<cl_bool>(clGetDeviceInfo, *found, CL_DEVICE_AVAILABLE));
  CHECK(info<cl_uint>(clGetDeviceInfo, *found, CL_DEVICE_GFXIP_MAJOR_AMD) == 9);
  CHECK(failure_of(clCreateCommandQueue, context, *found, 0) == CL_INVALID_DEVICE);

  const char* code = "kernel void k(global int* o) { *o = 1; }";
  cl_program program = make(clCreateProgramWithSource, context, 1, &code, nullptr);
  OK(clBuildProgram(program, 1, &*found, nullptr, nullptr, nullptr));
  Sizes sizes(devices.size());
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizes.size() * sizeof(size_t), sizes.data(),
                      nullptr));
  std::string binary(sizes[found - devices.begin()], '\0');
  std::vector<char*> places(devices.size(), binary.data());
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, places.size() * sizeof(char*), places.data(), nullptr));
  CHECK((binary.starts_with("\177ELF") && binary.contains("amdgcn-amd-amdhsa--gfx906")));
  OK(clReleaseProgram(program));
  OK(clReleaseContext(context));
}
