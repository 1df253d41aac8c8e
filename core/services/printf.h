// Output from kernels. Each call's text is written whole, through the C library's streams.
#pragma once

#include <array>
#include <string>

#include "core/memory/memory.h"
#include "core/program/program_info.h"

namespace tercel {

// Where the kernels of one dispatch leave printf records: the hidden_printf_buffer argument.
class PrintfBuffer : Pinned {
 public:
  static constexpr size_t capacity = size_t{4} << 20;

  static Result<Ref<PrintfBuffer>> create(Device& device, const KernelInfo& kernel);
  PrintfBuffer(Ref<Allocation> memory, const KernelInfo& kernel);
  ~PrintfBuffer();

  std::byte* address() const { return memory_->base; }

  // Prints the records and empties the buffer. `formats` is ProgramInfo::printf_formats.
  void print(std::span<const std::string> formats);

 private:
  Ref<Allocation> memory_;
  uint32_t first_format_, format_count_;  // the kernel's
};

}  // namespace tercel
