#include "comgr-shim/acl/record.h"

#include <algorithm>
#include <cstring>

namespace tercel::acl {
namespace {

class Reader {
 public:
  explicit Reader(Bytes bytes) : rest_(bytes) {}

  template <class T>
  Result<std::vector<T>> list(uint64_t count) {
    if (count > rest_.size() / sizeof(T)) return refuse(ACL_ELF_ERROR, "a kernel's metadata is cut short");
    std::vector<T> items(count);
    std::ranges::copy(rest_.first(count * sizeof(T)), reinterpret_cast<std::byte*>(items.data()));
    rest_ = rest_.subspan(count * sizeof(T));
    return items;
  }

  // Each of these passes the terminator too.
  template <class T>
  Result<std::vector<T>> terminated(uint64_t count) {
    std::vector<T> items = TRY(list<T>(count));
    TRY(list<T>(1));
    return items;
  }

  Result<std::string> text(uint64_t size) {
    const std::vector<char> characters = TRY(terminated<char>(size));
    return std::string(characters.begin(), characters.end());
  }

 private:
  Bytes rest_;
};

// An array of structures, and after it the data that they point to.
template <class T>
class Array {
 public:
  Array(size_t count, char* place) : place_(place), bytes_((count + 1) * sizeof(T), '\0') {}

  char* add(std::string_view data) {
    char* start = place_ ? place_ + bytes_.size() : nullptr;
    bytes_ += data;
    return start;
  }
  char* add_text(const std::string& text) { return add({text.c_str(), text.size() + 1}); }

  void push(T item) {
    item.struct_size = sizeof item;
    std::memcpy(&bytes_[count_++ * sizeof item], &item, sizeof item);
  }

  std::string take() { return std::move(bytes_); }

 private:
  char* place_;
  std::string bytes_;
  size_t count_ = 0;
};

}  // namespace

Result<Record> Record::read(Bytes bytes) {
  Reader reader(bytes);
  Record record{TRY(reader.list<aclMetadata>(1)).front()};
  record.name = TRY(reader.text(record.fields.kernelNameSize));
  record.device = TRY(reader.text(record.fields.deviceNameSize));
  record.vector_type_hint = TRY(reader.text(record.fields.vecTypeHintSize));
  for (const aclArgData& fields : TRY(reader.terminated<aclArgData>(record.fields.numArgs))) {
    std::string name = TRY(reader.text(fields.argNameSize)), type_name = TRY(reader.text(fields.typeStrSize));
    record.arguments.push_back({fields, std::move(name), std::move(type_name)});
  }
  for (const aclPrintfFmt& fields : TRY(reader.terminated<aclPrintfFmt>(record.fields.numPrintf))) {
    std::vector<uint32_t> sizes = TRY(reader.list<uint32_t>(fields.numSizes));
    std::string text = TRY(reader.text(fields.fmtStrSize));
    record.formats.push_back({fields, std::move(sizes), std::move(text)});
  }
  return record;
}

std::string Record::write() const {
  const std::string rest =
      name + '\0' + device + '\0' + vector_type_hint + '\0' + argument_array(nullptr) + format_array(nullptr);
  aclMetadata head = fields;
  head.struct_size = sizeof head;
  head.data_size = sizeof head + rest.size();
  head.kernelNameSize = name.size();
  head.deviceNameSize = device.size();
  head.vecTypeHintSize = vector_type_hint.size();
  head.numArgs = arguments.size();
  head.numPrintf = formats.size();
  return std::string(reinterpret_cast<const char*>(&head), sizeof head) + rest;
}

std::string Record::argument_array(char* place) const {
  Array<aclArgData> array(arguments.size(), place);
  for (const Argument& argument : arguments) {
    aclArgData item = argument.fields;
    item.argNameSize = argument.name.size();
    item.typeStrSize = argument.type_name.size();
    item.argStr = array.add_text(argument.name);
    item.typeStr = array.add_text(argument.type_name);
    array.push(item);
  }
  return array.take();
}

std::string Record::format_array(char* place) const {
  Array<aclPrintfFmt> array(formats.size(), place);
  for (const Format& format : formats) {
    aclPrintfFmt item = format.fields;
    item.numSizes = format.sizes.size();
    item.fmtStrSize = format.text.size();
    item.argSizes = reinterpret_cast<uint32_t*>(array.add(text_of(std::as_bytes(std::span(format.sizes)))));
    item.fmtStr = array.add_text(format.text);
    array.push(item);
  }
  return array.take();
}

}  // namespace tercel::acl
