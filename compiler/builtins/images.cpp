#include "compiler/builtins/images.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Module.h>

#include <bit>
#include <optional>

namespace tercel {
namespace {

using namespace llvm;

// The words, and then zeros.
Value* vector_of(IRBuilder<>& ir, ArrayRef<Value*> words, unsigned count) {
  Value* vector = Constant::getNullValue(FixedVectorType::get(ir.getInt32Ty(), count));
  for (auto [index, word] : enumerate(words.take_front(count)))
    vector = ir.CreateInsertElement(vector, word, index);
  return vector;
}

// Appends a word for each element. Halves and shorts are widened.
void append_words(IRBuilder<>& ir, Value* value, SmallVectorImpl<Value*>& words) {
  auto* vector = dyn_cast<FixedVectorType>(value->getType());
  for (unsigned i = 0; i < (vector ? vector->getNumElements() : 1); ++i) {
    Value* element = vector ? ir.CreateExtractElement(value, i) : value;
    if (element->getType()->isHalfTy()) element = ir.CreateFPExt(element, ir.getFloatTy());
    words.push_back(ir.CreateZExtOrBitCast(element, ir.getInt32Ty()));
  }
}

Value* from_words(IRBuilder<>& ir, ArrayRef<Value*> words, Type* type) {
  auto element = [&](Value* word) {
    if (type->getScalarType()->isHalfTy())
      return ir.CreateFPTrunc(ir.CreateBitCast(word, ir.getFloatTy()), ir.getHalfTy());
    return ir.CreateTruncOrBitCast(word, type->getScalarType());
  };
  Value* value = Constant::getNullValue(type);
  auto* vector = dyn_cast<FixedVectorType>(type);
  if (!vector) return words.empty() ? value : element(words[0]);
  for (auto [index, word] : enumerate(words.take_front(vector->getNumElements())))
    value = ir.CreateInsertElement(value, element(word), index);
  return value;
}

// The operands are the data if it stores, the channels, the addresses, the descriptors and some flags.
std::optional<ImageAccess> read_image_call(IRBuilder<>& ir, CallInst& call, StringRef name) {
  constexpr StringRef dims[] = {"1d", "2d", "3d", "cube", "1darray", "2darray"};
  auto [instruction, dim] = name.rsplit('.');
  std::string mnemonic = instruction == "getresinfo" ? "get_resinfo" : instruction.str();
  std::ranges::replace(mnemonic, '.', '_');
  std::optional<ImageAccess> access;
  for (const auto& [known, blank] : image_instructions())
    if (known == mnemonic) access = blank;
  if (!access || !is_contained(dims, dim) || call.getType()->isStructTy()) return {};

  access->dim = ir.getInt32(find(dims, dim) - dims);
  const Use* next = call.arg_begin();
  if (access->stores()) append_words(ir, *next++, access->data);
  access->channels = cast<ConstantInt>(*next++)->getZExtValue() & 15;
  while (!next->get()->getType()->isVectorTy()) append_words(ir, *next++, access->addresses);
  append_words(ir, *next++, access->descriptor);
  if (access->has_sampler()) append_words(ir, *next, access->sampler);
  return access;
}

// The operands are the data if it stores, the descriptor, an index unless it is raw, and two offsets.
std::optional<ImageAccess> read_buffer_call(IRBuilder<>& ir, CallInst& call, StringRef name) {
  bool has_index = name.consume_front("struct.");
  if ((!has_index && !name.consume_front("raw.")) || call.getType()->isStructTy()) return {};
  if (name != "buffer.load.format" && name != "buffer.store.format") return {};

  ImageAccess access{
      .operation = call.getType()->isVoidTy() ? ImageAccess::buffer_store : ImageAccess::buffer_load,
      .channels = 15};
  const Use* next = call.arg_begin();
  if (access.stores()) append_words(ir, *next++, access.data);
  append_words(ir, *next++, access.descriptor);
  Value* index = has_index ? next++->get() : ir.getInt32(0);
  access.addresses = {index, ir.CreateAdd(next[0], next[1])};
  return access;
}

}  // namespace

SmallVector<std::pair<StringRef, ImageAccess>, 0> image_instructions() {
  using enum ImageAccess::Operation;
  // Compute kernels have no neighbours to take gradients from, so a plain sample reads the first level.
  return {{"load", {load}},
          {"load_mip", {load, LevelFrom::address}},
          {"store", {store}},
          {"store_mip", {store, LevelFrom::address}},
          {"sample", {sample}},
          {"sample_lz", {sample}},
          {"sample_l", {sample, LevelFrom::address}},
          {"sample_d", {sample, LevelFrom::gradients}},
          {"gather4", {gather}},
          {"gather4_lz", {gather}},
          {"gather4_l", {gather, LevelFrom::address}},
          {"get_resinfo", {ImageAccess::size}}};
}

SmallVector<Value*> emit(IRBuilder<>& ir, unsigned generation, const ImageAccess& access) {
  SmallVector<Value*> arguments{ir.getInt32(generation)};
  if (access.dim)
    arguments.append({access.dim, ir.getInt32(std::to_underlying(access.level_from)),
                      vector_of(ir, access.addresses, 16), vector_of(ir, access.descriptor, 8)});
  else
    arguments.append({vector_of(ir, access.descriptor, 4), access.addresses[0], access.addresses[1]});
  if (access.has_sampler()) arguments.push_back(vector_of(ir, access.sampler, 4));
  bool gathers = access.operation == ImageAccess::gather;
  if (gathers) arguments.push_back(ir.getInt32(std::countr_zero(access.channels) % 4));

  SmallVector<unsigned, 4> channels;
  for (unsigned channel = 0; channel < 4; ++channel)
    if (gathers || access.channels >> channel & 1) channels.push_back(channel);
  Type* result = FixedVectorType::get(ir.getInt32Ty(), 4);
  if (access.stores()) {
    Value* color = Constant::getNullValue(std::exchange(result, ir.getVoidTy()));
    for (auto [channel, word] : zip(channels, access.data))
      color = ir.CreateInsertElement(color, word, channel);
    arguments.push_back(color);
    channels.clear();
  }

  constexpr const char* names[] = {"tercel.image_load",   "tercel.image_store", "tercel.image_sample",
                                   "tercel.image_gather", "tercel.image_size",  "tercel.format_load",
                                   "tercel.format_store"};
  auto types = map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  FunctionCallee callee = ir.GetInsertBlock()->getModule()->getOrInsertFunction(
      names[access.operation], FunctionType::get(result, types, false));
  Value* color = ir.CreateCall(callee, arguments);
  return to_vector_of<Value*>(
      map_range(channels, [&](unsigned channel) { return ir.CreateExtractElement(color, channel); }));
}

void lower_image_intrinsics(Module& module, unsigned generation) {
  for (Function& function : module) {
    if (function.getIntrinsicID() == Intrinsic::not_intrinsic) continue;
    StringRef name = Intrinsic::getBaseName(function.getIntrinsicID());
    if (!name.consume_front("llvm.amdgcn.")) continue;
    auto* read_call = name.consume_front("image.") ? read_image_call : read_buffer_call;
    for (User* user : make_early_inc_range(function.users())) {
      auto& call = cast<CallInst>(*user);
      IRBuilder<> ir(&call);
      std::optional<ImageAccess> access = read_call(ir, call, name);
      if (!access) break;
      SmallVector<Value*> words = emit(ir, generation, *access);
      if (!access->stores()) call.replaceAllUsesWith(from_words(ir, words, call.getType()));
      call.eraseFromParent();
    }
  }
}

}  // namespace tercel
