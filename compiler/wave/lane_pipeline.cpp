#include "compiler/wave/lane_pipeline.h"

#include "compiler/builtins/builtins.h"
#include "compiler/passes/cold_functions.h"
#include "compiler/passes/passes.h"
#include "compiler/wave/polling.h"

namespace tercel {

using namespace llvm;

Status LanePipeline::expand(bool single_row, bool full_waves) {
  keep_cold_functions_apart(module_);
  drop_hardware_hints(module_);
  lower_lane_operations(module_, kernel_.info.wave_size);
  if (single_row) assume_single_row(module_);
  if (full_waves) assume_full_waves(module_);
  return expand_arithmetic();
}

void LanePipeline::flatten() {
  inline_calls(module_);
  assume_group(kernel_, constants_);
}

Status LanePipeline::simplify() {
  optimize(module_);
  return expand_arithmetic();
}

Status LanePipeline::bind_arguments() {
  lower_arguments(kernel_);
  for_each_function(module_, [&](Function& function) { fix_contraction(function, arithmetic_.has_fma); });
  if (arithmetic_.finish) for_each_function(module_, arithmetic_.finish);
  for_each_function(module_, saturate_conversions);
  return assume_arguments(kernel_, constants_) ? simplify() : Status();
}

void LanePipeline::lower() {
  for_each_function(module_, drop_optimizer_hints);
  for_each_function(module_, expand_copies);
  if (kernel_.translate_addresses) kernel_.translate_addresses(module_);
  make_reducible(module_);
  for_each_function(module_, mark_polling);
}

Status LanePipeline::expand_arithmetic() {
  if (arithmetic_.claim_builtins) for_each_function(module_, arithmetic_.claim_builtins);
  return expand_builtins(module_);
}

}  // namespace tercel
