#include "test/hip/support.h"

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <numeric>

namespace {

// Runs before the managed variables are registered, which opens the devices.
[[gnu::constructor(101)]] void ask_for_two_devices() {
  if (const char* kind = getenv("TERCEL_DEVICE"))
    setenv("TERCEL_DEVICE", (std::string(kind) + "," + kind).c_str(), 1);
}

}  // namespace

DeviceInts::DeviceInts(const std::vector<int>& values) : bytes(values.size() * sizeof(int)) {
  OK(hipMalloc(&data, bytes));
  OK(hipMemcpy(data, values.data(), bytes, hipMemcpyHostToDevice));
}

std::vector<int> DeviceInts::read() const {
  std::vector<int> values(bytes / sizeof(int));
  OK(hipMemcpy(values.data(), data, bytes, hipMemcpyDeviceToHost));
  return values;
}

Gate::Gate(hipStream_t stream) {
  OK(call_on(stream, [open = open_] { open->wait(false); }));
}

void Gate::open() {
  *open_ = true;
  open_->notify_all();
}

hipError_t call_on(hipStream_t stream, std::function<void()> work) {
  using Work = std::function<void()>;
  auto call = [](void* data) { (*std::unique_ptr<Work>(static_cast<Work*>(data)))(); };
  return hipLaunchHostFunc(stream, call, new Work(std::move(work)));
}

std::vector<int> counting(size_t count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

std::string messages_of(const std::function<void()>& work) {
  struct Redirection {
    Redirection() { dup2(file, STDERR_FILENO); }
    ~Redirection() {
      dup2(saved, STDERR_FILENO);
      close(saved);
      close(file);
    }
    int saved = dup(STDERR_FILENO);
    int file = memfd_create("messages", 0);
  } redirection;
  work();
  return contents_of(("/proc/self/fd/" + std::to_string(redirection.file)).c_str());
}

std::string contents_of(const char* path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}
