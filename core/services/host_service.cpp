#include "core/services/host_service.h"

#include <mutex>
#include <unordered_map>

#include "core/services/kernel_heap.h"
#include "core/services/printf_format.h"

namespace tercel {
namespace {

constexpr uint32_t printf_service = 2, heap_service = 3;
constexpr std::string_view service_names[] = {"reserved", "host function call", "printf", "device malloc",
                                              "address sanitizer"};

// A message comes in fragments. The first word of each is a descriptor, and up to seven words of data follow.
constexpr uint64_t begin_flag = 1, end_flag = 2;
constexpr int length_shift = 5, id_shift = 8;

using Message = std::vector<uint64_t>;

struct OpenMessages {
  std::mutex mutex;
  uint64_t last_id = 0;
  std::unordered_map<uint64_t, Message> by_id;
};

// A word whose low bit chooses stderr, the format, then the arguments. Strings are padded to whole words.
size_t print(const Message& message) {
  if (message.empty()) return 0;
  Bytes rest = std::as_bytes(std::span(message).subspan(1));
  std::string_view format = take_format(rest);
  std::string text = format_printf(format, [&](bool is_string) { return take_padded(rest, is_string); });
  write_whole((message.front() & 1) != 0 ? stderr : stdout, text);
  return text.size();
}

// The reply is the descriptor for the next fragment or, after the last, printf's result.
Result<uint64_t> serve_printf(const std::array<uint64_t, 8>& payload) {
  const uint64_t descriptor = payload[0];
  auto data = std::span(payload).subspan(1, (descriptor >> length_shift) & 7);
  auto& open = immortal<OpenMessages>();
  std::unique_lock lock(open.mutex);
  auto found = (descriptor & begin_flag) != 0 ? open.by_id.try_emplace(++open.last_id).first
                                              : open.by_id.find(descriptor >> id_shift);
  if (found == open.by_id.end()) {
    return fail(Errc::kernel_trap, "a kernel added to printf message {}, which is not open",
                descriptor >> id_shift);
  }
  found->second.insert(found->second.end(), data.begin(), data.end());
  if ((descriptor & end_flag) == 0) return found->first << id_shift;
  auto finished = open.by_id.extract(found);
  lock.unlock();
  return print(finished.mapped());
}

}  // namespace

Status serve_host_call(Device& device, uint32_t service, std::array<uint64_t, 8>& payload) {
  if (service != printf_service && service != heap_service) {
    return fail(Errc::kernel_trap, "a kernel asked for host service {} ({}), which is not supported", service,
                service < std::size(service_names) ? service_names[service] : "unknown");
  }
  payload[0] = TRY(service == heap_service ? serve_heap_request(device, payload[0], payload[1])
                                           : serve_printf(payload));
  payload[1] = 0;
  return {};
}

}  // namespace tercel
