// The seal on the binaries that Tercel writes: a trailer with their format's version and a checksum.
#pragma once

#include <optional>

#include "core/base/error.h"
#include "core/base/types.h"

namespace tercel::linking {

// An executable also holds these bytes in a section, so one that has lost its trailer is still known as ours.
inline constexpr std::string_view seal_magic = "\x7fTercel binary\r\n";

// The values are stored.
enum class Form : uint32_t {
  object = 1,
  library = 2,
  executable = 3,
  outline = 4,  // an executable whose machine code is yet to be made
};

struct Stored {
  Form form;
  Bytes payload;
};

Blob seal(const Stored& stored);

// Fails if the binary is Tercel's and is damaged. Empty if it is not Tercel's.
Result<std::optional<Stored>> unseal(Bytes binary);

}  // namespace tercel::linking
