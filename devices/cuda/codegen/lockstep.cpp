// Every thread of a warp follows the schedule, whether its lanes are active or not. So all are there for each
// wave operation, and its mask never depends on how the hardware happened to schedule them.

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "devices/cuda/codegen/passes.h"
#include "devices/cuda/codegen/warp.h"
#include "devices/cuda/codegen/wave_plan.h"

namespace tercel::cuda {
namespace {

using namespace llvm;
using Piece = WavePlan::Piece;

// A function that has wave operations. Its new form takes whether each lane is active, and then each argument
// for each lane. It returns an array.
struct WaveFunction {
  std::unique_ptr<WavePlan> plan;
  Function* output = nullptr;
  bool starts_full = true;
};

using WaveFunctions = MapVector<Function*, WaveFunction>;

// Values cross from piece to piece in variables, which become registers again later.
class Rewriter {
 public:
  Rewriter(Function& source, const WaveFunctions& functions, unsigned lanes)
      : source_(source),
        functions_(functions),
        self_(functions.find(&source)->second),
        plan_(*self_.plan),
        schedule_(plan_.schedule()),
        warp_(source.getContext(), lanes),
        blocks_(schedule_.size()) {}

  void run() {
    warp_.SetInsertPoint(entry_ = new_block());
    declare();
    warp_.CreateBr(blocks_[0].run);
    for (const Piece& piece : plan_.pieces()) emit(piece);

    warp_.SetInsertPoint(end_);
    Value* result = result_.empty() ? nullptr : PoisonValue::get(self_.output->getReturnType());
    for (auto [k, value] : enumerate(read(result_))) result = warp_.CreateInsertValue(result, value, k);
    warp_.CreateRet(result);
  }

 private:
  struct Block {
    BasicBlock *test = nullptr, *run = nullptr;
    Lanes arrivals;  // variables that say which lanes wait for it, unless it shares another block's lanes
    Lanes active;
    SmallVector<unsigned, 2> anchored;
  };

  BasicBlock* new_block() { return BasicBlock::Create(source_.getContext(), "", self_.output); }

  Lanes new_variables(Type* type) {
    return warp_.each([&](unsigned) { return IRBuilder<>(entry_, entry_->begin()).CreateAlloca(type); });
  }

  const Lanes& variables_of(Value* value) {
    Lanes& variables = variables_[value];
    return variables.empty() ? variables = new_variables(value->getType()) : variables;
  }

  Lanes read(const Lanes& variables) {
    return to_vector<2>(map_range(variables, [&](Value* variable) -> Value* {
      return warp_.CreateLoad(cast<AllocaInst>(variable)->getAllocatedType(), variable);
    }));
  }

  // Only the lanes of `mask` are written, unless it is empty.
  void write(const Lanes& variables, const Lanes& values, const Lanes& mask = {}) {
    Lanes old = mask.empty() ? Lanes() : read(variables);
    for (auto [k, value] : enumerate(values))
      warp_.CreateStore(mask.empty() ? value : warp_.CreateSelect(mask[k], value, old[k]), variables[k]);
  }

  // Ends the life of what the variables held.
  void forget(Value* value) { write(variables_of(value), warp_.same(PoisonValue::get(value->getType()))); }

  Lanes value_of(Value* value) {
    if (auto fixed = fixed_.find(value); fixed != fixed_.end()) return fixed->second;
    return isa<Instruction>(value) ? read(variables_of(value)) : warp_.same(value);
  }

  void declare() {
    for (const Piece& piece : plan_.pieces()) {
      const Schedule::Step& step = schedule_.steps()[piece.first];
      Block& block = blocks_[piece.first];
      if (step.is_tested) block.test = new_block();
      block.run = new_block();
      if (piece.first == 0) continue;
      if (step.mask_from == piece.first) block.arrivals = new_variables(warp_.getInt1Ty());
      blocks_[plan_.piece_of(step.anchor).first].anchored.push_back(piece.first);
    }
    end_ = new_block();
    if (!source_.getReturnType()->isVoidTy()) result_ = new_variables(source_.getReturnType());

    auto parameters = [&](unsigned index) {
      return warp_.each([&](unsigned k) { return self_.output->getArg(index * warp_.lanes + k); });
    };
    blocks_[0].active = self_.starts_full ? warp_.same(warp_.getTrue()) : parameters(0);
    for (Argument& argument : source_.args())
      if (!argument.use_empty()) fixed_[&argument] = parameters(1 + argument.getArgNo());
    for (AllocaInst* array : all<AllocaInst>(source_))
      fixed_[array] = warp_.each([&](unsigned) { return warp_.Insert(array->clone()); });
  }

  void emit(const Piece& piece) {
    Block& block = blocks_[piece.first];
    if (block.test) {
      warp_.SetInsertPoint(block.test);
      warp_.CreateCondBr(warp_.any(read(block.arrivals)), block.run,
                         destination(schedule_.around(piece.first)));
    }
    warp_.SetInsertPoint(block.run);
    active_ = block.active = block.arrivals.empty() ? blocks_[schedule_.steps()[piece.first].mask_from].active
                                                    : read(block.arrivals);
    for (unsigned later : block.anchored) {
      if (!blocks_[later].arrivals.empty()) write(blocks_[later].arrivals, warp_.same(warp_.getFalse()));
      for (PHINode& phi : schedule_.steps()[later].block->phis()) forget(&phi);
    }
    piece.operation ? emit_operation(*piece.operation) : emit_lanes(piece);
    emit_terminator(piece.last);
  }

