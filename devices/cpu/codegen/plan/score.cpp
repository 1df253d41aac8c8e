#include "devices/cpu/codegen/plan/score.h"

#include <algorithm>

namespace tercel::cpu {
namespace {

// All costs are rough cycles. They are set to rank layouts, not to predict a time.
struct Processor {
  // For each lane.
  double gather, scatter;
  double masked_access;  // in a wave that is not full, over its cost in one that is

  double load_latency;  // of a lone work-item's load that is not prefetched, which a wave's lanes would share

  unsigned registers;
};

constexpr Processor avx512{
    .gather = 1.3, .scatter = 2, .masked_access = 0, .load_latency = 1.2, .registers = 32};
constexpr Processor avx2{
    .gather = 1.3, .scatter = 2, .masked_access = 0, .load_latency = 1.2, .registers = 16};
constexpr Processor sse{
    .gather = 1.5, .scatter = 2, .masked_access = 1.3, .load_latency = 2.4, .registers = 16};

// For each instruction.
constexpr double scalar_cost = 0.35, vector_cost = 0.5, lone_access_cost = 0.5;
constexpr double vector_latency = 0.5;  // of waiting for operands, which all of a wave's registers share

// For each instruction and register: once values spill, for each further share of them that does not fit, and
// once the code outgrows the cache of decoded instructions.
constexpr double first_spill_cost = 0.5, further_spill_cost = 2, fetch_cost = 0.5;

// For each word of a long vector, in each lane.
constexpr double transpose_cost = 0.8, long_vector_spill_cost = 0.3;

constexpr double item_start_cost = 1, wave_start_cost = 4, wave_switch_cost = 20;

// Lanes that each write a run of their own evict each other's lines before they are filled.
constexpr double walking_store_factor = 3;
// With more lanes than one register's, the lines that they walk evict each other too.
constexpr double crowded_walk_factor = 2;
// Programs are written for lanes along x, so y must win clearly.
constexpr double swapped_factor = 1.1, swapped_scatter_factor = 2;
// Padded rows fill from 60% of their waves.
constexpr double padded_factor = 1.5;

// The chance, for each register, that a row crosses the end of a line whose coordinates come by division.
constexpr double crossing_chance = 0.09;
// The bases of more rows than this do not fit in the scalar registers, and cost double.
constexpr unsigned cheap_rows = 4;
// In instructions. Larger kernels are slow to fetch, and to compile, at more than two registers.
constexpr unsigned max_small_size = 1000;

const Processor& processor_with(Simd simd) {
  return simd.has_mask_registers ? avx512 : simd.has_gather ? avx2 : sse;
}

double lone_cycles(const Work::Alone& work, const Processor& processor) {
  return item_start_cost + work.instructions * scalar_cost + work.scattered_accesses * lone_access_cost +
         work.irregular_loads * processor.load_latency;
}

// For each instruction and register, if each value takes `registers` of them.
double spill_cost(const Work& work, unsigned registers, const Processor& processor) {
  // The count of live values is a peak, and some spills hide behind waits for memory, so twice as many values
  // as registers are free. A kernel with barriers has few such waits: a pair of registers for each value must
  // fit.
  double needed = work.live_words * registers / 2.0;
  if (work.barriers > 0) needed = std::max<double>(needed, work.live_words * std::min(registers, 2U));
  const double excess = needed / processor.registers - 1;
  return excess > 0 ? first_spill_cost + excess * further_spill_cost : 0;
}

// For a work-item, if every lane has one.
double wide_cycles(const LaneLayout& layout, const Work& work, const Processor& processor) {
  const unsigned registers = layout.lanes / layout.simd.lanes;  // for each value
  const unsigned rows = layout.rows() + std::max(layout.rows(), cheap_rows) - cheap_rows;
  const double instructions = work.uniform + work.strided + work.vector_words;

  double wave = wave_start_cost + work.barriers * wave_switch_cost;
  wave += (work.uniform + (work.strided + work.row_accesses) * rows) * scalar_cost;
  wave += work.vector_words * (registers * vector_cost + vector_latency);
  wave += instructions * registers * spill_cost(work, registers, processor);
  if (work.size > max_small_size && registers > 2) wave += instructions * registers * fetch_cost;

  double lane = (work.gathers + work.walking_loads) * processor.gather;
  lane += (work.scatters + work.walking_stores * walking_store_factor) * processor.scatter;
  if (layout.swaps_axes) lane *= swapped_scatter_factor;
  lane += work.transposed_words * transpose_cost;
  lane += work.long_vector_words * (registers - 1) * long_vector_spill_cost;
  if (work.divides_indices) lane += work.row_accesses * registers * crossing_chance * processor.gather;
  if (layout.pads_rows) lane += work.row_accesses * processor.masked_access;

  // The processor computes while it waits for memory, so the slower of the two counts.
  const double walks = work.walking_loads + work.walking_stores;
  const double memory = registers > 1 ? walks * processor.gather * crowded_walk_factor : 0;
  return std::max(wave / layout.lanes + lane, memory);
}

// The lanes that run for each one that has a work-item.
double lanes_for_each_item(const LaneLayout& layout, const Groups& groups, Simd simd) {
  if (layout.pads_rows) return padded_factor;
  unsigned items = groups.size();
  if (!items && groups.variant.size == Variant::Size::small) items = small_group_size;
  // Other groups of an unknown size are taken to be as small as is likely.
  if (!items) items = std::max(groups.size_unit(), 2 * simd.lanes);
  return static_cast<double>(align_up(items, layout.lanes)) / items;
}

}  // namespace

double score(const LaneLayout& layout, const Work& work, const Groups& groups, Simd simd) {
  const Processor& processor = processor_with(simd);
  const double cycles =
      layout.lanes == 1 ? lone_cycles(work.alone, processor) : wide_cycles(layout, work, processor);
  return cycles * lanes_for_each_item(layout, groups, simd) * (layout.swaps_axes ? swapped_factor : 1);
}

}  // namespace tercel::cpu
