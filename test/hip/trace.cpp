// What tools get from HIP: a tracer's hooks, and the identity of the build.
#include <hip/hip_runtime_api.h>

// It needs the header above.
#include <hip/amd_detail/hip_prof_str.h>

#include "include/tercel/hip_trace.h"
#include "test/hip/kernels.h"
#include "test/hip/loaded.h"

using namespace tercel::hip::trace;
using Words = std::vector<std::string>;

extern "C" {
void hipInitActivityCallback(RecordIdHook, RecordHook, void*);
bool hipEnableActivityCallback(Operation, bool);
const char* hipGetCmdName(Kind);
}

namespace {

// A hook has no room for a pointer to these.
struct Seen {
  std::vector<hip_api_data_t> calls;
  std::vector<Record> records;
  std::vector<uint64_t> announced;
};
Seen& seen() {
  static Seen all;
  return all;
}

void note_call(uint32_t domain, uint32_t /*id*/, const hip_api_data_t* data, void* /*user*/) {
  if (domain == 3) seen().calls.push_back(*data);
}

Words kinds_seen() {
  Words kinds;
  for (const Record& record : seen().records) kinds.emplace_back(hipGetCmdName(record.kind));
  return kinds;
}

}  // namespace

// Later headers number more calls than 5.2 does, and lack its hooks.
#if HIP_VERSION < 5'07'00000
TEST_CASE("calls have AMD's numbers") {
  STATIC_REQUIRE(sizeof(hip_api_data_t::args) == CallData::generation5_argument_bytes);
  for (uint32_t id = HIP_API_ID_FIRST; id <= HIP_API_ID_LAST; ++id)
    if (std::string name = hip_api_name(id); name != "unknown") CHECK(hipApiName(id) == name);
  CHECK(hipApiName(HIP_API_ID_LAST + 1) == std::string("unknown"));
  CHECK(hipRemoveApiCallback(HIP_API_ID_LAST + 1) == hipErrorInvalidValue);
}

TEST_CASE("generation 5 shows a tracer a call's arguments and its commands") {
  seen() = {};
  DeviceInts data(6);
  static hip_api_data_t tracers_own{.correlation_id = 77};
  auto* provide = +[] { return &tracers_own; };
  OK(hipRegisterApiCallback(HIP_API_ID_hipLaunchKernel, reinterpret_cast<void*>(note_call), nullptr));
  OK(hipRegisterActivityCallback(HIP_API_ID_hipLaunchKernel, reinterpret_cast<void*>(provide), nullptr));
  hipInitActivityCallback([](uint64_t id) { seen().announced.push_back(id); },
                          [](Operation, Record* record, void*) { seen().records.push_back(*record); },
                          nullptr);
  auto work = [&] {
    void* parameters[] = {&data.data};
    OK(hipLaunchKernel(kernels().store_index, 2, 3, parameters, 8, hipStreamPerThread));
    CHECK(data.read() == counting(6));
  };
  for (Operation operation : {Operation::dispatch, Operation::copy})
    hipEnableActivityCallback(operation, true);
  work();
  for (Operation operation : {Operation::dispatch, Operation::copy})
    hipEnableActivityCallback(operation, false);
  OK(hipRemoveApiCallback(HIP_API_ID_hipLaunchKernel));
  OK(hipRemoveActivityCallback(HIP_API_ID_hipLaunchKernel));
  work();

  const auto& [calls, records, announced] = seen();
  REQUIRE(calls.size() == 2);
  CHECK((calls[0].phase == 0 && calls[1].phase == 1 && calls[1].correlation_id == 77));
  const auto& launch = calls[0].args.hipLaunchKernel;
  CHECK(launch.function_address == kernels().store_index);
  CHECK((launch.numBlocks.x == 2 && launch.dimBlocks.x == 3));
  CHECK((launch.sharedMemBytes == 8 && launch.stream == hipStreamPerThread));

  REQUIRE(kinds_seen() == Words{"KernelExecution", "CopyDeviceToHost"});
  CHECK(announced == std::vector{records[0].correlation_id, records[1].correlation_id});
  CHECK(records[0].begin_ns < records[0].end_ns);
  CHECK(records[0].end_ns <= records[1].begin_ns);
  CHECK(records[1].bytes_or_kernel_name == data.bytes);
}
#endif

TEST_CASE("later generations ask the tracer about each call and command") {
  seen() = {};
  Loaded hip(GENERATE("libamdhip64.so.6", "libamdhip64.so.7"));
  DeviceInts data(4);
  Tracer tracer = [](Domain domain, uint32_t id, void* data) {
    if (domain == Domain::operations && data) seen().records.push_back(*static_cast<Record*>(data));
    if (domain == Domain::operations) return 0;
    if (id != HIP_API_ID_hipMemsetAsync) return -1;
    auto* hooks = static_cast<CallHooks*>(data);
    hooks->data.correlation_id = 5;
    hooks->enter = hooks->exit = [](uint32_t id, CallHooks* own) {
      note_call(3, id, reinterpret_cast<hip_api_data_t*>(own), nullptr);
    };
    return 0;
  };
  hip.call<void>("hipRegisterTracerCallback", tracer);
  OK(hip.call("hipMemsetAsync", data.data, 255, size_t{8}, nullptr));
  OK(hip.call("hipDeviceSynchronize"));
  hip.call<void>("hipRegisterTracerCallback", nullptr);

  CHECK(data.read() == std::vector{-1, -1, 0, 0});
  REQUIRE(seen().calls.size() == 2);
  const auto& fill = seen().calls[1].args.hipMemsetAsync;
  CHECK((fill.dst == data.data && fill.value == 255 && fill.sizeBytes == 8));
  REQUIRE(kinds_seen() == Words{"FillBuffer"});
  CHECK(seen().records[0].correlation_id == 5);
  CHECK(hip.call<const char*>("hipApiName", 81) == std::string("hipGetDevicePropertiesR0000"));
}

TEST_CASE("each library has a build id of its own") {
  Loaded old("libamdhip64.so.5"), latest("libamdhip64.so.7");
  std::string hash = old.call<const char*>("amd_dbgapi_get_git_hash");
  CHECK_THAT(hash, Matches("[0-9a-f]{16,}"));
  CHECK(old.call<size_t>("amd_dbgapi_get_build_id") == std::stoull(hash.substr(0, 16), nullptr, 16));
  CHECK(latest.call<const char*>("amd_dbgapi_get_git_hash") != hash);
}
