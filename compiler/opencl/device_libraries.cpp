#include "compiler/opencl/device_libraries.h"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBuffer.h>

#include "compiler/opencl/front_end.h"

namespace tercel::opencl {
namespace {

using namespace llvm;

struct Library {
  std::string_view file, prefix;
};

// Each calls only into those after it.
constexpr Library libraries[] = {{"opencl.bc", ""}, {"ockl.bc", "__ockl_"}, {"ocml.bc", "__ocml_"}};

bool is_undefined(const Function& function) { return function.isDeclaration() && !function.isIntrinsic(); }

// Function bodies are read only when the linker asks for them.
Result<std::unique_ptr<Module>> open_library(const Library& library, const Module& program) {
  std::string path = fmt::format("{}/{}", TERCEL_DEVICE_LIBS, library.file);
  std::string what = "cannot read the device library " + path;
  auto file = TRY(checked(errorOrToExpected(MemoryBuffer::getFile(path, false, false)), Errc::system, what));
  auto module =
      TRY(checked(getOwningLazyBitcodeModule(std::move(file), program.getContext()), Errc::system, what));
  module->setDataLayout(program.getDataLayout());
  for (NamedMDNode& node : make_early_inc_range(module->named_metadata())) module->eraseNamedMetadata(&node);
  return module;
}

std::string without_address_spaces(StringRef name) {
  constexpr std::string_view qualifier = "U3AS";  // and one digit
  std::string signature = name.str();
  for (size_t at = 0; (at = signature.find(qualifier, at)) != std::string::npos;)
    signature.erase(at, qualifier.size() + 1);
  return signature;
}

void forward(Function& from, const Function& to) {
  IRBuilder<> builder(BasicBlock::Create(from.getContext(), "", &from));
  SmallVector<Value*> arguments;
  for (auto [argument, type] : zip(from.args(), to.getFunctionType()->params()))
    arguments.push_back(type->isPointerTy() ? builder.CreateAddrSpaceCast(&argument, type) : &argument);
  Value* result = builder.CreateCall(
      from.getParent()->getOrInsertFunction(to.getName(), to.getFunctionType(), to.getAttributes()),
      arguments);
  builder.CreateRet(from.getReturnType()->isVoidTy() ? nullptr : result);
  from.setLinkage(GlobalValue::InternalLinkage);
}

// The library mangles a generic pointer with "U3AS0", as clang once did, and has C11 atomics on no other kind
// of pointer. A built-in that it lacks calls the generic form that differs only in address spaces.
void forward_to_generic_forms(Module& program, const Module& library) {
  StringMap<const Function*> generic;
  for (Function& function : program) {
    StringRef name = function.getName();
    if (!is_undefined(function) || !name.starts_with("_Z") || library.getNamedValue(name)) continue;
    if (generic.empty())
      for (const Function& candidate : library)
        if (candidate.getName().contains("U3AS0"))
          generic[without_address_spaces(candidate.getName())] = &candidate;
    if (const Function* form = generic.lookup(without_address_spaces(name))) forward(function, *form);
  }
}

void define_controls(Module& program, const Target& target) {
  auto flag = [&](StringRef name) {
    auto* value = mdconst::extract_or_null<ConstantInt>(program.getModuleFlag(name));
    return value && !value->isZero();
  };
  const std::pair<StringRef, unsigned> controls[] = {
      {"__oclc_ABI_version", 500},
      {"__oclc_ISA_version", target.major * 1000 + target.minor * 100 + target.stepping},
      {"__oclc_wavefrontsize64", target.wave_size() == 64},
      {"__oclc_daz_opt", false},
      {"__oclc_finite_only_opt", flag(finite_math_flag)},
      {"__oclc_unsafe_math_opt", flag(unsafe_math_flag)},
      // Off selects llvm.sqrt, which this LLVM rounds correctly by itself.
      {"__oclc_correctly_rounded_sqrt32", false},
  };
  for (auto [name, value] : controls) {
    GlobalVariable* control = program.getNamedGlobal(name);
    if (!control || !control->isDeclaration()) continue;
    control->setInitializer(ConstantInt::get(control->getValueType(), value));
    control->setLinkage(GlobalValue::InternalLinkage);
  }
}

}  // namespace

Status link_device_libraries(Context& context, Module& program, const Target& target) {
  for (const Library& library : libraries) {
    auto wanted = [&](Function& it) { return is_undefined(it) && it.getName().starts_with(library.prefix); };
    if (none_of(program, wanted)) continue;
    std::unique_ptr<Module> module = TRY(open_library(library, program));
    forward_to_generic_forms(program, *module);
    Linker::linkModules(program, std::move(module), Linker::LinkOnlyNeeded);
    TRY(context.take_errors());
  }
  define_controls(program, target);
  return {};
}

}  // namespace tercel::opencl
