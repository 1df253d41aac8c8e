#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <set>

#include "test/hsa/support.h"

namespace {

hsa_executable_t empty_executable() {
  hsa_executable_t executable{};
  OK(hsa_executable_create(HSA_PROFILE_BASE, HSA_EXECUTABLE_STATE_UNFROZEN, nullptr, &executable));
  return executable;
}

}  // namespace

TEST_CASE_METHOD(Runtime, "an executable lists its kernels and variables") {
  hsa_executable_t executable = load_kernels();
  std::set<std::string> names;
  auto add = [](hsa_executable_t, hsa_executable_symbol_t symbol, void* set) {
    std::string name(symbol_info<uint32_t>(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH), '?');
    hsa_status_t status =
        hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME, name.data());
    static_cast<std::set<std::string>*>(set)->insert(name);
    return status;
  };
  OK(hsa_executable_iterate_symbols(executable, add, &names));
  for (const char* name : {"number.kd", "reverse.kd", "total", "weights"}) CHECK(names.contains(name));

  hsa_executable_symbol_t kernel = symbol(executable, "reverse.kd"), weights = symbol(executable, "weights");
  CHECK(symbol(executable, "reverse").handle == kernel.handle);
  CHECK(symbol_info<hsa_symbol_kind_t>(kernel, HSA_EXECUTABLE_SYMBOL_INFO_TYPE) == HSA_SYMBOL_KIND_KERNEL);
  CHECK(symbol_info<uint32_t>(kernel, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE) == 256);
  CHECK(symbol_info<uint32_t>(kernel, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE) >= 12);
  CHECK(symbol_info<hsa_agent_t>(kernel, HSA_EXECUTABLE_SYMBOL_INFO_AGENT).handle == gpu.handle);
  CHECK(symbol_info<uint32_t>(weights, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE) == 16);
  CHECK(symbol_info<bool>(weights, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST));
  std::array<int, 4> values{};
  OK(hsa_memory_copy(values.data(), symbol_info<void*>(weights, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS),
                     16));
  CHECK(values == std::array{2, 3, 5, 7});

  FAILS(INVALID_SYMBOL_NAME, hsa_executable_get_symbol_by_name(executable, "absent", &gpu, &kernel));
  FAILS(INVALID_SYMBOL_NAME, hsa_executable_get_symbol_by_name(executable, "total", &host, &kernel));
  OK(hsa_executable_destroy(executable));
  FAILS(INVALID_EXECUTABLE_SYMBOL,
        hsa_executable_symbol_get_info(weights, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, values.data()));
}

TEST_CASE_METHOD(Runtime, "freezing gives symbols their addresses and ends loading") {
  int file = open(KERNELS, O_RDONLY);
  hsa_code_object_reader_t reader{};
  lseek(file, 10, SEEK_SET);
  OK(hsa_code_object_reader_create_from_file(file, &reader));
  close(file);
  FAILS(INVALID_FILE, hsa_code_object_reader_create_from_file(-1, &reader));

  hsa_executable_t executable = empty_executable();
  FAILS(INCOMPATIBLE_ARGUMENTS, hsa_executable_load_agent_code_object(executable, host, reader, "", nullptr));
  OK(hsa_executable_load_agent_code_object(executable, gpu, reader, "", nullptr));
  hsa_executable_symbol_t kernel = symbol(executable, "number.kd");
  CHECK(symbol_info<uint64_t>(kernel, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT) == 0);
  OK(hsa_executable_freeze(executable, ""));
  CHECK(symbol_info<uint64_t>(kernel, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT) != 0);
  CHECK(query<hsa_executable_state_t>(hsa_executable_get_info, executable, HSA_EXECUTABLE_INFO_STATE) ==
        HSA_EXECUTABLE_STATE_FROZEN);
  FAILS(FROZEN_EXECUTABLE, hsa_executable_freeze(executable, ""));
  FAILS(FROZEN_EXECUTABLE, hsa_executable_load_agent_code_object(executable, gpu, reader, "", nullptr));
}

