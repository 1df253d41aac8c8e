#include "core/program/program.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstring>

#include "core/formats/container.h"
#include "core/gfx_hardware.h"
#include "core/program/geometry.h"
#include "core/queue/queue.h"
#include "core/services/journal.h"

namespace tercel {
namespace {

// The loaded programs, by the address of their image.
struct LoadedPrograms {
  std::mutex mutex;
  std::unordered_map<const std::byte*, std::weak_ptr<Program>> by_image;

  Ref<Program> find(const std::byte* image) {
    std::lock_guard lock(mutex);
    auto found = by_image.find(image);
    return found == by_image.end() ? nullptr : found->second.lock();
  }
};

LoadedPrograms& loaded_programs() { return immortal<LoadedPrograms>(); }

Blob relocated(const ProgramInfo& info, const std::byte* image) {
  Blob bytes = info.initial_bytes;
  for (uint64_t offset : info.relocations) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[offset], sizeof word);
    word += reinterpret_cast<uint64_t>(image);
    std::memcpy(&bytes[offset], &word, sizeof word);
  }
  return bytes;
}

}  // namespace

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  std::unique_ptr<char, decltype(&free)> plain(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                               &free);
  return plain ? plain.get() : symbol;
}

uint64_t Kernel::descriptor() const {
  return reinterpret_cast<uint64_t>(program_.image()) + info_.descriptor_offset;
}

Result<Ref<Kernel>> Kernel::from_descriptor(uint64_t address) {
  Ref<Allocation> image = address_space().containing(reinterpret_cast<const void*>(address));
  if (Ref<Program> program = image ? loaded_programs().find(image->base) : nullptr) {
    const auto& kernels = program->info().kernels;
    uint64_t offset = address - reinterpret_cast<uint64_t>(image->base);
    auto found = std::ranges::lower_bound(kernels, offset, {}, &KernelInfo::descriptor_offset);
    if (found != kernels.end() && found->descriptor_offset == offset) return program->kernel(found->name);
  }
  return fail(Errc::invalid_code, "{:#x} is not the descriptor of a loaded kernel", address);
}

// Most programs launch a kernel with one shape. Those that try many get one more version, not one for each.
Dim3<uint16_t> Kernel::constant_group(const Geometry& geometry) {
  Dim3<uint16_t> group{};
  for (int d = 0; d < 3; ++d) {
    if (geometry.grid[d] % geometry.group[d]) return {};
    group[d] = geometry.group[d];
  }
  // Other sizes often follow the problem's, and would miss the cache.
  if (group[0] * group[1] * group[2] % info_.wave_size || specialization() == Specialization::never)
    return {};
  if (!first_group_[0]) first_group_ = group;
  return group == first_group_ ? group : Dim3<uint16_t>{};
}

Status Kernel::check_linked() const {
  if (program_.linked()) return {};
  return fail(Errc::invalid_code, "the program of kernel {} uses {}, which nothing defines", display_name(),
              program_.info().imports.front().name);
}

Result<Blob> Kernel::compile(uint32_t variant, LaunchConstants constants) const {
  const std::string name = display_name();
  Span span(Activity::compile, name);
  const DeviceInfo& device = program_.device().info();
  Result<Blob> generated = compiler().generate({.source = program_.source(),
                                                .kernel = info_.name,
                                                .device_kind = device.kind,
                                                .code_target = device.code_target,
                                                .variant = variant,
                                                .constants = std::move(constants),
                                                .checked = checking() && device.is_host_processor});
  if (!generated)
    return fail(generated.error().kind, "cannot compile kernel {}: {}", name, generated.error().message);
  return generated;
}

Result<Ref<DeviceCode>> Kernel::general_code(uint32_t variant, Dim3<uint16_t> group) {
  Version& version = versions_[{variant, group}];
  if (version.general) return version.general;
  Blob generated = TRY(compile(variant, {.group = group}));
  version.general_bytes = generated.size();
  return version.general = TRY(program_.device().load_code(generated));
}

Result<Ref<DeviceCode>> Kernel::general_code_for(const Geometry& geometry, Bytes kernarg) {
  TRY(check_linked());
  if (program_.machine_code_) return program_.machine_code_;
  uint32_t variant = program_.device().variant_for(*this, geometry, kernarg);
  std::lock_guard lock(mutex_);
  return general_code(variant, {});
}

