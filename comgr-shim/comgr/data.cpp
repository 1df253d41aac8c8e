#include "comgr-shim/comgr/data.h"

#include <sys/stat.h>

#include <algorithm>

#include "core/base/mapping.h"

namespace tercel::comgr {
namespace {

constexpr const char* code_names[] = {"SUCCESS", "ERROR", "INVALID_ARGUMENT", "OUT_OF_RESOURCES"};

Code code_of(const Error& error) {
  switch (error.kind) {
  case Errc::invalid_argument:
  case Errc::invalid_code: return Code::invalid_argument;
  case Errc::out_of_memory: return Code::out_of_resources;
  default: return Code::error;
  }
}

Status check(DataKind kind) {
  using enum DataKind;
  if ((kind >= source && kind <= bytes) ||
      (kind >= fat_binary && kind <= (generation == 2 ? object_bundle : spirv)))
    return {};
  return invalid("there is no kind of data {:#x}", std::to_underlying(kind));
}

// Mapped, because runtimes hand over all of a large library's code to look up one entry.
Status map_slice(Data& data, int descriptor, uint64_t offset, uint64_t size) {
  auto unreadable = [&] {
    return fail(Errc::system, "cannot read descriptor {}: {}", descriptor,
                std::generic_category().message(errno));
  };
  struct stat status{};
  if (fstat(descriptor, &status)) return unreadable();
  if (auto end = static_cast<uint64_t>(status.st_size); offset > end || size > end - offset)
    return fail(Errc::system, "{} bytes at offset {} pass the file's end at {}", size, offset, end);
  const uint64_t lead = offset % page_bytes, length = std::max<uint64_t>(lead + size, 1);
  void* base = mmap(nullptr, length, PROT_READ, MAP_PRIVATE, descriptor, offset - lead);
  if (base == MAP_FAILED) return unreadable();
  Ref<std::byte> mapping(static_cast<std::byte*>(base), Unmap{length});
  data.set({mapping.get() + lead, size}, mapping);
  return {};
}

}  // namespace

Code entry(const char* name, const std::function<Status()>& body) {
  const Status status = attempt(body);
  const Code code = status ? Code::success : code_of(status.error());
  log_outcome(name, status, code_names[std::to_underlying(code)]);
  return code;
}

Status put_bytes(std::string_view bytes, size_t* size, char* buffer) {
  if (!buffer || !size) return put(size, bytes.size());
  bytes.copy(buffer, *size);
  return {};
}

Data::Data(DataKind kind, std::optional<std::string> name, std::string contents)
    : kind(kind), name(std::move(name)) {
  set(std::move(contents));
}

void Data::set(std::string contents) {
  auto owned = std::make_shared<std::string>(std::move(contents));
  set(bytes_of(*owned), owned);
}

void Data::set(Bytes contents, Ref<const void> owner) {
  bytes = contents;
  storage = std::move(owner);
  symbols.clear();
}

Handle<Data> hold(const Ref<Data>& data) {
  std::lock_guard lock(data->mutex);
  ++data->holders;
  return publish(data);
}

void release(Data& data) {
  std::lock_guard lock(data.mutex);
  if (!data.holders) return;
  if (--data.holders == 0) handles<Data>().remove(&data);
}

Result<Ref<Data>> lookup(Handle<Data> handle, std::initializer_list<DataKind> kinds) {
  Ref<Data> data = TRY(lookup(handle));
  if (std::ranges::count(kinds, data->kind)) return data;
  return invalid("the call does not take data of kind {:#x}", std::to_underlying(data->kind));
}

void DataSet::add(const Ref<Data>& data) {
  if (!std::ranges::count(items_, data)) hold(items_.emplace_back(data));
}

void DataSet::add(DataKind kind, SourceFile file) {
  add(std::make_shared<Data>(kind, std::move(file.name), std::move(file.text)));
}

void DataSet::remove(std::optional<DataKind> kind) {
  for (Ref<Data>& data : std::exchange(items_, {})) {
    if (kind && data->kind != kind)
      items_.push_back(std::move(data));
    else
      release(*data);
  }
}

std::vector<Ref<Data>> DataSet::of(std::span<const DataKind> kinds) const {
  std::vector<Ref<Data>> found = items_;
  std::erase_if(
      found, [&](const Ref<Data>& data) { return !kinds.empty() && !std::ranges::count(kinds, data->kind); });
  return found;
}

extern "C" {

void amd_comgr_get_version(size_t* major, size_t* minor) {
  if (major) *major = generation;
  if (minor) *minor = generation == 2 ? 8 : 1;
}

Code amd_comgr_status_string(unsigned code, const char** text) {
  return entry(__func__, [&]() -> Status {
    if (code >= std::size(code_names)) return invalid("there is no status {}", code);
    return put(text, code_names[code]);
  });
}

Code amd_comgr_create_data(DataKind kind, Handle<Data>* result) {
  return entry(__func__, [&]() -> Status {
    TRY(check(kind));
    TRY(require(result, "the result pointer"));
    return put(result, hold(std::make_shared<Data>(kind, std::nullopt, "")));
  });
}

Code amd_comgr_release_data(Handle<Data> data) {
  return entry(__func__, [&]() -> Status {
    release(*TRY(lookup(data)));
    return {};
  });
}

Code amd_comgr_get_data_kind(Handle<Data> data, DataKind* kind) {
  return entry(__func__, [&]() -> Status {
    TRY(put(kind, DataKind::undefined));
    return put(kind, TRY(lookup(data))->kind);
  });
}

Code amd_comgr_set_data(Handle<Data> data, size_t size, const char* bytes) {
  return entry(__func__, [&]() -> Status {
    if (!size || !bytes) return invalid("the contents are null or empty");
    TRY(lookup(data))->set({bytes, size});
    return {};
  });
}

Code amd_comgr_set_data_from_file_slice(Handle<Data> data, int descriptor, uint64_t offset, uint64_t size) {
  return entry(__func__, [&]() -> Status { return map_slice(*TRY(lookup(data)), descriptor, offset, size); });
}

Code amd_comgr_get_data(Handle<Data> data, size_t* size, char* bytes) {
  return entry(__func__,
               [&]() -> Status { return put_bytes(text_of(TRY(lookup(data))->bytes), size, bytes); });
}

Code amd_comgr_set_data_name(Handle<Data> data, const char* name) {
  return entry(__func__, [&]() -> Status {
    TRY(lookup(data))->name = name ? name : "";
    return {};
  });
}

Code amd_comgr_get_data_name(Handle<Data> data, size_t* size, char* name) {
  return entry(__func__,
               [&]() -> Status { return put_text(TRY(lookup(data))->name.value_or(""), size, name); });
}

Code amd_comgr_create_data_set(Handle<DataSet>* result) {
  return entry(__func__, [&] { return publish(result, std::make_shared<DataSet>()); });
}

Code amd_comgr_destroy_data_set(Handle<DataSet> set) {
  return entry(__func__, [&] { return retire(set); });
}

Code amd_comgr_data_set_add(Handle<DataSet> set, Handle<Data> handle) {
  return entry(__func__, [&]() -> Status {
    Ref<Data> data = TRY(lookup(handle));
    if (!data->name) return invalid("the data object has not been given a name");
    TRY(lookup(set))->add(data);
    return {};
  });
}

// The undefined kind stands for all.
Code amd_comgr_data_set_remove(Handle<DataSet> set, DataKind kind) {
  return entry(__func__, [&]() -> Status {
    if (kind != DataKind::undefined) TRY(check(kind));
    TRY(lookup(set))->remove(kind == DataKind::undefined ? std::nullopt : std::optional(kind));
    return {};
  });
}

Code amd_comgr_action_data_count(Handle<DataSet> set, DataKind kind, size_t* count) {
  return entry(__func__, [&]() -> Status {
    TRY(check(kind));
    return put(count, TRY(lookup(set))->of(kind).size());
  });
}

Code amd_comgr_action_data_get_data(Handle<DataSet> set, DataKind kind, size_t index, Handle<Data>* result) {
  return entry(__func__, [&]() -> Status {
    TRY(require(result, "the result pointer"));
    const std::vector<Ref<Data>> found = TRY(lookup(set))->of(kind);
    if (index >= found.size())
      return invalid("the set has {} objects of kind {:#x}, so none has index {}", found.size(),
                     std::to_underlying(kind), index);
    return put(result, hold(found[index]));
  });
}

}  // extern "C"

}  // namespace tercel::comgr
