// Follows scalar constants and addresses through a routine, to find where its jumps and calls go, and which
// registers it hands back changed.
#pragma once

#include "compiler/front/lifter/decode/decoder.h"
#include "compiler/front/lifter/decode/scalar_folder.h"

namespace tercel::lifter {

// Where compilers keep the stack. Nothing else is taken from their calling convention, except as a first
// guess.
inline constexpr unsigned return_address = 30, stack_pointer = 32, frame_pointer = 33;

// What compilers leave as they found it.
const Registers& usually_kept();

// The listing of the function at an address that is given its return address in a register. Null if that
// cannot be known yet, as in a recursion.
using Callees = llvm::function_ref<const Listing*(uint64_t entry, unsigned link)>;

// Decodes and traces a function, or a kernel if there is no `link`.
Result<Listing> trace(const Image& image, const Decoder& decoder, ScalarFolder& folder, uint64_t entry,
                      std::optional<unsigned> link, Callees callees);

}  // namespace tercel::lifter
