// Images. A handle is the address of a descriptor, and the device libraries do the rest.
#include <bit>

#include "compiler/front/brig/rows.h"

namespace tercel::brig {
namespace {

template <char action>  // 'l'oad, 's'tore or 'r'ead through a sampler
Value* image(Body& b, Values) {
  constexpr const char* geometries[] = {"1D", "2D", "3D", "1Da", "2Da", "1Db", "2Dd", "2Dad"};
  if (b.it.operation >= std::size(geometries)) refuse("there is no geometry {}", b.it.operation);
  if (b.it.type.bits() != 32)
    refuse<FinalizeResult::Outcome::failed>("only texels of 32-bit types are supported");
  // The libraries take one element as it is, and three as four.
  auto gather = [&](const std::vector<Entry>& parts, Type type, llvm::Type* element) {
    if (parts.size() == 1) return b.CreateBitCast(b.read(parts[0], type), element);
    Value* all =
        llvm::Constant::getNullValue(llvm::FixedVectorType::get(element, std::bit_ceil(parts.size())));
    for (auto [index, part] : llvm::enumerate(parts))
      all = b.CreateInsertElement(all, b.CreateBitCast(b.read(part, type), element), index);
    return all;
  };
  if (action == 'r' && b.it.source_type.element_class() != Type::real)
    refuse<FinalizeResult::Outcome::failed>("only floating-point coordinates are supported");
  llvm::SmallVector<Value*> arguments;
  while (arguments.size() < (action == 'r' ? 2 : 1))
    arguments.push_back(b.CreateIntToPtr(b.read(1 + arguments.size(), u64), b.getPtrTy(constant_as)));
  arguments.push_back(gather(b.elements(1 + arguments.size()), b.it.source_type,
                             action == 'r' ? b.getFloatTy() : b.getInt32Ty()));
  std::vector<Entry> channels = b.elements(0);
  Value* texel = gather(channels, b.it.type, b.getFloatTy());
  if (action == 's') arguments.push_back(texel);

  auto* type =
      llvm::FunctionType::get(action == 's' ? b.getVoidTy() : texel->getType(),
                              llvm::map_to_vector(arguments, [](Value* x) { return x->getType(); }), false);
  std::string name = fmt::format("__ockl_image_{}_{}",
                                 action == 'l'   ? "load"
                                 : action == 's' ? "store"
                                                 : "sample",
                                 geometries[b.it.operation]);
  texel = b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(name, type), arguments);
  for (auto [index, channel] : llvm::enumerate(channels))
    if (action != 's')
      b.write(channel, b.it.type, channels.size() == 1 ? texel : b.CreateExtractElement(texel, index));
  return nullptr;
}

// clang-format off
constexpr Row image_table[] = {
    {78, "rdimage", any, "", image<'r'>},
    {79, "ldimage", any, "", image<'l'>},
    {80, "stimage", any, "", image<'s'>},
    {82, "queryimage"},
    {83, "querysampler"},
};
// clang-format on

}  // namespace

std::span<const Row> image_rows() { return image_table; }

}  // namespace tercel::brig
