// A function takes the scalar registers up to the stack pointer and the first 32 vector registers, and
// returns the latter, in its active lanes. Everything else is either kept by the callee or dead after the
// call, so the caller goes on with its own.

#include "compiler/lifter/calls.h"

#include <llvm/IR/Module.h>

#include "compiler/lifter/recover.h"
#include "compiler/lifter/routine.h"
#include "compiler/lifter/values.h"
#include "compiler/support.h"

namespace tercel::lifter {
namespace {

using llvm::BasicBlock, llvm::Function, llvm::SmallVector, llvm::StringRef, llvm::Type, llvm::Value;

constexpr unsigned vector_arguments = 32;
constexpr unsigned max_copied_instructions = 300;
constexpr unsigned max_flat_accesses_in_line = 48;

// Stands for the address of a call through a pointer. Its routine is one switch, which all such calls share.
constexpr uint64_t any_function = UINT64_MAX;

// The private memory, EXEC's shadow and the callee's address come before the registers.
enum Parameter : unsigned { scratch_parameter, active_parameter, address_parameter, first_register };

struct Routine {
  SmallVector<unsigned> arguments() const {
    SmallVector<unsigned> registers{exec, exec + 1};
    llvm::append_range(registers, llvm::seq(stack_pointer + 1));
    llvm::append_range(registers, vectors(used));
    return registers;
  }
  SmallVector<unsigned> results() const { return vectors(written); }

  static SmallVector<unsigned> vectors(uint32_t mask) {
    SmallVector<unsigned> registers;
    for (; mask; mask &= mask - 1) registers.push_back(first_vgpr + std::countr_zero(mask));
    return registers;
  }

  Listing listing;
  std::set<uint64_t> callees;
  uint32_t used = 0, written = 0;  // vector registers, by it or by its callees
  Function* function = nullptr;
};

void note_registers(Routine& routine, const Decoded& decoded) {
  if (decoded.name().starts_with("v_movrel") || decoded.name() == "s_set_gpr_idx_on")
    routine.used = routine.written = UINT32_MAX;
  // Their operands do not show all their addresses.
  if (decoded.name().starts_with("image_")) routine.used = UINT32_MAX;
  for (const Instruction& half : decoded.halves)
    for (auto [position, operand] : llvm::enumerate(half.operands)) {
      if (!operand.is_vector() || operand.first >= first_vgpr + vector_arguments) continue;
      uint32_t mask = llvm::maskTrailingOnes<uint64_t>(std::min(operand.count, vector_arguments))
                      << (operand.first - first_vgpr);
      routine.used |= mask;
      if (position < decoded.results) routine.written |= mask;
    }
}

size_t count_in(const Listing& listing, llvm::function_ref<bool(StringRef)> is_among) {
  return llvm::count_if(listing.instructions, [&](const auto& it) { return is_among(it.second.text); });
}

bool only_moves_data(StringRef text) {
  return text.starts_with("flat_") || text.contains("_mov_") || text.contains("lane_b32 ") ||
         text.contains(" off, ");
}

// The device libraries' host calls are long, and spend their time waiting.
bool is_cold(StringRef symbol) {
  return symbol.starts_with("__assert") || symbol.starts_with("__ockl_hostcall") ||
         symbol.starts_with("__ockl_hsa_signal") ||
         (symbol.starts_with("__ockl_") && symbol.contains("printf"));
}

class Program {
 public:
  Program(Machine& kernel, const Image& image, CallGraph& graph)
      : kernel_(kernel),
        environment_(kernel.environment),
        module_(*kernel.GetInsertBlock()->getModule()),
        image_(image),
        graph_(graph) {}

