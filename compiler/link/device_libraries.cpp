#include "compiler/link/device_libraries.h"

#include <fmt/ranges.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Object/Archive.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>

#include "compiler/front/clang.h"
#include "compiler/workarounds/device_libraries.h"

extern "C" const std::byte builtin_archive_begin[], builtin_archive_end[];

namespace tercel::linking {
namespace {

using namespace llvm;

// Function bodies are read only when the linker asks for them.
Result<std::unique_ptr<Module>> open_library(MemoryBufferRef bitcode, const Module& program) {
  auto module = TRY(checked(getLazyBitcodeModule(bitcode, program.getContext()), Errc::system,
                            "a device library is damaged"));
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

// Defines a built-in as the library's `to`, whose pointers may be of other address spaces: an event_t is
// private there.
void forward(Function& from, StringRef name, const Function& to) {
  if (from.getName() == name) from.setName(name + ".forward");
  IRBuilder<> builder(BasicBlock::Create(from.getContext(), "", &from));
  auto as = [&](Value* value, Type* type) {
    return type->isPointerTy() ? builder.CreateAddrSpaceCast(value, type) : value;
  };
  SmallVector<Value*> arguments;
  for (auto [argument, type] : zip(from.args(), to.getFunctionType()->params()))
    arguments.push_back(as(&argument, type));
  Value* result = builder.CreateCall(
      from.getParent()->getOrInsertFunction(name, to.getFunctionType(), to.getAttributes()), arguments);
  builder.CreateRet(from.getReturnType()->isVoidTy() ? nullptr : as(result, from.getReturnType()));
  from.setLinkage(GlobalValue::InternalLinkage);
}

bool differ_in_address_spaces(const FunctionType* a, const FunctionType* b) {
  auto alike = [](Type* x, Type* y) { return x == y || (x->isPointerTy() && y->isPointerTy()); };
  return a != b && std::ranges::equal(a->subtypes(), b->subtypes(), alike);
}

// Where each symbol is in the archive that the build splits the libraries into.
class BuiltinIndex {
 public:
  struct Entry {
    StringRef name, part;
  };

  BuiltinIndex() {
    auto archive = cantFail(object::Archive::create(buffer_of({builtin_archive_begin, builtin_archive_end})));
    for (const object::Archive::Symbol& symbol : archive->symbols()) {
      Entry entry{symbol.getName(), cantFail(cantFail(symbol.getMember()).getBuffer())};
      exact_[entry.name] = entry;
      if (entry.name.contains("U3AS0")) generic_[without_address_spaces(entry.name)] = entry;
    }
  }

  // The libraries have C11 atomics on generic pointers only. A built-in that they lack gets the generic form
  // that differs only in address spaces. Older ones mangle such a pointer with "U3AS0", and later ones bare.
  Entry find(StringRef name) const {
    const std::string bare = without_address_spaces(name);
    const Entry generic = generic_.contains(bare) ? generic_.lookup(bare) : exact_.lookup(bare);
    return exact_.lookup_or(name, generic);
  }

 private:
  DenseMap<StringRef, Entry> exact_;
  StringMap<Entry> generic_;
};

// A built-in may call one in any other part, so each round can call for another.
Status link_builtins(Context& context, Module& program) {
  Linker linker(program);
  for (StringSet<> asked;;) {
    MapVector<const char*, std::unique_ptr<Module>> parts;
    for (GlobalObject& object : program.global_objects()) {
      if (!object.isDeclaration() || !asked.insert(object.getName()).second) continue;
      auto* function = dyn_cast<Function>(&object);
      if (function && workarounds::define_in_place_of_library(*function)) continue;
      auto [name, bitcode] = immortal<BuiltinIndex>().find(object.getName());
      if (name.empty()) continue;
      std::unique_ptr<Module>& part = parts[bitcode.data()];
      if (!part) part = TRY(open_library({bitcode, ""}, program));
      const auto* found = dyn_cast<Function>(part->getNamedValue(name)->getAliaseeObject());
      if (function && found &&
          (name != object.getName() ||
           differ_in_address_spaces(function->getFunctionType(), found->getFunctionType())))
        forward(*function, name, *found);
    }
    if (parts.empty()) return {};
    for (auto& [start, part] : parts) linker.linkInModule(std::move(part), Linker::LinkOnlyNeeded);
    TRY(context.take_errors());
  }
}

void define_controls(Module& program, const Target& target) {
  auto flag = [&](StringRef name, unsigned absent = 0) -> unsigned {
    auto* value = mdconst::extract_or_null<ConstantInt>(program.getModuleFlag(name));
    return value ? value->getZExtValue() : absent;
  };
  const bool is_wave64 = flag(wave64_flag, target.wave_size() == 64);
  const std::pair<StringRef, unsigned> controls[] = {
      {"__oclc_ABI_version", flag(version_flag, 500)},
      {"__oclc_ISA_version", target.major * 1000 + target.minor * 100 + target.stepping},
      {"__oclc_wavefrontsize64", is_wave64},
      {"__oclc_wavefrontsize_log2", is_wave64 ? 6 : 5},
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

// Dynamic shared memory is only ever declared.
Status check_defined(const Module& program) {
  std::vector<std::string> missing;
  for (const GlobalObject& object : program.global_objects())
    if (object.isDeclaration() && object.getAddressSpace() != local_as &&
        !object.getName().starts_with("llvm."))
      missing.push_back(demangle(object.getName()));
  if (missing.empty()) return {};
  return fail(Errc::compile_failed, "undefined reference to '{}'", fmt::join(missing, "', '"));
}

}  // namespace

void internalise(Module& program) {
  for (GlobalAlias& alias : make_early_inc_range(program.aliases())) {
    alias.replaceAllUsesWith(alias.getAliasee());
    alias.eraseFromParent();
  }
  for (Function& function : program)
    if (!function.isDeclaration() && function.getCallingConv() != CallingConv::AMDGPU_KERNEL)
      function.setLinkage(GlobalValue::InternalLinkage);
  ModuleAnalysisManager unused;
  GlobalDCEPass().run(program, unused);
}

Status link_device_libraries(Context& context, Module& program, const Target& target) {
  TRY(link_builtins(context, program));
  workarounds::correct_linked_libraries(program);
  define_controls(program, target);
  // The inliner wants callers and callees to agree on the processor.
  for (Function& function : program)
    if (!function.isDeclaration()) function.addFnAttr("target-cpu", target.name);
  return {};
}

Status link_whole(Context& context, Module& program, const Target& target) {
  TRY(link_device_libraries(context, program, target));
  internalise(program);
  return check_defined(program);
}

}  // namespace tercel::linking
