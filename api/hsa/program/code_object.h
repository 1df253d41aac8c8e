// Code that has not been loaded. Both forms hold a copy of the program's bytes.
#pragma once

#include "api/hsa/program/symbol.h"

namespace tercel::hsa {

struct CodeReader {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER;
  static constexpr const char* noun = "code object reader";

  Blob bytes;
};

struct CodeSymbol : Symbol {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_CODE_SYMBOL;
  static constexpr const char* noun = "symbol of a code object";
};

struct CodeObject : Pinned {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
  static constexpr const char* noun = "code object";

  Blob bytes;
  ProgramInfo info;
  std::vector<CodeSymbol> symbols;
};

Status create_code_object(Blob bytes, hsa_code_object_t* result);

// For the last hsa_shut_down().
void release_code_objects();

}  // namespace tercel::hsa
