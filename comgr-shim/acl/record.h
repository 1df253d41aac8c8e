// A kernel's metadata symbol, in AMD's layout. docs/binaries.md describes it.
#pragma once

#include "comgr-shim/acl/entry.h"

namespace tercel::acl {

struct Record {
  // In all three structures, the sizes and pointers are filled in on writing.
  struct Argument {
    aclArgData fields;
    std::string name, type_name;
  };

  struct Format {
    aclPrintfFmt fields;
    std::vector<uint32_t> sizes;
    std::string text;
  };

  static Result<Record> read(Bytes bytes);
  std::string write() const;

  // The structures, one of zeros, and what they point to, as they would lie at `place`. If that is null, so
  // are the pointers.
  std::string argument_array(char* place) const;
  std::string format_array(char* place) const;

  aclMetadata fields;
  std::string name, device, vector_type_hint;
  std::vector<Argument> arguments;
  std::vector<Format> formats;
};

}  // namespace tercel::acl