TEST_CASE_METHOD(Runtime, "a code object of HSA 1.0 describes itself, serializes and loads") {
  std::string bytes = kernel_code(), copy;
  hsa_code_object_t code{};
  OK(hsa_code_object_deserialize(bytes.data(), bytes.size(), nullptr, &code));
  CHECK(query<hsa_isa_t>(hsa_code_object_get_info, code, HSA_CODE_OBJECT_INFO_ISA).handle ==
        query<hsa_isa_t>(hsa_agent_get_info, gpu, HSA_AGENT_INFO_ISA).handle);
  hsa_code_symbol_t total{};
  OK(hsa_code_object_get_symbol(code, "total", &total));
  CHECK(query<uint32_t>(hsa_code_symbol_get_info, total, HSA_CODE_SYMBOL_INFO_VARIABLE_SIZE) == 4);

  auto allocate = [](size_t size, hsa_callback_data_t string, void** address) {
    *address = reinterpret_cast<std::string*>(string.handle)->assign(size, '?').data();
    return HSA_STATUS_SUCCESS;
  };
  void* address = nullptr;
  size_t size = 0;
  OK(hsa_code_object_serialize(code, allocate, {reinterpret_cast<uint64_t>(&copy)}, nullptr, &address,
                               &size));
  CHECK((copy == bytes));

  hsa_executable_t executable = empty_executable();
  OK(hsa_executable_load_code_object(executable, gpu, code, nullptr));
  OK(hsa_code_object_destroy(code));
  hsa_executable_symbol_t kernel{};
  OK(hsa_executable_get_symbol(executable, nullptr, "number.kd", gpu, 0, &kernel));
}

TEST_CASE_METHOD(Runtime, "damaged code is refused, and the executable can still be used") {
  std::string good = kernel_code();
  hsa_executable_t executable = empty_executable();
  auto load = [&](const std::string& bytes) {
    hsa_code_object_reader_t reader{};
    OK(hsa_code_object_reader_create_from_memory(bytes.data(), bytes.size(), &reader));
    return hsa_executable_load_agent_code_object(executable, gpu, reader, nullptr, nullptr);
  };
  FAILS(INVALID_CODE_OBJECT, load("not a code object"));
  FAILS(INVALID_CODE_OBJECT, load(good.substr(0, 100)));
  FAILS(INVALID_CODE_OBJECT, load(good.substr(0, good.size() / 2)));
  OK(load(good));
}

TEST_CASE_METHOD(WithQueue, "the program defines the variables that its code only declares", "[kernel]") {
  auto [file, for_all] =
      GENERATE(table<const char*, bool>({{IMPORTS_BITCODE, false}, {IMPORTS_MACHINE_CODE, true}}));
  int* outside = allocate<int>(2);
  outside[0] = 21;
  executable = load(read_file(file));
  auto define = [&](bool all) {
    return all ? hsa_executable_global_variable_define(executable, "outside", outside)
               : hsa_executable_agent_global_variable_define(executable, gpu, "outside", outside);
  };
  uint32_t problems = 0;
  OK(hsa_executable_validate(executable, &problems));
  CHECK(problems != 0);
  FAILS(VARIABLE_UNDEFINED, hsa_executable_freeze(executable, nullptr));

  OK(define(for_all));
  FAILS(VARIABLE_ALREADY_DEFINED, define(for_all));
  OK(hsa_executable_validate(executable, &problems));
  CHECK(problems == 0);
  OK(hsa_executable_freeze(executable, nullptr));
  FAILS(FROZEN_EXECUTABLE, hsa_executable_readonly_variable_define(executable, gpu, "late", outside));
  CHECK(symbol_info<int*>(symbol(executable, "outside"), HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS) ==
        outside);
  REQUIRE(run(queue, dispatch("twice", 1, 1)) == 0);
  CHECK(outside[1] == 42);
}