  void emit_operation(CallInst& call) {
    auto arguments = to_vector(map_range(call.args(), [&](Value* argument) { return value_of(argument); }));
    Lanes result;
    if (Function* callee = defined_callee(call)) {
      auto all_arguments = to_vector(active_);
      for (const Lanes& argument : arguments) all_arguments.append(argument);
      Value* results = warp_.CreateCall(functions_.find(callee)->second.output, all_arguments);
      if (!call.use_empty())
        result = warp_.each([&](unsigned k) { return warp_.CreateExtractValue(results, k); });
    } else if (call.getIntrinsicID() == Intrinsic::amdgcn_readfirstlane &&
               plan_.is_uniform(call.getArgOperand(0)) &&
               plan_.is_full(schedule_.index_of(call.getParent()))) {
      result = arguments[0];
    } else if (is_lane_operation(call)) {
      result = warp_.emit(call, arguments, active_);
    } else {
      warp_.Insert(call.clone());
    }
    if (!call.use_empty()) write(variables_of(&call), result);
  }

  // Whether emit_lanes() copies the instruction. The first phis and the last branch belong to the schedule.
  bool is_part_of(const Piece& piece, const Value* value) const {
    auto* instruction = dyn_cast<Instruction>(value);
    if (!instruction || isa<AllocaInst>(instruction)) return false;
    unsigned step = schedule_.index_of(instruction->getParent());
    if (step < piece.first || step > piece.last) return false;
    return isa<PHINode>(instruction) ? step != piece.first
                                     : step != piece.last || !instruction->isTerminator();
  }

  void emit_lanes(const Piece& piece) {
    auto steps = schedule_.steps().slice(piece.first, piece.last - piece.first + 1);
    SmallVector<Instruction*> code, outputs;
    SetVector<Value*> inputs;
    for (const Schedule::Step& step : steps)
      for (Instruction& instruction : *step.block) {
        if (!is_part_of(piece, &instruction)) continue;
        code.push_back(&instruction);
        for (Value* operand : instruction.operand_values())
          if (isa<Instruction, Argument>(operand) && !is_part_of(piece, operand)) inputs.insert(operand);
        if (any_of(instruction.users(), [&](User* user) { return !is_part_of(piece, user); }))
          outputs.push_back(&instruction);
      }
    if (code.empty()) return;
    auto values = to_vector(map_range(inputs, [&](Value* input) { return value_of(input); }));
    for (Instruction* output : outputs) forget(output);

    for (unsigned k = 0; k < warp_.lanes; ++k) {
      ValueToValueMapTy copies;
      for (auto [input, value] : zip(inputs, values)) copies[input] = value[k];
      for (const Schedule::Step& step : steps) copies[step.block] = new_block();
      auto copy_of = [&](BasicBlock* block) { return cast<BasicBlock>(copies[block]); };
      BasicBlock* after = new_block();
      warp_.CreateCondBr(active_[k], copy_of(steps.front().block), after);

      SmallVector<Instruction*> made;
      for (Instruction* instruction : code) {
        warp_.SetInsertPoint(copy_of(instruction->getParent()));
        Value* copy = made.emplace_back(warp_.Insert(instruction->clone()));
        copies[instruction] = calls(*copy, lane_id_function) ? warp_.CreateOr(copy, k * warp_size) : copy;
      }
      for (Instruction* copy : made) RemapInstruction(copy, copies, RF_NoModuleLevelChanges);
      warp_.SetInsertPoint(copy_of(steps.back().block));
      for (Instruction* output : outputs) warp_.CreateStore(copies[output], variables_of(output)[k]);
      warp_.CreateBr(after);
      warp_.SetInsertPoint(after);
    }
  }

  void send(const Lanes& lanes, BasicBlock* from, unsigned to) {
    const Schedule::Step& step = schedule_.steps()[to];
    auto values = to_vector(map_range(
        step.block->phis(), [&](PHINode& phi) { return value_of(phi.getIncomingValueForBlock(from)); }));
    for (auto [phi, value] : zip(step.block->phis(), values))
      write(variables_of(&phi), value, step.blends ? lanes : Lanes());
    const Lanes& arrivals = blocks_[to].arrivals;
    if (!arrivals.empty())
      step.blends ? write(arrivals, warp_.same(warp_.getTrue()), lanes) : write(arrivals, lanes);
  }

  BasicBlock* destination(Schedule::Jump jump) const {
    if (jump.target == schedule_.size()) return end_;
    const Block& block = blocks_[jump.target];
    return jump.tested && block.test ? block.test : block.run;
  }

