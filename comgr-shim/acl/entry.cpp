#include "comgr-shim/acl/entry.h"

#include <algorithm>
#include <cstring>

#include "core/formats/processor.h"

namespace tercel::acl {
namespace {

constexpr const char* error_texts[] = {
    "success",
    "error",
    "invalid argument",
    "out of memory",
    "system error",
    "not supported",
    "no such section or symbol, or a damaged one",
    "invalid file",
    "invalid compiler",
    "invalid target",
    "invalid binary",
    "invalid option",
    "invalid type",
    "invalid section",
    "invalid symbol",
    "invalid query",
    "the source does not compile",
    "invalid bitcode",
    "linking failed",
    "optimising failed",
    "generating code failed",
    "generating machine code failed",
    "invalid source",
    "library error",
    "invalid SPIR",
    "light verification failed",
    "full verification failed",
    "cannot load SPIR-V",
    "cannot save SPIR-V",
};
static_assert(std::size(error_texts) == ACL_LAST_ERROR);

// Of AMD's structure behind an aclCompiler, in versions 0.8 and 0.8.1.
constexpr size_t older_compiler_bytes = 704, compiler_bytes = 720;

// A chip's number is its place here, from 1.
constexpr const char* host_levels[] = {"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"};

constexpr std::pair<aclDevType, const char*> architectures[] = {
    {aclAMDGCN, "amdgcn"},   {aclX64, "x86-64"},  {aclX86, "x86"},        {aclAMDIL, "amdil"},
    {aclAMDIL64, "amdil64"}, {aclHSAIL, "hsail"}, {aclHSAIL64, "hsail64"}};

acl_error code_of(const Error& error) {
  if (error.api_code) return static_cast<acl_error>(error.api_code);
  switch (error.kind) {
  case Errc::invalid_argument: return ACL_INVALID_ARG;
  case Errc::out_of_memory: return ACL_OUT_OF_MEM;
  case Errc::invalid_code: return ACL_INVALID_BINARY;
  case Errc::not_supported: return ACL_UNSUPPORTED;
  case Errc::system: return ACL_SYS_ERROR;
  default: return ACL_ERROR;
  }
}

Result<aclDevType> architecture_named(const char* name) {
  TRY(require(name, "the architecture"));
  for (auto [id, known] : architectures)
    if (known == std::string_view(name)) return id;
  return refuse(ACL_INVALID_TARGET, "there is no architecture '{}'; there are amdgcn and x86-64", name);
}

// Their numbers and names.
Result<std::vector<std::pair<uint32_t, const char*>>> chips_of(aclDevType architecture) {
  std::vector<std::pair<uint32_t, const char*>> chips;
  if (architecture == aclAMDGCN)
    for (const Processor& processor : processors())
      chips.emplace_back(processor.elf_number, processor.name.data());
  if (architecture == aclX64)
    for (const char* level : host_levels) chips.emplace_back(chips.size() + 1, level);
  if (!chips.empty()) return chips;
  return refuse(architecture > aclError && architecture < aclLast ? ACL_UNSUPPORTED : ACL_INVALID_TARGET,
                "architecture {} is neither amdgcn nor x86-64", int{architecture});
}

Result<const char*> chip_of(const aclTargetInfo& target) {
  for (auto [number, name] : TRY(chips_of(target.arch_id)))
    if (number == target.chip_id) return name;
  return refuse(ACL_INVALID_TARGET, "architecture {} has no chip {}", int{target.arch_id}, target.chip_id);
}

Status put_names(std::span<const char* const> all, const char** names, size_t* count) {
  if (names && count && *count) all = all.first(std::min(all.size(), *count));
  if (names) std::ranges::copy(all, names);
  return names && !count ? Status() : put(count, all.size());
}

}  // namespace

acl_error entry(const char* name, const std::function<Status()>& body) {
  const Status status = attempt(body);
  const acl_error code = status ? ACL_SUCCESS : code_of(status.error());
  log_outcome(name, status, error_texts[code]);
  return code;
}

char* Allocator::hand_over(Bytes bytes) const {
  auto* memory = static_cast<char*>(allocate(bytes.size() + 1));
  if (!memory) throw std::bad_alloc();
  *std::ranges::copy(text_of(bytes), memory).out = '\0';
  return memory;
}

Result<Bytes> given_bytes(const void* data, size_t size) {
  if (!data || !size) return refuse(ACL_INVALID_ARG, "the data is null or empty");
  return Bytes(static_cast<const std::byte*>(data), size);
}

Block Allocator::copy(Bytes bytes) const { return {Ref<void>(hand_over(bytes), release), bytes.size()}; }

Session::Session(Allocator allocator) : allocator(allocator), handle(allocator.copy(Blob(compiler_bytes))) {
  *handle.as<size_t>() = compiler_bytes;
}

Result<Ref<Session>> Session::from(aclCompiler* handle) {
  if (Ref<Session> session = handles<Session>().find(handle)) return session;
  return refuse(ACL_INVALID_COMPILER, "{} is no live compiler", static_cast<void*>(handle));
}

void Session::set_log(std::string_view text) {
  Block block = allocator.copy(bytes_of(text));
  std::lock_guard lock(mutex_);
  latest_ = std::this_thread::get_id();
  std::swap(logs_[latest_], block);
}

const char* Session::log() {
  std::lock_guard lock(mutex_);
  if (logs_.empty()) return "";
  return logs_.at(logs_.contains(std::this_thread::get_id()) ? std::this_thread::get_id() : latest_)
      .as<char>();
}

Result<std::string> name_of(const aclTargetInfo& target) { return TRY(chip_of(target)); }

}  // namespace tercel::acl

