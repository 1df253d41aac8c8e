#include "core/services/printf.h"

#include <algorithm>
#include <cstring>

#include "core/base/log.h"
#include "core/base/reading.h"
#include "core/services/printf_format.h"

namespace tercel {
namespace {

// The start of the buffer, as the device libraries' __printf_alloc reads it. Records follow, unaligned.
struct BufferHeader {
  uint32_t used;      // by records
  uint32_t capacity;  // this header included
};

constexpr BufferHeader empty_header{.used = 0, .capacity = PrintfBuffer::capacity};

std::string format_record(const PrintfFormat& format, Bytes arguments) {
  auto size = format.argument_bytes.begin();
  return format_printf(format.text, [&](bool) -> std::optional<Bytes> {
    if (size == format.argument_bytes.end()) return {};
    Bytes argument = arguments.first(*size);
    arguments = arguments.subspan(*size++);
    return argument;
  });
}

// What a run of records says, up to the first that is damaged.
struct Output {
  std::string out, err;
  Bytes unread;
  size_t largest_record = 0;  // that the kernel is known to ask for
};

// OpenCL's record is a format's 32-bit id and then its arguments.
Output read_numbered(Bytes records, const std::map<uint32_t, PrintfFormat>& formats) {
  Output output;
  for (const auto& [id, format] : formats)
    output.largest_record = std::max(output.largest_record, format.record_bytes);
  while (std::optional id = read_at<uint32_t>(records, 0)) {
    auto found = formats.find(*id);
    if (found == formats.end() || found->second.record_bytes > records.size()) break;
    output.out += format_record(found->second, records.subspan(sizeof *id));
    records = records.subspan(found->second.record_bytes);
  }
  output.unread = records;
  return output;
}

// HIP's record is a word with two flags and its size, then a format's hash or its text, then its arguments.
Output read_hashed(Bytes records, const std::map<uint64_t, std::string_view>& formats) {
  constexpr uint32_t stderr_flag = 1, hashed_flag = 2, size_shift = 2;
  Output output;
  while (std::optional control = read_at<uint32_t>(records, 0)) {
    const size_t size = *control >> size_shift;
    std::optional hash = read_at<uint64_t>(records, sizeof *control);
    if (!hash || size < sizeof *control + sizeof *hash || size > records.size()) break;
    const bool is_hashed = (*control & hashed_flag) != 0;
    if (is_hashed && !formats.contains(*hash)) break;
    Bytes rest = records.first(size).subspan(sizeof *control + (is_hashed ? sizeof *hash : 0));
    std::string_view format = is_hashed ? formats.at(*hash) : take_format(rest);
    // The compiler copies a string only if it can see the format. Otherwise there is just an address.
    auto next = [&](bool is_string) {
      std::optional<Bytes> argument = take_padded(rest, is_string && is_hashed);
      return is_string && !is_hashed ? std::nullopt : argument;
    };
    ((*control & stderr_flag) != 0 ? output.err : output.out) += format_printf(format, next);
    output.largest_record = std::max(output.largest_record, size);
    records = records.subspan(size);
  }
  output.unread = records;
  return output;
}

// `own` are the formats of the kernel's object, among `all` of the program's.
Output read_records(Bytes records, std::span<const std::string> own, std::span<const std::string> all) {
  if (!parse_hashed_formats(own).empty()) return read_hashed(records, parse_hashed_formats(all));
  // Each object that was linked in numbers its formats from 1, so the kernel's own come first.
  std::map<uint32_t, PrintfFormat> formats = parse_formats(own);
  if (own.size() < all.size()) formats.merge(parse_formats(all));
  return read_numbered(records, formats);
}

}  // namespace

Result<Ref<PrintfBuffer>> PrintfBuffer::create(Device& device, const KernelInfo& kernel) {
  return std::make_shared<PrintfBuffer>(TRY(address_space().allocate(device, MemoryKind::managed, capacity)),
                                        kernel);
}

PrintfBuffer::PrintfBuffer(Ref<Allocation> memory, const KernelInfo& kernel)
    : memory_(std::move(memory)), first_format_(kernel.first_format), format_count_(kernel.format_count) {
  std::memcpy(address(), &empty_header, sizeof(BufferHeader));
}

PrintfBuffer::~PrintfBuffer() { std::ignore = address_space().remove(*memory_); }

void PrintfBuffer::print(std::span<const std::string> formats) {
  BufferHeader header{};
  std::memcpy(&header, address(), sizeof header);
  std::memcpy(address(), &empty_header, sizeof header);
  if (header.used == 0) return;

  constexpr size_t room = capacity - sizeof(BufferHeader);
  const size_t used = std::min<size_t>(header.used, room);
  const Output output = read_records({address() + sizeof(BufferHeader), used},
                                     formats.subspan(first_format_, format_count_), formats);
  write_whole(stdout, output.out);
  write_whole(stderr, output.err);

  if (!output.unread.empty()) {
    log_error("printf",
              fmt::format("the last {} bytes of a kernel's output are damaged", output.unread.size()));
  }
  // A call that finds no room leaves no trace, so all that can be known is that one would not have fitted.
  if (output.largest_record > room - used) {
    log_error(
        "printf",
        fmt::format("a kernel filled its buffer of {} bytes; calls after that printed nothing", capacity));
  }
}

}  // namespace tercel
