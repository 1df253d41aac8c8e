// A statement's operands are given registers, and it is assembled, decoded and lifted as a function. The
// lanes that reach it are its EXEC.

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Target/TargetMachine.h>

#include "compiler/front/lifter/lifter.h"
#include "compiler/front/lifter/routine.h"
#include "compiler/front/lifter/rows/values.h"
#include "compiler/passes/passes.h"

namespace tercel::lifter {
namespace {

using llvm::CallInst, llvm::Function, llvm::InlineAsm, llvm::SmallVector, llvm::StringRef, llvm::Type,
    llvm::Value;

// The compilers that programs are written for name a 16-bit operand by its whole register.
Result<Blob> assemble(StringRef text, StringRef processor, unsigned wave_size) {
  constexpr const char* section_name = ".statement";
  Context context;
  llvm::Module module("", context);
  module.setTargetTriple(llvm::Triple("amdgcn-amd-amdhsa"));
  module.setModuleInlineAsm(fmt::format(".section {},\"ax\"\n{}\ns_endpgm\n", section_name, text.str()));
  std::string unused;
  std::unique_ptr<llvm::TargetMachine> machine(
      llvm::TargetRegistry::lookupTarget(module.getTargetTriple(), unused)
          ->createTargetMachine(module.getTargetTriple(), processor,
                                fmt::format("+wavefrontsize{},-real-true16", wave_size), {}, {}, {},
                                llvm::CodeGenOptLevel::None));
  module.setDataLayout(machine->createDataLayout());
  llvm::SmallString<0> file;
  llvm::raw_svector_ostream stream(file);
  llvm::legacy::PassManager passes;
  machine->addPassesToEmitFile(passes, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
  passes.run(module);
  TRY(context.take_errors());

  auto object = llvm::cantFail(llvm::object::ObjectFile::createObjectFile({file.str(), ""}));
  Blob code;
  for (llvm::object::SectionRef section : object->sections()) {
    if (!section.relocations().empty()) return fail(Errc::not_supported, "it names a symbol");
    if (llvm::cantFail(section.getName()) == section_name)
      code = to_blob(bytes_of(llvm::cantFail(section.getContents())));
  }
  return code;
}

class Statement {
 public:
  Statement(CallInst& call, StringRef processor, const Environment& environment)
      : call_(call),
        assembly_(llvm::cast<InlineAsm>(*call.getCalledOperand())),
        processor_(processor),
        environment_(environment) {}

  Status lift(Function& function) {
    reserve_named_registers();
    TRY(bind_operands());
    Blob code = TRY(assemble(TRY(substituted()), processor_, environment_.wave_size));
    Image image;
    image.segments.push_back({0, code.size(), code, true});
    Listing listing;
    TRY(Decoder(image, processor_, environment_.features, environment_.wave_size).follow(0, listing));

    Machine machine(function, environment_);
    current_machine = &machine;
    give_inputs(function);
    machine.is_exec_fixed = true;
    TRY(lift_routine(machine, listing, [&](const Decoded& decoded) {
      if (decoded.next != code.size()) return machine.refuse("it leaves the statement");
      take_outputs();
    }));
    run_passes(function, "instcombine<no-verify-fixpoint>,simplifycfg,adce");
    if (llvm::any_of(all<CallInst>(function), [](CallInst* it) { return calls(*it, marker::unset); }))
      return fail(Errc::not_supported, "it reads a register that it has not written");
    return {};
  }

 private:
  struct Binding {
    Operand place;
    std::string text;
    Type* type = nullptr;
    std::optional<unsigned> argument;  // none for an output
  };

  unsigned bits_in(Type* type) const { return call_.getDataLayout().getTypeSizeInBits(type); }

  void reserve(const Operand& operand) {
    for (unsigned i = 0; i < operand.count; ++i) taken_.set(operand.first + i);
  }

  void reserve_named_registers() {
    for (StringRef text : {assembly_.getAsmString(), assembly_.getConstraintString()}) {
      SmallVector<StringRef> words;
      llvm::SplitString(text, words, " \t\r\n,;{}()|-");
      for (StringRef word : words) reserve(Operand::parse(word));
    }
  }

  Result<std::string> allocate(char bank, Type* type) {
    unsigned count = type->isIntegerTy(1) ? environment_.wave_size / 32 : llvm::divideCeil(bits_in(type), 32);
    unsigned base = bank == 'v' ? unsigned{first_vgpr} : bank == 'a' ? unsigned{first_agpr} : 0;
    unsigned limit = bank == 's' ? unsigned{flat_scratch} : first_agpr - first_vgpr;
    for (unsigned first = 0; first + count <= limit; first += std::min(std::bit_ceil(count), 4U))
      if (llvm::none_of(llvm::seq(count), [&](unsigned i) { return taken_[base + first + i]; }))
        return count == 1 ? fmt::format("{}{}", bank, first)
                          : fmt::format("{}[{}:{}]", bank, first, first + count - 1);
    return fail(Errc::not_supported, "its operands need more than {} registers", limit);
  }

  Result<std::string> name_operand(StringRef code, const Binding& binding) {
    if (unsigned output = 0; !code.getAsInteger(10, output)) return bindings_.at(output).text;
    if (code.consume_front("{") && Operand::parse(code.drop_back()).kind == Operand::registers)
      return code.drop_back().str();
    if (code == "v" || code == "VA" || code == "a" || code == "s" || code == "r")
      return allocate(code == "r" ? 's' : llvm::toLower(code.front()), binding.type);
    Value* value = binding.argument ? call_.getArgOperand(*binding.argument) : nullptr;
    if (auto* integer = llvm::dyn_cast_or_null<llvm::ConstantInt>(value))
      return std::to_string(integer->getSExtValue());
    if (auto* real = llvm::dyn_cast_or_null<llvm::ConstantFP>(value))
      return fmt::format("{:#x}", real->getValue().bitcastToAPInt().getZExtValue());
    return fail(Errc::not_supported, "its constraint {} has no known meaning", code.str());
  }

  Status bind_operands() {
    unsigned arguments = 0;
    for (const InlineAsm::ConstraintInfo& constraint : assembly_.ParseConstraints()) {
      if (constraint.Type == InlineAsm::isClobber) {
        clobbers_memory_ |= constraint.Codes.front() == "{memory}";
        continue;
      }
      if (constraint.isIndirect || constraint.Codes.empty())
        return fail(Errc::not_supported, "it has an operand in memory");
      Binding binding{.type = call_.getType()};
      if (constraint.hasArg()) {
        binding.argument = arguments;
        binding.type = call_.getArgOperand(arguments++)->getType();
      } else if (binding.type->isStructTy()) {
        binding.type = binding.type->getStructElementType(bindings_.size());
      }
      binding.text = TRY(name_operand(constraint.Codes.front(), binding));
      binding.place = Operand::parse(binding.text);
      reserve(binding.place);
      bindings_.push_back(binding);
    }
    return {};
  }

  Result<std::string> substituted() const {
    std::string text;
    for (StringRef rest = assembly_.getAsmString();;) {
      text += rest.take_front(rest.find('$'));
      if (!rest.contains('$')) return text;
      rest = rest.split('$').second;
      if (rest.consume_front("$")) {
        text += '$';
      } else if (!rest.consume_front("{:uid}")) {
        bool in_braces = rest.consume_front("{");
        unsigned index = 0;
        if (rest.consumeInteger(10, index) || index >= bindings_.size() ||
            (in_braces && !rest.consume_front("}") && !rest.consume_front(":c}")))
          return fail(Errc::not_supported, "it names an operand in a way that has no known meaning");
        text += bindings_[index].text;
      }
    }
  }

  void give_inputs(Function& function) {
    Machine& machine = ir();
    machine.write_mask(machine.mask_register(exec), machine.getTrue());
    // Outputs come first, and start as 0. Inputs that are tied to them then take their place.
    for (const auto& [place, text, type, argument] : bindings_) {
      machine.commit();
      if (place.kind != Operand::registers || place.first == exec) continue;
      Value* value =
          argument ? static_cast<Value*>(function.getArg(*argument)) : llvm::Constant::getNullValue(type);
      if (type->isIntegerTy(1) && !place.is_vector()) {
        machine.write_mask(place, value);
        continue;
      }
      for (auto [i, word] : llvm::enumerate(machine.split(value, place.count)))
        machine.set(place.first + i, place.is_vector()
                                         ? word
                                         : call<U32>(llvm::Intrinsic::amdgcn_readfirstlane, U32(word)).value);
    }
    fence();
  }

  Value* output(const Binding& binding) {
    Machine& machine = ir();
    const Operand& place = binding.place;
    if (binding.type->isIntegerTy(1) && !place.is_vector()) return machine.read_mask(place);
    return machine.read_as(place, binding.type);
  }

  void take_outputs() {
    if (ir().mode != environment_.mode) return ir().refuse("it leaves the float mode changed");
    fence();
    SmallVector<Value*> values;
    for (const Binding& binding : bindings_)
      if (!binding.argument) values.push_back(output(binding));
    if (call_.getType()->isStructTy())
      ir().CreateAggregateRet(values.data(), values.size());
    else
      values.empty() ? ir().CreateRetVoid() : ir().CreateRet(values.front());
  }

  void fence() const {
    if (clobbers_memory_)
      ir().CreateFence(llvm::AtomicOrdering::SequentiallyConsistent, llvm::SyncScope::SingleThread);
  }

  CallInst& call_;
  const InlineAsm& assembly_;
  StringRef processor_;
  const Environment& environment_;
  Registers taken_;
  std::vector<Binding> bindings_;
  bool clobbers_memory_ = false;
};

}  // namespace

void lift_inline_assembly(KernelIr& kernel, std::string_view target) {
  llvm::Module& module = *kernel.module;
  drop_hardware_hints(module);
  SmallVector<CallInst*> statements;
  for (Function& function : module)
    llvm::copy_if(all<CallInst>(function), std::back_inserter(statements),
                  std::mem_fn(&CallInst::isInlineAsm));

  StringRef processor = StringRef(target).split(':').first;
  const Result<Environment> environment = bitcode_environment(kernel, target);
  for (CallInst* call : statements) {
    auto* function = Function::Create(call->getFunctionType(), Function::InternalLinkage, "assembly", module);
    function->setConvergent();
    const Status lifted = environment ? Statement(*call, processor, *environment).lift(*function)
                                      : Status(Failure(environment.error()));
    if (lifted) {
      replace(*call, llvm::IRBuilder<>(call).CreateCall(function, llvm::to_vector_of<Value*>(call->args())));
    } else {
      function->eraseFromParent();
      auto& old = llvm::cast<InlineAsm>(*call->getCalledOperand());
      call->setCalledOperand(InlineAsm::get(
          old.getFunctionType(), fmt::format("{} ; {}", old.getAsmString().str(), lifted.error().message),
          old.getConstraintString(), old.hasSideEffects()));
    }
  }
}

}  // namespace tercel::lifter
