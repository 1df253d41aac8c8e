#include "compiler/front/brig/body.h"

namespace tercel::brig {
namespace {

using enum FinalizeResult::Outcome;

constexpr uint64_t max_alignment = 256;

bool is_private(Segment segment) { return address_space_of(segment) == private_as; }

}  // namespace

Body::Body(Program& program, const Symbol& symbol, llvm::Function& function)
    : IRBuilder(function.getContext()),
      program(program),
      module_(*symbol.module),
      routine_(module_.routine(symbol.entry)),
      function_(function),
      entry_(new_block()),
      start_(new_block()) {
  SetInsertPoint(start_);
  if (routine_.is_kernel) {
    private_block_ = allocate(llvm::ArrayType::get(getInt8Ty(), program.private_bytes),
                              program.private_bytes ? max_alignment : 1);
    for (auto [input, offset] : llvm::zip(routine_.inputs, kernarg_offsets(module_, routine_)))
      if (!function_.arg_empty())
        variables_[input.offset] = CreatePtrAdd(function_.getArg(0), getInt64(offset));
  } else {
    llvm::Argument* next = function_.arg_begin();
    private_block_ = next++;
    for (const Entry& formal : llvm::concat<const Entry>(routine_.outputs, routine_.inputs))
      variables_[formal.offset] = next++;
  }
  for (const Entry& statement : routine_.body) {
    if (statement.kind == Kind::label) labels_[statement.offset] = new_block();
    if (statement.is_variable()) define(statement);
  }
}

void Body::define(const Entry& entry) {
  Variable variable = module_.variable(entry);
  variables_[entry.offset] =
      is_private(variable.segment)
          ? allocate(llvm::ArrayType::get(getInt8Ty(), variable.size), variable.alignment)
          : program.global({&module_, entry});
}

bool Body::advance() {
  while (next_statement_ < routine_.body.size()) {
    const Entry& statement = routine_.body[next_statement_++];
    if (statement.kind == Kind::control) program.check_directive(module_, statement);
    if (statement.kind == Kind::label) {
      CreateBr(block_of(statement));
      SetInsertPoint(block_of(statement));
    }
    if (statement.kind < Kind::first_instruction) continue;
    it = module_.instruction(statement);
    return true;
  }
  return false;
}

void Body::finish() {
  CreateRetVoid();
  entry_.CreateBr(start_);
}

llvm::Type* Body::type_of(Type type) {
  unsigned bits = type.element_bits();
  if (bits == 128) return llvm::FixedVectorType::get(getInt32Ty(), 4);
  llvm::Type* element = getIntNTy(bits);
  if (type.element_class() == Type::real)
    element = bits == 16 ? getHalfTy() : bits == 32 ? getFloatTy() : getDoubleTy();
  return type.is_packed() ? llvm::FixedVectorType::get(element, type.bits() / bits) : element;
}

unsigned Body::lanes_of(Value* vector) const {
  auto* type = llvm::dyn_cast<llvm::FixedVectorType>(vector->getType());
  if (!type) refuse("an operand is not packed");
  return type->getNumElements();
}

Value* Body::allocate(llvm::Type* type, uint64_t alignment) {
  return entry_.Insert(new llvm::AllocaInst(type, private_as, nullptr, llvm::Align(alignment)));
}

// A register starts as zero, so that reading one too early is harmless.
llvm::AllocaInst* Body::register_for(const Entry& operand, Type type) {
  constexpr Type by_kind[] = {b1, u32, u64, {17}};
  auto [kind, number] = operand.expect(Kind::reg).as<std::array<uint16_t, 2>>();
  unsigned bits = type.bits() == 1 ? 1 : std::max(type.bits(), 32U);
  if (kind >= std::size(by_kind) || by_kind[kind].bits() != bits)
    refuse("a register of kind {} cannot hold {} bits", kind, type.bits());
  llvm::AllocaInst*& slot = registers_[kind << 16 | number];
  if (!slot) {
    slot = entry_.CreateAlloca(type_of(by_kind[kind]));
    entry_.CreateStore(llvm::Constant::getNullValue(slot->getAllocatedType()), slot);
  }
  return slot;
}

const Entry& Body::operand(size_t index) const {
  if (index >= it.operands.size()) refuse("it has only {} operands", it.operands.size());
  return it.operands[index];
}

std::vector<Entry> Body::elements(size_t index) const {
  if (operand(index).kind != Kind::operand_list) return {operand(index)};
  std::vector<Entry> list = module_.operand_list(operand(index).as<uint32_t>());
  if (list.empty() || list.size() > 4) refuse("a list has {} operands", list.size());
  return list;
}

uint64_t Body::number(size_t index, uint64_t end) const {
  uint64_t value = module_.number(operand(index));
  if (value >= end) refuse("operand {} is {}, and must be below {}", index, value, end);
  return value;
}

Value* Body::read(const Entry& operand, Type type) {
  if (operand.kind == Kind::reg) {
    llvm::AllocaInst* slot = register_for(operand, type);
    Value* bits = CreateLoad(slot->getAllocatedType(), slot);
    return CreateBitCast(type.bits() < 32 ? CreateTrunc(bits, getIntNTy(type.bits())) : bits, type_of(type));
  }
  std::array<uint64_t, 2> words{program.wave_size};
  if (operand.kind != Kind::wave_size) {
    Bytes bytes = module_.constant(operand);
    words = {};
    std::copy_n(bytes.begin(), std::min(bytes.size(), sizeof words),
                reinterpret_cast<std::byte*>(words.data()));
  }
  return llvm::ConstantExpr::getBitCast(getInt(llvm::APInt(type.bits(), words)), type_of(type));
}

void Body::write(const Entry& operand, Type type, Value* value) {
  llvm::AllocaInst* slot = register_for(operand, type);
  if (value->getType()->getPrimitiveSizeInBits() != type.bits())
    refuse("its result does not have {} bits", type.bits());
  if (type.bits() < 32)
    value = CreateIntCast(CreateBitCast(value, getIntNTy(type.bits())), slot->getAllocatedType(),
                          type.is_signed());
  CreateStore(CreateBitCast(value, slot->getAllocatedType()), slot);
}

Value* Body::variable_at(uint32_t offset) {
  if (auto own = variables_.find(offset); own != variables_.end()) return own->second;
  Symbol symbol = program.resolve({&module_, module_.code(offset)});
  Variable variable = symbol.module->variable(symbol.entry);
  if (!variable.is_top_level) refuse("{} belongs to another routine", variable.name);
  if (!is_private(variable.segment)) return program.global(symbol);
  auto placed = program.private_offsets.find(variable.name);
  if (placed == program.private_offsets.end()) refuse<failed>("no module defines {}", variable.name);
  return CreatePtrAdd(private_block_, getInt32(placed->second));
}

Value* Body::address(size_t index) {
  auto [symbol, reg, low, high] = operand(index).expect(Kind::address).as<std::array<uint32_t, 4>>();
  llvm::Type* pointer = getPtrTy(address_space_of(it.segment));
  Type word = function_.getDataLayout().getTypeSizeInBits(pointer) == 64 ? u64 : u32;
  Value* offset = word.bits() == 64 ? getInt64(uint64_t{high} << 32 | low) : getInt32(low);
  Value* base = symbol ? variable_at(symbol) : nullptr;
  if (base && base->getType() != pointer) refuse("its variable is in another segment");
  if (reg) {
    Value* value = read(module_.operand(reg), word);
    base = base ? CreatePtrAdd(base, value) : CreateIntToPtr(value, pointer);
  }
  return base ? CreatePtrAdd(base, offset) : CreateIntToPtr(offset, pointer);
}

llvm::BasicBlock* Body::new_block() { return llvm::BasicBlock::Create(getContext(), "", &function_); }

llvm::BasicBlock* Body::block_of(const Entry& label) {
  auto found = labels_.find(label.offset);
  if (found == labels_.end()) refuse("there is no label at {}", label.offset);
  return found->second;
}

Value* Body::go_on_in(llvm::BasicBlock* block) {
  SetInsertPoint(block);
  return nullptr;
}

Value* Body::leave() {
  CreateRetVoid();
  return go_on_in(new_block());
}

Value* Body::branch(Value* condition, size_t label) {
  llvm::BasicBlock* target =
      block_of(module_.code(operand(label).expect(Kind::code_reference).as<uint32_t>()));
  llvm::BasicBlock* next = new_block();
  condition ? CreateCondBr(condition, target, next) : CreateBr(target);
  return go_on_in(next);
}

void Body::choose(Value* index, size_t list, llvm::function_ref<llvm::BasicBlock*(const Entry&)> block_for) {
  std::vector<Entry> choices = module_.code_list(operand(list).expect(Kind::code_list).as<uint32_t>());
  llvm::BasicBlock* outside = new_block();
  llvm::SwitchInst* choice = CreateSwitch(CreateZExt(index, getInt64Ty()), outside);
  for (auto [number, entry] : llvm::enumerate(choices)) choice->addCase(getInt64(number), block_for(entry));
  SetInsertPoint(outside);
  call_intrinsic(getVoidTy(), intrinsic::trap);
  CreateUnreachable();
}

Value* Body::branch_by_index(Value* index) {
  choose(index, 1, [&](const Entry& label) { return block_of(label); });
  return go_on_in(new_block());
}

Value* Body::call(Value* index) {
  std::vector<Value*> arguments{private_block_};
  for (size_t list : {0, 2})
    for (const Entry& actual : module_.code_list(operand(list).expect(Kind::code_list).as<uint32_t>()))
      arguments.push_back(variable_at(actual.offset));
  auto call = [&](const Entry& entry) {
    Symbol callee = program.resolve({&module_, entry});
    if (!callee.entry.is_routine() || callee.entry.kind == Kind::kernel)
      refuse("there is no function at {}", entry.offset);
    CreateCall(program.function(callee), arguments);
    return nullptr;
  };
  if (!index) return call(module_.code(operand(1).expect(Kind::code_reference).as<uint32_t>()));
  llvm::BasicBlock* next = new_block();
  choose(index, 3, [&](const Entry& entry) {
    SetInsertPoint(new_block());
    call(entry);
    return CreateBr(next)->getParent();
  });
  return go_on_in(next);
}

void Body::repeat(llvm::function_ref<Value*()> step) {
  llvm::BasicBlock *loop = new_block(), *next = new_block();
  CreateBr(loop);
  SetInsertPoint(loop);
  CreateCondBr(step(), next, loop);
  SetInsertPoint(next);
}

}  // namespace tercel::brig