using namespace tercel;
using namespace tercel::acl;

const char* aclGetErrorString(acl_error error) {
  return static_cast<unsigned>(error) < std::size(error_texts) ? error_texts[error] : "unknown error";
}

aclCompiler* aclCompilerInit(aclCompilerOptions* options, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<aclCompiler*> {
    auto session = std::make_shared<Session>(TRY(Allocator::of(options)));
    handles<Session>().insert(session->handle.as<void>(), session);
    return session->handle.as<aclCompiler>();
  });
}

acl_error aclCompilerFini(aclCompiler* compiler) {
  return entry(__func__, [&]() -> Status {
    TRY(Session::from(compiler));
    handles<Session>().remove(compiler);
    return {};
  });
}

aclCLVersion aclCompilerVersion(aclCompiler* compiler, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<aclCLVersion> {
    TRY(Session::from(compiler));
    return ACL_VERSION_0_8_1;
  });
}

uint32_t aclVersionSize(aclCLVersion version, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<uint32_t> {
    if (version == ACL_VERSION_0_8) return older_compiler_bytes;
    if (version == ACL_VERSION_0_8_1) return compiler_bytes;
    return refuse(ACL_UNSUPPORTED, "version number {} is neither 0.8's nor 0.8.1's", int{version});
  });
}

const char* aclGetCompilerLog(aclCompiler* compiler) {
  return entry(__func__, nullptr,
               [&]() -> Result<const char*> { return TRY(Session::from(compiler))->log(); });
}

acl_error aclGetArchInfo(const char** names, size_t* count) {
  return entry(__func__, [&] {
    return put_names(std::array{architectures[0].second, architectures[1].second}, names, count);
  });
}

acl_error aclGetDeviceInfo(const char* architecture, const char** names, size_t* count) {
  return entry(__func__, [&]() -> Status {
    std::vector<const char*> all;
    for (auto [number, name] : TRY(chips_of(TRY(architecture_named(architecture))))) all.push_back(name);
    return put_names(all, names, count);
  });
}

aclTargetInfo aclGetTargetInfo(const char* architecture, const char* device, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<aclTargetInfo> {
    const aclDevType id = TRY(architecture_named(architecture));
    // Programs ask for the host by these names.
    std::string_view wanted = device ? device : "";
    if (id == aclX64 && (wanted.empty() || wanted == "generic")) wanted = host_levels[0];
    for (auto [number, name] : TRY(chips_of(id)))
      if (wanted == name) return aclTargetInfo{sizeof(aclTargetInfo), id, number};
    return refuse(ACL_INVALID_TARGET, "{} has no device '{}'", architecture, wanted);
  });
}

aclTargetInfo aclGetTargetInfoFromChipID(const char* architecture, uint32_t chip_id, acl_error* error) {
  return entry(__func__, error, [&]() -> Result<aclTargetInfo> {
    const aclTargetInfo target{sizeof target, TRY(architecture_named(architecture)), chip_id};
    TRY(chip_of(target));
    return target;
  });
}

const char* aclGetArchitecture(aclTargetRef target) {
  for (auto [id, name] : architectures)
    if (id == target.arch_id) return name;
  return nullptr;
}

const char* aclGetChip(aclTargetRef target) {
  return entry(__func__, nullptr, [&] { return chip_of(target); });
}

const char* aclGetFamily(aclTargetRef target) {
  static constexpr const char* families[] = {"GFX6", "GFX7", "GFX8", "GFX9", "GFX10", "GFX11", "GFX12"};
  return entry(__func__, nullptr, [&]() -> Result<const char*> {
    TRY(chip_of(target));
    return target.arch_id == aclX64 ? "X64" : families[find_processor(target.chip_id)->version().major - 6];
  });
}

// AMD's bits were those of its retired code generators.
uint64_t aclGetChipOptions(aclTargetRef /*target*/) { return 0; }
