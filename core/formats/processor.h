// Every gfx processor that the compiler knows. Devices present only those of core/formats/target.h.
#pragma once

#include "core/base/error.h"
#include "core/base/types.h"
#include "core/formats/target.h"

namespace tercel {

inline constexpr std::string_view isa_prefix = "amdgcn-amd-amdhsa--";  // a target id follows it

struct Processor {
  struct Limits {
    struct Registers {
      unsigned unit, total, addressable;  // how they are allocated, of a SIMD, and of a wave
    };

    unsigned local_bytes, local_banks;
    Registers scalar, vector;
  };

  Target version() const;
  Limits limits() const;

  std::string_view name;
  uint32_t elf_number;  // EF_AMDGPU_MACH
  bool has_xnack = false, has_sramecc = false;
};

std::span<const Processor> processors();

// Null if there is none.
const Processor* find_processor(uint32_t elf_number);

// A processor, and the modes that it is in or that code needs: "gfx90a:sramecc+:xnack-".
struct TargetId {
  enum class Mode : char { any = 0, off = '-', on = '+' };

  static Result<TargetId> parse(std::string_view text);
  static Result<TargetId> of_code_object(Bytes code);

  std::string text() const;
  bool runs_on(const TargetId& device) const;

  const Processor* processor;
  Mode sramecc = Mode::any, xnack = Mode::any;
};

}  // namespace tercel
