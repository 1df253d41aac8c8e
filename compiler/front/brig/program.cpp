#include <llvm/IR/Constants.h>

#include "compiler/front/brig/program.h"

#include "compiler/container/code_object.h"
#include "compiler/support.h"

namespace tercel::brig {
namespace {

using enum FinalizeResult::Outcome;
using llvm::GlobalValue;

constexpr uint64_t kernarg_unit = 16;

// What all declarations of one name must agree on.
std::string signature_of(const Symbol& symbol) {
  const auto& [module, entry] = symbol;
  if (entry.is_variable()) {
    Variable variable = module->variable(entry);
    return fmt::format("{} {} {}", variable.type.code, std::to_underlying(variable.segment),
                       variable.per_program);
  }
  Routine routine = module->routine(entry);
  std::string text = std::to_string(std::to_underlying(entry.kind));
  for (const auto* list : {&routine.outputs, &routine.inputs}) {
    text += ';';
    for (const Entry& argument : *list)
      text += fmt::format(" {}:{}", module->variable(argument).type.code, module->variable(argument).size);
  }
  return text;
}

}  // namespace

Program::Program(const FinalizeRequest& request) : request(request) {
  using enum FinalizeRequest::Rounding;
  FinalizeRequest::Rounding rounding = request.rounding;
  for (Bytes bytes : request.modules) {
    const Module& module = modules_.emplace_back(bytes);
    if (module.large_model != request.large_model)
      refuse<incompatible>("{} is not for the program's machine model", module.name);
    if (module.full_profile != request.full_profile)
      refuse<incompatible>("{} is not for the program's profile", module.name);
    if (rounding == unspecified) rounding = module.rounding;
    if (module.rounding != unspecified && module.rounding != rounding)
      refuse<incompatible>("{} does not have the program's default rounding", module.name);
    for (const Entry& entry : module.symbols) declare({&module, entry});
  }
  rounds_to_zero = rounding == zero;
}

void Program::declare(const Symbol& symbol) {
  Declaration added = symbol.declaration();
  if (!added.is_top_level) refuse("{} has no linkage", added.name);
  auto [known, is_new] = symbols_.emplace(added.name, symbol);
  if (signature_of(symbol) != signature_of(known->second))
    refuse<symbol_mismatch>("{} has been declared differently", added.name);
  if (is_new || !added.is_definition) return;
  if (known->second.declaration().is_definition) refuse<symbol_mismatch>("{} is defined twice", added.name);
  known->second = symbol;
}

Symbol Program::resolve(const Symbol& symbol) const {
  Declaration declaration = symbol.declaration();
  auto found = declaration.is_top_level ? symbols_.find(declaration.name) : symbols_.end();
  return found == symbols_.end() ? symbol : found->second;
}

void Program::start(llvm::Module& output, unsigned lanes) {
  if (!request.large_model) refuse<failed>("the small machine model is not supported");
  output_ = &output;
  wave_size = lanes;
  for (const auto& [name, symbol] : symbols_) {
    if (!symbol.declaration().is_definition) continue;
    if (symbol.entry.kind == Kind::kernel) function(symbol);
    if (symbol.entry.is_routine()) continue;
    Variable variable = symbol.module->variable(symbol.entry);
    if (variable.segment == Segment::priv) {
      private_offsets[name] = align_up(private_bytes, variable.alignment);
      private_bytes = private_offsets[name] + variable.size;
    } else if (variable.segment != Segment::group) {
      global(symbol);
    }
  }
}

std::optional<Program::Pending> Program::take_pending() {
  if (pending_.empty()) return {};
  const Pending last = pending_.back();
  pending_.pop_back();
  return last;
}

llvm::GlobalVariable* Program::global(const Symbol& symbol) {
  llvm::GlobalObject*& made = made_[symbol.entry.bytes.data()];
  if (made) return llvm::cast<llvm::GlobalVariable>(made);
  Variable variable = symbol.module->variable(symbol.entry);
  const bool in_group = variable.segment == Segment::group, exported = variable.is_top_level && !in_group;
  if (in_group && !variable.is_definition) refuse<failed>("no module defines {}", variable.name);

  auto* type = llvm::ArrayType::get(llvm::Type::getInt8Ty(output_->getContext()), variable.size);
  llvm::Constant* initial = nullptr;
  if (in_group)
    initial = llvm::PoisonValue::get(type);
  else if (variable.initializer)
    initial = llvm::ConstantDataArray::getString(output_->getContext(),
                                                 text_of(symbol.module->initial_value(variable)), false);
  else if (variable.is_definition)
    initial = llvm::Constant::getNullValue(type);
  auto* global = new llvm::GlobalVariable(
      *output_, type, false,
      exported || !initial ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage, initial,
      variable.name, nullptr, GlobalValue::NotThreadLocal, address_space_of(variable.segment), exported);
  global->setAlignment(llvm::Align(variable.alignment));
  if (exported && variable.per_program) global->setSection(all_devices_section);
  made = global;
  return global;
}

llvm::Function* Program::function(const Symbol& symbol) {
  llvm::GlobalObject*& made = made_[symbol.entry.bytes.data()];
  if (made) return llvm::cast<llvm::Function>(made);
  Routine routine = symbol.module->routine(symbol.entry);
  if (!routine.is_definition) refuse<failed>("no module defines {}", routine.name);

  llvm::LLVMContext& context = output_->getContext();
  const uint64_t kernarg_bytes = routine.is_kernel ? kernarg_offsets(*symbol.module, routine).back() : 0;
  std::vector<llvm::Type*> parameters(
      routine.is_kernel ? kernarg_bytes > 0 : 1 + routine.outputs.size() + routine.inputs.size(),
      llvm::PointerType::get(context, routine.is_kernel ? constant_as : private_as));
  auto* function = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context), parameters, false),
      routine.is_kernel ? GlobalValue::ExternalLinkage : GlobalValue::InternalLinkage, routine.name, output_);
  function->setConvergent();
  function->setDoesNotThrow();
  if (routine.is_kernel) {
    function->setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
    function->addFnAttr("amdgpu-flat-work-group-size", "1,1024");
    function->addFnAttr("amdgpu-no-implicitarg-ptr");  // HSAIL has no hidden arguments
  }
  if (kernarg_bytes) {
    uint64_t alignment = kernarg_unit;
    for (const Entry& input : routine.inputs)
      alignment = std::max(alignment, symbol.module->variable(input).alignment);
    function->addParamAttrs(
        0, llvm::AttrBuilder(context)
               .addByRefAttr(llvm::ArrayType::get(llvm::Type::getInt8Ty(context), kernarg_bytes))
               .addAlignmentAttr(alignment));
  }
  pending_.push_back({symbol, function});
  made = function;
  return function;
}

