// Seeded random kernels must leave exactly the memory that the interpreter does.
//
//   TERCEL_TEST_SEEDS=17 or 1000-1999   other seeds than the usual ones
//   TERCEL_TEST_REDUCE=1                shrink a failing kernel before printing it
//   TERCEL_TEST_COMPILER='clang …'      build with this command, and load its code object
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <CL/opencl.hpp>
#include <algorithm>
#include <catch2/catch.hpp>
#include <fstream>
#include <regex>

#include "test/kernels/random/program.h"

namespace random_kernel {
namespace {

std::pair<uint32_t, uint32_t> seed_range() {
  const char* text = std::getenv("TERCEL_TEST_SEEDS");
  if (!text) return {1, 100};
  std::cmatch match;
  if (!std::regex_match(text, match, std::regex(R"(\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?)")))
    FAIL("TERCEL_TEST_SEEDS is '" << text << "', not a seed or a range such as 1000-1999");
  return {std::stoul(match[1]), std::stoul(match[match[2].matched ? 2 : 1])};
}

cl::NDRange range(const Size3& size, unsigned dimensions) {
  if (dimensions == 1) return {size[0]};
  if (dimensions == 2) return {size[0], size[1]};
  return {size[0], size[1], size[2]};
}

cl::Program load(const cl::Context& context, const std::string& source) {
  const char* compiler = std::getenv("TERCEL_TEST_COMPILER");
  if (!compiler) return {context, source};
  const int file = memfd_create("code-object", 0);
  const std::string path = fmt::format("/proc/self/fd/{}", file);
  // NOLINTNEXTLINE(bugprone-command-processor): the variable is a command line.
  FILE* input = popen(fmt::format("{} -x cl - -o - >{}", compiler, path).c_str(), "w");
  fmt::print(input, "{}", source);
  REQUIRE(pclose(input) == 0);
  std::ifstream output(path, std::ios::binary);
  close(file);
  const std::vector<unsigned char> binary(std::istreambuf_iterator<char>(output), {});
  return {context, {context.getInfo<CL_CONTEXT_DEVICES>().front()}, {binary}};
}

Memory run_on_device(const cl::Context& context, const Program& program, Memory memory) {
  const cl::CommandQueue queue(context);
  const cl::Program built = load(context, print(program));
  built.build("-w");
  cl::Kernel kernel(built, "test");

  std::vector<cl::Buffer> buffers(memory.size());
  cl_uint position = 0;
  for (size_t i = 0; i < memory.size(); ++i) {
    const Array& array = program.arrays[i];
    if (array.space == Space::dynamic_local) kernel.setArg(position++, cl::Local(array.bytes()));
    if (!array.is_global()) continue;
    buffers[i] = cl::Buffer(context, CL_MEM_COPY_HOST_PTR, array.bytes(), memory[i].data());
    kernel.setArg(position++, buffers[i]);
  }
  for (int32_t argument : program.arguments) kernel.setArg(position++, argument);

  const Launch& launch = program.launch;
  cl::Event done;
  queue.enqueueNDRangeKernel(kernel, range(launch.offset, launch.dimensions),
                             range(launch.grid(), launch.dimensions), range(launch.group, launch.dimensions),
                             nullptr, &done);
  done.wait();
  for (size_t i = 0; i < memory.size(); ++i)
    if (buffers[i]()) queue.enqueueReadBuffer(buffers[i], CL_TRUE, 0, memory[i].size(), memory[i].data());
  return memory;
}

std::string first_difference(const Program& program, const Memory& actual, const Memory& expected) {
  for (size_t i = 0; i < actual.size(); ++i) {
    const size_t byte = std::ranges::mismatch(actual[i], expected[i]).in1 - actual[i].begin();
    if (byte == actual[i].size()) continue;
    const size_t size = program.arrays[i].bytes() / program.arrays[i].size, element = byte / size;
    auto bytes = [&](const Memory& memory) {
      return fmt::format("{:02x}",
                         fmt::join(&memory[i][element * size], &memory[i][element * size] + size, " "));
    };
    return fmt::format("element {} of array {} has bytes {}, not {}", element, i, bytes(actual),
                       bytes(expected));
  }
  return {};
}

// Empty if the device agrees with the interpreter.
std::string find_fault(const cl::Context& context, const Program& program) {
  const Memory before = initial_memory(program);
  const Memory expected = interpret(program, before);
  try {
    return first_difference(program, run_on_device(context, program, before), expected);
  } catch (const cl::BuildError& error) {
    return "the build failed: " + error.getBuildLog().at(0).second;
  } catch (const cl::Error& error) {
    return fmt::format("{} returned {}", error.what(), error.err());
  }
}

TEST_CASE("random kernels agree with a scalar interpreter") {
  const cl::Context context(CL_DEVICE_TYPE_DEFAULT);
  const auto [first, last] = seed_range();
  REQUIRE(first <= last);
  for (uint32_t seed = first; seed <= last; ++seed) {
    INFO("seed " << seed);
    Program program = generate(seed);
    std::string fault = find_fault(context, program);
    if (!fault.empty() && std::getenv("TERCEL_TEST_REDUCE")) {
      reduce(program, [&] { return !find_fault(context, program).empty(); });
      fault = find_fault(context, program);
    }
    // Catch would break the source's lines.
    if (!fault.empty())
      fmt::print("// seed {}: {}\n{}\n", seed, fault.substr(0, fault.find('\n')), print(program));
    INFO(fault);
    CHECK(fault.empty());
  }
}

}  // namespace
}  // namespace random_kernel