  Status lift(uint64_t entry) {
    Routine kernel = TRY(read(entry));
    TRY(discover(kernel));
    is_unoptimised_ = looks_unoptimised(kernel);
    for (auto& [address, routine] : routines_) declare(routine, address);
    TRY(lift_body(kernel_, kernel, entry));
    for (auto& [address, routine] : routines_) {
      Machine machine(*routine.function, environment_);
      receive_arguments(machine, routine);
      if (address == any_function)
        dispatch(machine, routine);
      else
        TRY(lift_body(machine, routine, address));
    }
    if (routines_.empty()) return {};

    prune_registers(module_);
    // The compiler has already weighed inlining these, and copies of them would take long to compile.
    for (Function& function : module_)
      if (!function.hasOneUse() && function.hasLocalLinkage() &&
          function.getInstructionCount() > max_copied_instructions)
        function.addFnAttr(llvm::Attribute::NoInline);
    return {};
  }

 private:
  Result<Routine> read(uint64_t address) {
    if (address == any_function) return Routine{.callees = graph_.pointer_targets()};
    Routine routine{.listing = TRY(graph_.read(address))};
    for (const auto& [place, decoded] : routine.listing.instructions) {
      if (decoded.is_call()) routine.callees.insert(decoded.callee.value_or(any_function));
      note_registers(routine, decoded);
    }
    return routine;
  }

  Status discover(const Routine& kernel) {
    for (SmallVector<const Routine*> pending{&kernel}; !pending.empty();)
      for (uint64_t callee : pending.pop_back_val()->callees)
        if (!routines_.contains(callee)) pending.push_back(&(routines_[callee] = TRY(read(callee))));

    for (bool grew = true; std::exchange(grew, false);)
      for (auto& [address, routine] : routines_)
        for (uint64_t callee : routine.callees)
          for (uint32_t Routine::* set : {&Routine::used, &Routine::written}) {
            uint32_t both = routine.*set | routines_.at(callee).*set;
            grew |= std::exchange(routine.*set, both) != both;
          }
    return {};
  }

  // A build at -O0 calls even the smallest functions, and spends two thirds of its instructions on moves.
  // This decides only how much effort goes into compiling.
  bool looks_unoptimised(const Routine& kernel) const {
    size_t moves = count_in(kernel.listing, only_moves_data), total = kernel.listing.instructions.size();
    for (const auto& [address, routine] : routines_) {
      moves += count_in(routine.listing, only_moves_data);
      total += routine.listing.instructions.size();
    }
    return routines_.size() > 2 && 5 * moves > 3 * total;
  }

  void declare(Routine& routine, uint64_t address) {
    Type* word = kernel_.getInt32Ty();
    SmallVector<Type*> parameters{kernel_.getPtrTy(private_as), kernel_.getInt1Ty(), kernel_.getInt64Ty()};
    parameters.append(routine.arguments().size(), word);
    Type* result =
        llvm::StructType::get(module_.getContext(), SmallVector<Type*>(routine.results().size(), word));
    Function* function = routine.function = Function::Create(
        llvm::FunctionType::get(result, parameters, false), Function::InternalLinkage,
        address == any_function ? "indirect_call" : fmt::format("function.{:x}", address), module_);
    function->setConvergent();
    function->setDoesNotThrow();
    function->addParamAttr(address_parameter, llvm::Attribute::InReg);
    for (auto [position, index] : llvm::enumerate(routine.arguments()))
      if (index < scalar_count) function->addParamAttr(first_register + position, llvm::Attribute::InReg);
    if (is_unoptimised_ || (address != any_function && is_cold(image_.function_names.lookup(address))))
      function->addFnAttr(llvm::Attribute::Cold);
  }

  void receive_arguments(Machine& machine, const Routine& routine) const {
    current_machine = &machine;
    Function& function = *routine.function;
    if (kernel_.scratch) machine.scratch = function.getArg(scratch_parameter);
    machine.set_shadow(exec, function.getArg(active_parameter));
    // Buffer instructions count the bytes of all lanes.
    unsigned scale = environment_.has_stack_descriptor ? environment_.wave_size : 1;
    for (auto [position, index] : llvm::enumerate(routine.arguments())) {
      U32 value(function.getArg(first_register + position));
      machine.set(index, (index == stack_pointer ? value & (0 - 4 * scale) : value).value);
    }
    machine.commit();

    machine.frame_registers.push_back(stack_pointer);
    if (count_in(routine.listing, [](StringRef text) { return text == "s_mov_b32 s33, s32"; }))
      machine.frame_registers.push_back(frame_pointer);
    if (environment_.stack_limit && !routine.callees.empty())
      machine.trap_if((U32(environment_.stack_limit * scale) < U32(machine.get(stack_pointer))).value);
  }

