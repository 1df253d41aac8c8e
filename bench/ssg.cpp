// Reads a file into a buffer through cl_amd_liquid_flash, in turns with a pread loop into host memory.
// Usage: tercel run bench-ssg [MIB [ROUNDS]]. The file is made in the current folder, and removed.
#define CL_TARGET_OPENCL_VERSION 300

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <numeric>

#include "bench/statistics.h"
#include "include/tercel/cl_amd.h"

namespace {

constexpr size_t mib = size_t{1} << 20;

void require(bool condition, const char* what) {
  if (condition) return;
  fmt::print(stderr, "bench-ssg: cannot {}\n", what);
  std::exit(1);
}

// Each 8 bytes hold their own index.
std::vector<uint64_t> part_at(size_t offset) {
  std::vector<uint64_t> words(mib / sizeof(uint64_t));
  std::iota(words.begin(), words.end(), offset / sizeof(uint64_t));
  return words;
}

int make_file(size_t size) {
  int file = open(".", O_TMPFILE | O_RDWR, 0600);
  require(file >= 0, "make a file in the current folder");
  for (size_t offset = 0; offset < size; offset += mib)
    require(write(file, part_at(offset).data(), mib) == mib, "write the file");
  require(fsync(file) == 0, "write the file");
  return file;
}

double peak_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

double seconds_of(auto work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class SsgReader {
 public:
  SsgReader(int file, size_t size) : size_(size) {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    clGetPlatformIDs(1, &platform, nullptr);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, nullptr);
    auto create = reinterpret_cast<clCreateSsgFileObjectAMD_fn>(
        clGetExtensionFunctionAddressForPlatform(platform, "clCreateSsgFileObjectAMD"));
    read_ = reinterpret_cast<clEnqueueReadSsgFileAMD_fn>(
        clGetExtensionFunctionAddressForPlatform(platform, "clEnqueueReadSsgFileAMD"));
    require(create && read_, "find cl_amd_liquid_flash");
    cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    queue_ = clCreateCommandQueueWithProperties(context, device, nullptr, nullptr);
    buffer_ = clCreateBuffer(context, CL_MEM_READ_WRITE, size, nullptr, nullptr);
    file_ =
        create(context, CL_FILE_READ_ONLY_AMD, (L"/proc/self/fd/" + std::to_wstring(file)).c_str(), nullptr);
    cl_bool unified = CL_FALSE;
    clGetDeviceInfo(device, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, nullptr);
    host_mib = unified ? size / mib : 0;
  }

  void read() const {
    require(read_(queue_, buffer_, CL_TRUE, 0, size_, file_, 0, 0, nullptr, nullptr) == CL_SUCCESS,
            "read through SSG");
  }

  void verify() const {
    std::vector<uint64_t> words(mib / sizeof(uint64_t));
    for (size_t offset = 0; offset < size_; offset += mib) {
      clEnqueueReadBuffer(queue_, buffer_, CL_TRUE, offset, mib, words.data(), 0, nullptr, nullptr);
      require(words == part_at(offset), "find the file's contents in the buffer");
    }
  }

  size_t host_mib;  // what the buffer takes of the host's memory

 private:
  size_t size_;
  clEnqueueReadSsgFileAMD_fn read_;
  cl_command_queue queue_;
  cl_mem buffer_;
  cl_file_amd file_;
};

}  // namespace

int main(int argc, char** argv) {
  const size_t size = (argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 2048) * mib;
  const size_t rounds = argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 9;
  require(size && rounds, "take that size or number of rounds");
  setlinebuf(stdout);
  const int file = make_file(size);
  const SsgReader ssg(file, size);
  const double before = peak_mib();
  ssg.read();
  fmt::print("memory beyond the buffer: {:.1f} MiB\n",
             peak_mib() - before - static_cast<double>(ssg.host_mib));
  ssg.verify();

  // Huge pages, as the cpu device's buffers have.
  void* host = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(host != MAP_FAILED, "allocate the host's memory");
  madvise(host, size, MADV_HUGEPAGE);
  std::memset(host, 0, size);
  auto plain = [&] {
    for (size_t offset = 0; offset < size; offset += mib)
      require(pread(file, static_cast<char*>(host) + offset, mib, offset) == mib, "read the file");
  };

  for (bool cached : {true, false}) {
    auto speed_of = [&](auto reader) {
      if (!cached) posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
      return static_cast<double>(size) / 1e9 / seconds_of(reader);
    };
    std::vector<double> ours, theirs, ratios;
    for (size_t round = 0; round < rounds; ++round) {
      // Each goes first in every other round.
      if (round % 2) theirs.push_back(speed_of(plain));
      ours.push_back(speed_of([&] { ssg.read(); }));
      if (round % 2 == 0) theirs.push_back(speed_of(plain));
      ratios.push_back(ours.back() / theirs.back());
    }
    using bench::quantile;
    fmt::print("{}: SSG {:.2f} GB/s, pread {:.2f} GB/s, ratio {:.2f} (quartiles {:.2f} and {:.2f})\n",
               cached ? "from the page cache" : "from the disk", quantile(ours, 0.5), quantile(theirs, 0.5),
               quantile(ratios, 0.5), quantile(ratios, 0.25), quantile(ratios, 0.75));
  }
}