  void emit_terminator(unsigned index) {
    const Schedule::Step& step = schedule_.steps()[index];
    Instruction* terminator = step.block->getTerminator();
    if (auto* exit = dyn_cast<ReturnInst>(terminator)) {
      if (Value* value = exit->getReturnValue()) write(result_, value_of(value), active_);
      warp_.CreateBr(destination(schedule_.after(index)));
      return;
    }
    auto* branch = dyn_cast<BranchInst>(terminator);
    if (!branch) {
      warp_.CreateUnreachable();
      return;
    }

    auto target = [&](unsigned side) { return schedule_.index_of(branch->getSuccessor(side)); };
    auto follow = [&](unsigned side) {
      send(active_, step.block, target(side));
      warp_.CreateBr(destination(schedule_.along(index, target(side))));
    };
    if (branch->isUnconditional()) return follow(0);
    Lanes condition = value_of(branch->getCondition());
    if (step.diverges) {
      Lanes taken = warp_.each(
          [&](unsigned k) { return warp_.CreateAnd(active_[k], warp_.CreateFreeze(condition[k])); });
      send(taken, step.block, target(0));
      send(warp_.each([&](unsigned k) { return warp_.CreateXor(active_[k], taken[k]); }), step.block,
           target(1));
      warp_.CreateBr(destination(schedule_.after(index)));
      return;
    }
    BasicBlock* sides[] = {new_block(), new_block()};
    warp_.CreateCondBr(condition[0], sides[0], sides[1]);
    for (unsigned side : {0, 1}) {
      warp_.SetInsertPoint(sides[side]);
      follow(side);
    }
  }

  Function& source_;
  const WaveFunctions& functions_;
  const WaveFunction& self_;
  const WavePlan& plan_;
  const Schedule& schedule_;
  Warp warp_;
  std::vector<Block> blocks_;  // by the first step of a piece
  DenseMap<Value*, Lanes> variables_, fixed_;
  Lanes result_, active_;
  BasicBlock *entry_ = nullptr, *end_ = nullptr;
};

bool is_wave_operation(CallInst& call, const WaveFunctions& functions) {
  using namespace Intrinsic;
  return is_lane_operation(call) || is_trap(call) || functions.contains(defined_callee(call)) ||
         is_contained<ID>({amdgcn_s_barrier, amdgcn_wave_barrier, amdgcn_s_sleep}, call.getIntrinsicID());
}

WaveFunctions find_wave_functions(KernelIr& kernel, unsigned lanes) {
  WaveFunctions functions;
  functions[kernel.kernel];
  // A function that asks for its lane must know which of its thread's lanes it runs for.
  auto needs_wave = [&](CallInst* call) {
    return is_wave_operation(*call, functions) || (lanes > 1 && calls(*call, lane_id_function));
  };
  for (size_t known = 0; std::exchange(known, functions.size()) != functions.size();)
    for (Function& function : *kernel.module)
      if (any_of(all<CallInst>(function), needs_wave)) functions[&function];
  return functions;
}

void plan(WaveFunctions& functions) {
  SetVector<Function*> unplanned;
  for (auto& [source, function] : functions) {
    function.plan = std::make_unique<WavePlan>(
        *source, [&](CallInst& call) { return is_wave_operation(call, functions); });
    unplanned.insert(source);
  }
  while (!unplanned.empty()) {
    const WaveFunction& caller = functions[unplanned.pop_back_val()];
    caller.plan->plan(caller.starts_full);
    for (const Piece& piece : caller.plan->pieces())
      if (Function* callee = piece.operation ? defined_callee(*piece.operation) : nullptr)
        if (!caller.plan->is_full(piece.first) && std::exchange(functions[callee].starts_full, false))
          unplanned.insert(callee);
  }
}

Function* declare_for_warp(Function& source, unsigned lanes) {
  SmallVector<Type*> parameters;
  if (source.getCallingConv() != CallingConv::AMDGPU_KERNEL) {
    parameters.append(lanes, Type::getInt1Ty(source.getContext()));
    for (Argument& argument : source.args()) parameters.append(lanes, argument.getType());
  }
  Type* result = source.getReturnType();
  if (!result->isVoidTy()) result = ArrayType::get(result, lanes);
  Function* output = Function::Create(FunctionType::get(result, parameters, false), source.getLinkage(), "",
                                      source.getParent());
  output->takeName(&source);
  return output;
}

}  // namespace

Status run_in_lockstep(KernelIr& kernel, unsigned lanes) {
  make_reducible(*kernel.module);
  WaveFunctions functions = find_wave_functions(kernel, lanes);
  for (Function* source : make_first_range(functions))
    for (AllocaInst* array : all<AllocaInst>(*source))
      if (!isa<Constant>(array->getArraySize())) return unsupported(*array, "cuda");
  plan(functions);

  for (auto& [source, function] : functions) function.output = declare_for_warp(*source, lanes);
  for (Function* source : make_first_range(functions)) Rewriter(*source, functions, lanes).run();
  kernel.kernel = functions[kernel.kernel].output;
  for (Function* source : make_first_range(functions)) source->dropAllReferences();
  for (Function* source : make_first_range(functions)) source->eraseFromParent();
  run_passes(*kernel.module, "function(simplifycfg,mem2reg)");
  return {};
}

}  // namespace tercel::cuda