  Status lift_body(Machine& machine, const Routine& routine, uint64_t entry) {
    bool is_kernel = &machine == &kernel_;
    size_t flat_accesses =
        count_in(routine.listing, [](StringRef text) { return text.starts_with("flat_"); });
    machine.is_cold = !is_kernel && routine.function->hasFnAttribute(llvm::Attribute::Cold);
    machine.calls_flat_accesses =
        machine.is_cold || is_unoptimised_ || flat_accesses > max_flat_accesses_in_line;

    return lift_routine(machine, routine.listing, entry, [&](const Decoded& decoded) {
      if (decoded.name() == "s_endpgm") {
        if (!is_kernel) return machine.refuse("a function cannot end the wave");
        machine.CreateRetVoid();
        return;
      }
      if (machine.mode != environment_.mode) return machine.refuse("it leaves the float mode changed");
      if (is_kernel && !decoded.falls_through) return machine.refuse("a kernel cannot return");
      if (decoded.is_call()) {
        U64 image(machine.CreatePtrToInt(environment_.image, machine.getInt64Ty()));
        U64 address = U64(machine.read(decoded.halves.front().operands.back(), U64::kind)) - image;
        call(machine, routines_.at(decoded.callee.value_or(any_function)), address.value);
      }
      if (!decoded.falls_through) give_results(machine, routine);
    });
  }

  static Operand vector_register(unsigned index) {
    return {.kind = Operand::registers, .first = index, .count = 1};
  }

  static void call(Machine& machine, const Routine& callee, Value* address) {
    Value* scratch = machine.scratch ? machine.scratch : llvm::PoisonValue::get(machine.getPtrTy(private_as));
    SmallVector<Value*> arguments{scratch, machine.active(), address};
    for (unsigned index : callee.arguments())
      arguments.push_back(index < scalar_count ? machine.get(index) : machine.read(vector_register(index)));
    Value* results = machine.CreateCall(callee.function, arguments);
    for (auto [position, index] : llvm::enumerate(callee.results()))
      machine.write(vector_register(index), machine.CreateExtractValue(results, position));
    machine.commit();
  }

  static void give_results(Machine& machine, const Routine& routine) {
    SmallVector<Value*> results;
    for (unsigned index : routine.results()) results.push_back(machine.read(vector_register(index)));
    machine.CreateAggregateRet(results.data(), results.size());
  }

  void dispatch(Machine& machine, const Routine& routine) {
    auto new_block = [&] { return BasicBlock::Create(module_.getContext(), "", routine.function); };
    Value* address = routine.function->getArg(address_parameter);
    llvm::SwitchInst* choice = machine.CreateSwitch(address, new_block());
    machine.SetInsertPoint(choice->getDefaultDest());
    machine.CreateIntrinsic(llvm::Intrinsic::trap, {});
    machine.CreateUnreachable();
    for (uint64_t target : routine.callees) {
      machine.begin_block(new_block(), machine.mode);
      choice->addCase(machine.getInt64(target), machine.GetInsertBlock());
      call(machine, routines_.at(target), address);
      give_results(machine, routine);
    }
    machine.promote_variables();
    recover(*routine.function);
  }

  Machine& kernel_;
  const Environment& environment_;
  llvm::Module& module_;
  const Image& image_;
  CallGraph& graph_;
  std::map<uint64_t, Routine> routines_;
  bool is_unoptimised_ = false;
};

}  // namespace

Status lift_with_callees(Machine& kernel, uint64_t entry, const Image& image, CallGraph& graph) {
  return Program(kernel, image, graph).lift(entry);
}

}  // namespace tercel::lifter
