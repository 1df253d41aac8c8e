// What all rows share: reading and writing operands, flushing denormals, and going over packed elements.
#include "compiler/front/brig/translate.h"

#include "compiler/front/brig/rows.h"

namespace tercel::brig {
namespace {

Value* flushed(Body& b, Value* x) {
  if (!b.it.flush || !x || !x->getType()->isFloatingPointTy()) return x;
  return b.CreateSelect(b.createIsFPClass(x, llvm::fcSubnormal),
                        b.CreateCopySign(llvm::ConstantFP::getZero(x->getType()), x), x);
}

Value* compute(const Row& row, Body& b, Values sources) {
  auto x = llvm::map_to_vector(sources, [&](Value* source) { return flushed(b, source); });
  return flushed(b, row.compute(b, x));
}

// The packing says of each source whether all its elements count ('p') or only the lowest ('s'). With no
// 'p', only the result's lowest element changes.
Value* compute_elements(const Row& row, Body& b, Values sources) {
  constexpr std::string_view packings[] = {"pp", "pp", "ps", "sp", "ss", "s", "p",
                                           "pp", "ps", "sp", "ss", "s",  "p"};
  if (b.it.packing >= std::size(packings)) refuse("there is no packing {}", b.it.packing);
  std::string_view packing = packings[b.it.packing];
  const bool all = packing.contains('p');
  Value* result = all ? llvm::PoisonValue::get(b.result_type()) : b.read(0, b.it.type);
  for (unsigned lane = 0; lane < (all ? b.lanes_of(result) : 1); ++lane) {
    llvm::SmallVector<Value*> x;
    for (auto [index, source] : llvm::enumerate(sources)) {
      bool lowest = index < packing.size() && packing[index] == 's';
      x.push_back(source->getType()->isVectorTy() ? b.CreateExtractElement(source, lowest ? 0 : lane)
                                                  : source);
    }
    result = b.CreateInsertElement(result, compute(row, b, x), lane);
  }
  return result;
}

const Row* find_row(uint16_t opcode) {
  for (std::span<const Row> rows : {arithmetic_rows(), control_rows(), image_rows(), lanes_rows(),
                                    launch_rows(), memory_rows(), synchronization_rows()})
    if (auto found = std::ranges::find(rows, opcode, &Row::opcode); found != rows.end()) return &*found;
  return nullptr;
}

void apply(const Row& row, Body& b) {
  const Type type = b.it.type;
  const bool whole = row.types == 0 || row.types & Type::packed;
  if (row.types && !(row.types & type.element_class())) refuse("it does not take type {:#x}", type.code);
  llvm::SmallVector<Value*> sources;
  for (char letter : row.sources)
    sources.push_back(b.read(1 + sources.size(), letter == 't'   ? type
                                                 : letter == 's' ? b.it.source_type
                                                 : letter == 'u' ? u32
                                                                 : b1));
  Value* result = type.is_packed() && !whole ? compute_elements(row, b, sources) : compute(row, b, sources);
  if (result) b.write(b.operand(0), type, result);
}

void translate_instruction(Body& b) {
  const Row* row = find_row(b.it.opcode);
  if (!row || !row->compute)
    refuse<FinalizeResult::Outcome::failed>(
        "{} uses {}, which is not supported", b.routine_name(),
        row ? row->name : fmt::format("the vendor's instruction {:#x}", b.it.opcode));
  try {
    apply(*row, b);
  } catch (Refusal& refusal) {
    refusal.cause = fmt::format("{} in {}: {}", row->name, b.routine_name(), refusal.cause);
    throw;
  }
}

}  // namespace

void translate(Program& program, llvm::Module& output, unsigned wave_size) {
  program.start(output, wave_size);
  while (std::optional<Program::Pending> next = program.take_pending()) {
    Body body(program, next->symbol, *next->function);
    while (body.advance()) translate_instruction(body);
    body.finish();
  }
}

}  // namespace tercel::brig
