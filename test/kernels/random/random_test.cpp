// Seeded random kernels must leave exactly the memory that the interpreter does.
//
//   TERCEL_TEST_SEEDS=17 or 1000-1999   other seeds than the usual ones
//   TERCEL_TEST_REDUCE=1                shrink a failing kernel before printing it
//   TERCEL_TEST_COMPILER='clang …'      build with this command, and load its code object
//
// The kernels whose lanes exchange data run only when asked for, as [exchanges].
#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 200
#define CL_HPP_MINIMUM_OPENCL_VERSION 200
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <unistd.h>

#include <CL/opencl.hpp>
#include <algorithm>
#include <fstream>
#include <regex>

#include "test/catch.h"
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

cl::Device device_of(const cl::Context& context) { return context.getInfo<CL_CONTEXT_DEVICES>().front(); }

cl::Program load(const cl::Context& context, const std::string& source, const std::string& options) {
  const char* compiler = std::getenv("TERCEL_TEST_COMPILER");
  if (!compiler) return {context, source};
  const int file = memfd_create("code-object", 0);
  const std::string path = fmt::format("/proc/self/fd/{}", file);
  // NOLINTNEXTLINE(bugprone-command-processor): the variable is a command line.
  FILE* input = popen(fmt::format("{} {} -x cl - -o - >{}", compiler, options, path).c_str(), "w");
  fmt::print(input, "{}", source);
  REQUIRE(pclose(input) == 0);
  std::ifstream output(path, std::ios::binary);
  close(file);
  const std::vector<unsigned char> binary(std::istreambuf_iterator<char>(output), {});
  return {context, {device_of(context)}, {binary}};
}

cl::Kernel build(const cl::Context& context, const Program& program) {
  const std::string options = "-w -cl-std=" + program.standard;
  const cl::Program built = load(context, print(program), options);
  built.build(options.c_str());
  return {built, "test"};
}

// Shared virtual memory, since an argument may point anywhere into it, and so may a pointer in memory.
class Allocations {
 public:
  explicit Allocations(const cl::CommandQueue& queue) : queue_(queue) {}
  Allocations(const Allocations&) = delete;
  ~Allocations() {
    for (void* start : all) clSVMFree(context_(), start);
  }

  uint8_t* upload(const void* bytes, size_t size) {
    void* start = clSVMAlloc(context_(), CL_MEM_READ_WRITE, size, 0);
    if (!start) throw cl::Error(CL_OUT_OF_RESOURCES, "clSVMAlloc");
    all.push_back(start);
    copy(start, bytes, size);
    return static_cast<uint8_t*>(start);
  }

  void copy(void* to, const void* from, size_t size) const {
    if (const cl_int error = clEnqueueSVMMemcpy(queue_(), CL_TRUE, to, from, size, 0, nullptr, nullptr))
      throw cl::Error(error, "clEnqueueSVMMemcpy");
  }

  std::vector<void*> all;

 private:
  const cl::CommandQueue& queue_;
  const cl::Context context_ = queue_.getInfo<CL_QUEUE_CONTEXT>();
};

Memory run_on_device(const cl::Context& context, const Program& program, Memory memory) {
  const cl::CommandQueue queue(context);
  cl::Kernel kernel = build(context, program);
  Allocations allocations(queue);
  std::vector<uint8_t*> starts(memory.size());
  for (size_t i = 0; i < memory.size(); ++i)
    if (program.arrays[i].is_global()) starts[i] = allocations.upload(memory[i].data(), memory[i].size());

  for (const Placement& placement : program.placements) {
    cl_uint position = 0;
    for (size_t i = 0; i < memory.size(); ++i) {
      const Array& array = program.arrays[i];
      if (array.space == Space::dynamic_local) kernel.setArg(position++, cl::Local(array.bytes()));
      if (!array.is_global()) continue;
      const Place place = placement.of(int(i));
      uint8_t* pointer = starts[place.array] + place.element * array.element_bytes();
      kernel.setArg(position++, array.is_indirect
                                    ? allocations.upload(static_cast<void*>(&pointer), sizeof pointer)
                                    : pointer);
    }
    for (int32_t argument : program.arguments) kernel.setArg(position++, argument);
    kernel.setSVMPointers(allocations.all);

    const Launch& launch = program.launch;
    cl::Event done;
    queue.enqueueNDRangeKernel(kernel, range(launch.offset, launch.dimensions),
                               range(launch.grid(), launch.dimensions),
                               range(launch.group, launch.dimensions), nullptr, &done);
    done.wait();
  }
  for (size_t i = 0; i < memory.size(); ++i)
    if (starts[i]) allocations.copy(memory[i].data(), starts[i], memory[i].size());
  return memory;
}

std::string first_difference(const Program& program, const Memory& actual, const Memory& expected) {
  for (size_t i = 0; i < actual.size(); ++i) {
    const size_t byte = std::ranges::mismatch(actual[i], expected[i]).in1 - actual[i].begin();
    if (byte == actual[i].size()) continue;
    const size_t size = program.arrays[i].element_bytes(), element = byte / size;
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

// Dropping a statement may leave a race, and such a program shows nothing.
bool shows_fault(const cl::Context& context, const Program& program) {
  try {
    return !find_fault(context, program).empty();
  } catch (const InvalidProgram&) {
    return false;
  }
}

void check_seeds(const cl::Context& context, const std::function<Program(uint32_t)>& generator) {
  const auto [first, last] = seed_range();
  REQUIRE(first <= last);
  for (uint32_t seed = first; seed <= last; ++seed) {
    INFO("seed " << seed);
    Program program = generator(seed);
    std::string fault = find_fault(context, program);
    if (!fault.empty() && std::getenv("TERCEL_TEST_REDUCE")) {
      reduce(program, [&] { return shows_fault(context, program); });
      fault = find_fault(context, program);
    }
    // Catch would break the source's lines.
    if (!fault.empty())
      fmt::print("// seed {}: {}\n{}\n", seed, fault.substr(0, fault.find('\n')), print(program));
    INFO(fault);
    CHECK(fault.empty());
  }
}

TEST_CASE("random kernels agree with an interpreter") {
  check_seeds(cl::Context(CL_DEVICE_TYPE_DEFAULT), generate);
}

TEST_CASE("random exchanges inside a wave agree with a lockstep interpreter", "[.][exchanges]") {
  const cl::Context context(CL_DEVICE_TYPE_DEFAULT);
  cl_uint wave_size = 0;
  device_of(context).getInfo(CL_DEVICE_WAVEFRONT_WIDTH_AMD, &wave_size);
  check_seeds(context, [&](uint32_t seed) { return generate_exchanges(seed, wave_size); });
}

}  // namespace
}  // namespace random_kernel
