// The parts of the Toolchain interface, whose contracts they have.
#pragma once

#include "compiler/front/clang.h"
#include "core/program/toolchain.h"

namespace tercel::steps {

BuildResult run(const StepRequest& request);

Result<MetadataNode> metadata_of(Bytes code_object);
Result<std::vector<BitcodeSymbol>> symbols_of(Bytes bitcode);
Result<Disassembler> disassembler_for(std::string_view target);
Result<Symbolizer> symbolizer_for(Bytes object);
Result<HostCode> load_host_code(Bytes object);

// What run() divides its work into.

// Empty if it fails, and then the result's log says why.
Result<Blob> compile(const StepRequest& request, const BuildRequest& source, ClangJob job,
                     BuildResult& result);

// The steps whose inputs are IR.
Result<Blob> transform_ir(const StepRequest& request);

Result<std::string> ir_in_code_object(const StepRequest& request);
Result<std::string> listing_of(const StepRequest& request);

// Assembly for the kernels of a code object, with all that runs them. The devices define this.
Result<std::string> host_assembly(Bytes code_object, std::string_view level);

}  // namespace tercel::steps