void Program::check_directive(const Module& module, const Entry& directive) const {
  const LaunchPromises& promises = request.promises;
  const struct {
    const char* name;
    std::span<const uint64_t> promised;
    bool is_limit = false;
  } directives[] = {
      {"maxdynamicgroupsize", {&promises.max_dynamic_group_bytes, 1}, true},
      {"maxflatgridsize", {&promises.max_grid_items, 1}, true},
      {"maxflatworkgroupsize", {&promises.max_group_items, 1}, true},
      {"requireddim", {&promises.dimensions, 1}},
      {"requiredgridsize", promises.grid},
      {"requiredworkgroupsize", promises.group},
  };
  constexpr uint16_t first_promise = 3;  // those before it turn exceptions on
  const auto control = directive.as<uint16_t>();
  for (size_t i = 0; const Entry& operand : module.operand_list(directive.as<uint32_t>(4))) {
    uint64_t value = operand.kind == Kind::wave_size ? wave_size : module.number(operand);
    if (control < first_promise && value) refuse<failed>("floating-point exceptions are not supported");
    if (control < first_promise || control >= first_promise + std::size(directives)) return;
    auto [name, promised, is_limit] = directives[control - first_promise];
    uint64_t promise = i < promised.size() ? promised[i++] : 0;
    if (promise && (is_limit ? promise > value : promise != value))
      refuse<promise_mismatch>("{} is {} in the code and {} in the call", name, value, promise);
  }
}

unsigned address_space_of(Segment segment) {
  switch (segment) {
  case Segment::flat: return flat_as;
  case Segment::global: return global_as;
  case Segment::readonly:
  case Segment::kernarg: return constant_as;
  case Segment::group: return local_as;
  case Segment::priv:
  case Segment::spill:
  case Segment::arg: return private_as;
  default: refuse("there is no segment {}", std::to_underlying(segment));
  }
}

std::vector<uint64_t> kernarg_offsets(const Module& module, const Routine& kernel) {
  std::vector<uint64_t> offsets;
  uint64_t end = 0;
  for (const Entry& input : kernel.inputs) {
    Variable argument = module.variable(input);
    end = offsets.emplace_back(align_up(end, argument.alignment)) + argument.size;
  }
  offsets.push_back(align_up(end, kernarg_unit));
  return offsets;
}

}  // namespace tercel::brig
