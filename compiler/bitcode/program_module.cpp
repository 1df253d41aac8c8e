#include "compiler/bitcode/program_module.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/Linker/Linker.h>

#include "compiler/image_limits.h"

namespace tercel::bitcode {
namespace {

using namespace llvm;

Result<std::unique_ptr<Module>> read_modules(Context& context, const CodeObject& object) {
  std::unique_ptr<Module> program;
  for (Bytes bytes : object.bitcode) {
    auto module = TRY(checked(getLazyBitcodeModule(buffer_of(bytes), context), Errc::invalid_code,
                              "the embedded bitcode is damaged"));
    if (!module->getTargetTriple().isAMDGCN())
      return fail(Errc::invalid_code, "the embedded bitcode is for {}", module->getTargetTriple().str());
    if (object.bitcode.size() > 1)
      TRY(checked(module->materializeAll(), Errc::invalid_code, "the embedded bitcode is damaged"));
    if (!program)
      program = std::move(module);
    else if (Linker::linkModules(*program, std::move(module)))
      TRY(context.take_errors());
  }
  return program;
}

// Leaves only real variables and functions.
void drop_linker_constructs(Module& module) {
  for (GlobalVariable& variable : make_early_inc_range(module.globals()))
    if (variable.getName().starts_with("llvm.") && variable.use_empty()) variable.eraseFromParent();
  for (GlobalAlias& alias : module.aliases()) alias.replaceAllUsesWith(alias.getAliasee());
  for (GlobalObject& object : module.global_objects()) object.setComdat(nullptr);
}

bool starts_zeroed(const GlobalVariable& variable) {
  return variable.getInitializer()->isNullValue() || isa<UndefValue>(variable.getInitializer());
}

// The linker leaves only a symbol of default visibility to the loader.
bool is_import(const GlobalVariable& variable) {
  return variable.getSection() == all_devices_section ||
         (variable.isDeclaration() && variable.hasExternalLinkage() && variable.hasDefaultVisibility() &&
          variable.getAddressSpace() != local_as);
}

Status place_variables(ProgramModule& program, bool zeroed, uint64_t limit) {
  const DataLayout& layout = program.module->getDataLayout();
  for (GlobalVariable& variable : program.module->globals()) {
    if (variable.isDeclaration() || variable.getAddressSpace() == local_as ||
        starts_zeroed(variable) != zeroed)
      continue;
    uint64_t offset = alignTo(program.image_bytes, layout.getPreferredAlign(&variable));
    uint64_t size = layout.getTypeAllocSize(variable.getValueType());
    if (size > limit || offset + size > limit)
      return fail(Errc::out_of_memory, "variable {} takes the program's {} data past the limit of {} bytes",
                  variable.getName().str(), zeroed ? "static" : "initialized", limit);
    program.variable_offsets[&variable] = offset;
    program.image_bytes = offset + std::max<uint64_t>(size, 1);
  }
  return {};
}

}  // namespace

Result<ProgramModule> ProgramModule::load(Context& context, const CodeObject& object) {
  ProgramModule program;
  program.module = TRY(read_modules(context, object));
  drop_linker_constructs(*program.module);

  program.image_bytes = object.descriptors.size() * kernel_descriptor_bytes;
  for (GlobalVariable& variable : make_filter_range(program.module->globals(), is_import)) {
    program.import_offsets[&variable] = program.image_bytes;
    program.image_bytes += sizeof(uint64_t);
  }
  TRY(place_variables(program, false, max_initialized_bytes));
  program.initialized_bytes = program.image_bytes;
  TRY(place_variables(program, true, max_image_bytes));

  // Even, because an odd pointer to a member function means that it is virtual.
  uint64_t address = 0;
  for (const Function& function : *program.module) program.function_addresses[&function] = address += 16;
  return program;
}

}  // namespace tercel::bitcode