Result<Ref<DeviceCode>> Kernel::code_for(const Geometry& geometry, Bytes kernarg) {
  TRY(check_linked());
  if (program_.machine_code_) return program_.machine_code_;
  uint32_t variant = program_.device().variant_for(*this, geometry, kernarg);
  std::lock_guard lock(mutex_);
  const Dim3<uint16_t> group = constant_group(geometry);
  if (specialization() == Specialization::never || checking()) return general_code(variant, group);

  Version& version = versions_[{variant, group}];
  auto advice = version.watch.observe(info_, geometry.grid[0] * geometry.grid[1] * geometry.grid[2], kernarg,
                                      version.general_bytes);
  if (advice == ArgumentWatch::Advice::specialize) {
    uint64_t start = now_ns();
    // If this fails, the general code either works or gives the error.
    Result<Blob> code = compile(variant, {group, version.watch.stable_words()});
    version.special = code ? program_.device().load_code(*code).value_or(nullptr) : nullptr;
    version.watch.specialized(now_ns() - start);
  }
  if (advice != ArgumentWatch::Advice::general && version.special) return version.special;
  return general_code(variant, group);
}

Result<Ref<Program>> Program::load(Device& device, Bytes container) {
  const std::string& arch = device.info().arch;
  CodeSource source{.container = TRY(needed_part(container, arch)), .arch = arch};
  source.as_machine_code = GfxHardware::of(device) != nullptr;
  source.digest = source.container_digest();
  ProgramInfo info = TRY(compiler().describe(source));
  Ref<Program> program(new Program(device, source, std::move(info)));
  TRY(program->load_image());
  if (GfxHardware* hardware = GfxHardware::of(device)) {
    program->machine_code_ = TRY(device.load_code(program->info().initial_bytes));
    TRY(hardware->forget_code());
  }
  std::lock_guard lock(loaded_programs().mutex);
  loaded_programs().by_image[program->image()] = program;
  return program;
}

Program::Program(Device& device, const CodeSource& source, ProgramInfo info)
    : device_(device), code_(to_blob(source.container)), source_(source), info_(std::move(info)) {
  source_.container = code_;
  source_.as_machine_code = info_.lifted;
  for (const KernelInfo& kernel : info_.kernels) kernels_.try_emplace(kernel.name, *this, kernel);
}

Program::~Program() {
  if (!image_) return;
  std::ignore = address_space().remove(*image_);
  std::lock_guard lock(loaded_programs().mutex);
  loaded_programs().by_image.erase(image());
}

Status Program::load_image() {
  image_ =
      TRY(address_space().allocate(device_, MemoryKind::image, std::max<uint64_t>(info_.image_bytes, 1)));
  Blob initial = relocated(info_, image());
  Range all = Range::whole(image_);
  Range head = TRY(all.slice(0, initial.size()));
  Range rest = TRY(all.slice(head.size, all.size - head.size));
  Batch batch =
      batch_of(Copy::linear(head, Range::host(initial.data(), initial.size())), Fill::linear(rest, Blob(1)));
  return TRY(device_.create_queue())->run(std::move(batch));
}

Status Program::link(std::span<const void* const> addresses) {
  if (linked_) return {};
  Batch batch;
  for (const void* const* address = addresses.data(); const VariableInfo& variable : info_.imports)
    batch.emplace_back(Copy::linear(TRY(Range::whole(image_).slice(variable.offset, sizeof(void*))),
                                    Range::host(static_cast<const void*>(address++), sizeof(void*))));
  TRY(TRY(device_.create_queue())->run(std::move(batch)));
  linked_ = true;
  return {};
}

Result<Ref<Kernel>> Program::kernel(std::string_view name) {
  auto found = kernels_.find(name);
  if (found == kernels_.end()) return fail(Errc::not_found, "the program has no kernel '{}'", name);
  return Ref<Kernel>(shared_from_this(), &found->second);
}

Result<Range> Program::variable(std::string_view name) const {
  auto found = std::ranges::find(info_.variables, name, &VariableInfo::name);
  if (found == info_.variables.end()) return fail(Errc::not_found, "the program has no variable '{}'", name);
  return Range::whole(image_).slice(found->offset, found->size);
}

}  // namespace tercel
