// Launches a kernel of tiers.cl once, on a word for each work-item, and prints a digest of the words.
// Usage: digest SOURCE.cl|CODE_OBJECT KERNEL GROUPS_X GROUPS_Y GROUP_X GROUP_Y N [handler]

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 200
#include <CL/opencl.hpp>
#include <csignal>
#include <cstdio>
#include <fstream>

namespace {

cl::Program load(const std::string& path) {
  std::ifstream file(path);
  const std::vector<unsigned char> bytes(std::istreambuf_iterator<char>(file), {});
  if (path.ends_with(".cl")) return {std::string(bytes.begin(), bytes.end())};
  return {cl::Context::getDefault(), {cl::Device::getDefault()}, {bytes}};
}

}  // namespace

int main(int argc, char** argv) try {
  auto number = [&](int index) -> size_t { return std::stoul(argv[index]); };
  // As Python's, it only takes note.
  if (argc > 8) std::signal(SIGINT, [](int) {});

  const cl::Program program = load(argv[1]);
  program.build();
  const size_t width = number(3) * number(5), height = number(4) * number(6);
  std::vector<uint32_t> words(width * height);
  const cl::Buffer out(words.begin(), words.end(), /*readOnly=*/false);
  cl::KernelFunctor<cl::Buffer, cl_uint> kernel(program, argv[2]);
  kernel(cl::EnqueueArgs(cl::NDRange(width, height), cl::NDRange(number(5), number(6))), out, number(7));
  cl::copy(out, words.begin(), words.end());

  uint32_t digest = 0;
  for (uint32_t word : words) digest = digest * 16777619 + word;
  std::printf("digest %08x\n", digest);
} catch (const std::exception& error) {
  std::printf("%s failed\n", error.what());
  return 1;
}
