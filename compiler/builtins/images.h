// Image instructions, and the loads and stores that convert a buffer's format, for devices that have neither.
// They become calls that expand_builtins() puts in line.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/builtins/library/image_level.h"

namespace tercel {

struct ImageAccess {
  enum Operation { load, store, sample, gather, size, buffer_load, buffer_store };

  bool stores() const { return operation == store || operation == buffer_store; }
  bool has_sampler() const { return operation == sample || operation == gather; }

  Operation operation;
  LevelFrom level_from = LevelFrom::first;
  unsigned channels = 0;       // a bit for each of red, green, blue and alpha
  llvm::Value* dim = nullptr;  // a gfx::Dim; a buffer has none

  // Words. Addresses are in the instruction's order, and a buffer's are an index and an offset.
  llvm::SmallVector<llvm::Value*> addresses, descriptor, sampler;
  llvm::SmallVector<llvm::Value*> data;  // for each channel that is stored
};

// The image instructions that there is code for, by names such as "sample_lz".
llvm::SmallVector<std::pair<llvm::StringRef, ImageAccess>, 0> image_instructions();

// The words that the access gives: one for each channel, four for a gather, and none for a store.
llvm::SmallVector<llvm::Value*> emit(llvm::IRBuilder<>& ir, unsigned generation, const ImageAccess& access);

// Emits the module's intrinsics in this way. Those that have no code stay, for the generator to refuse.
void lower_image_intrinsics(llvm::Module& module, unsigned generation);

}  // namespace tercel
