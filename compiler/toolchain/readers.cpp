// Reads a code object's whole metadata, and its debug information.

#include <fmt/format.h>
#include <llvm/BinaryFormat/MsgPackReader.h>
#include <llvm/DebugInfo/Symbolize/DIPrinter.h>
#include <llvm/DebugInfo/Symbolize/Symbolize.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/YAMLParser.h>

#include "compiler/support.h"
#include "compiler/toolchain/toolchain.h"
#include "core/formats/elf_file.h"

namespace tercel::steps {
namespace {

using namespace llvm;
using Kind = MetadataNode::Kind;

constexpr unsigned max_nesting = 32, max_keys = 1024;
constexpr uint32_t yaml_note = 10, msgpack_note = 32;
constexpr std::string_view damaged = "the code object's metadata is damaged";

Status check_depth(unsigned depth) {
  if (depth <= max_nesting) return {};
  return fail(Errc::invalid_code, "the code object's metadata nests more than {} deep", max_nesting);
}

// Real maps are small and nearly sorted.
Status insert(MetadataNode& map, MetadataNode key, MetadataNode value) {
  if (map.keys.size() == max_keys)
    return fail(Errc::invalid_code, "a map in the code object's metadata has more than {} keys", max_keys);
  auto place = std::ranges::upper_bound(map.keys, key.text, {}, &MetadataNode::text);
  map.items.insert(map.items.begin() + (place - map.keys.begin()), std::move(value));
  map.keys.insert(place, std::move(key));
  return {};
}

Result<MetadataNode> read(msgpack::Reader& reader, unsigned depth = 0) {
  using enum msgpack::Type;
  TRY(check_depth(depth));
  msgpack::Object object;
  if (!TRY(checked(reader.read(object), Errc::invalid_code, damaged)))
    return fail(Errc::invalid_code, "{}: it is cut short", damaged);
  switch (object.Kind) {
  case Int: return MetadataNode{Kind::text, fmt::to_string(object.Int)};
  case UInt: return MetadataNode{Kind::text, fmt::to_string(object.UInt)};
  case Float: return MetadataNode{Kind::text, fmt::to_string(object.Float)};
  case Boolean: return MetadataNode{Kind::text, object.Bool ? "1" : "0"};
  case String:
  case Binary: return MetadataNode{Kind::text, object.Raw.str()};
  case Array:
  case Map: break;
  default: return MetadataNode();
  }
  MetadataNode node{object.Kind == Map ? Kind::map : Kind::list};
  for (size_t left = object.Length; left > 0; --left) {
    MetadataNode first = TRY(read(reader, depth + 1));
    if (object.Kind == Map) {
      MetadataNode value = TRY(read(reader, depth + 1));
      TRY(insert(node, std::move(first), std::move(value)));
    } else {
      node.items.push_back(std::move(first));
    }
  }
  return node;
}

Result<MetadataNode> read(yaml::Node* source, unsigned depth = 0) {
  TRY(check_depth(depth));
  MetadataNode node;
  if (auto* scalar = dyn_cast_or_null<yaml::ScalarNode>(source)) {
    SmallString<64> storage;
    node = {Kind::text, scalar->getValue(storage).str()};
  } else if (auto* list = dyn_cast_or_null<yaml::SequenceNode>(source)) {
    node.kind = Kind::list;
    for (yaml::Node& item : *list) node.items.push_back(TRY(read(&item, depth + 1)));
  } else if (auto* map = dyn_cast_or_null<yaml::MappingNode>(source)) {
    node.kind = Kind::map;
    for (yaml::KeyValueNode& entry : *map) {
      MetadataNode key = TRY(read(entry.getKey(), depth + 1)), value = TRY(read(entry.getValue(), depth + 1));
      TRY(insert(node, std::move(key), std::move(value)));
    }
  }
  return node;
}

Result<MetadataNode> read(const ElfFile::Note& note) {
  if (note.type == msgpack_note) {
    msgpack::Reader reader(buffer_of(note.contents));
    return read(reader);
  }
  const std::string text(string_at(note.contents, 0));
  SourceMgr sources;
  sources.setDiagHandler([](const SMDiagnostic&, void*) {});
  yaml::Stream stream(text, sources);
  MetadataNode root = TRY(read(stream.begin()->getRoot()));
  if (stream.failed()) return fail(Errc::invalid_code, "{}: it is not YAML", damaged);
  return root;
}

// A code object that was linked from several has a note from each. Their lists are joined.
Status merge(MetadataNode& whole, MetadataNode part) {
  for (auto [key, value] : zip(part.keys, part.items)) {
    auto known = std::ranges::find(whole.keys, key.text, &MetadataNode::text);
    if (known == whole.keys.end())
      TRY(insert(whole, std::move(key), std::move(value)));
    else if (is_contained<StringRef>({"amdhsa.kernels", "amdhsa.printf"}, key.text))
      std::ranges::move(value.items, std::back_inserter(whole.items[known - whole.keys.begin()].items));
  }
  return {};
}

}  // namespace

Result<MetadataNode> metadata_of(Bytes code_object) {
  MetadataNode root{Kind::map};
  for (const ElfFile::Note& note : TRY(TRY(ElfFile::read(code_object)).notes()))
    if ((note.owner == "AMDGPU" && note.type == msgpack_note) ||
        (note.owner == "AMD" && note.type == yaml_note)) {
      MetadataNode part = TRY(read(note));
      TRY(merge(root, std::move(part)));
    }
  if (root.keys.empty()) return fail(Errc::invalid_code, "the code object has no metadata note");
  return root;
}

Result<Symbolizer> symbolizer_for(Bytes object) {
  struct State {
    Blob bytes;
    std::unique_ptr<object::ObjectFile> file;
    symbolize::LLVMSymbolizer symbolizer;
  };
  auto state = std::make_shared<State>();
  state->bytes = to_blob(object);
  state->file = TRY(checked(object::ObjectFile::createELFObjectFile(buffer_of(state->bytes)),
                            Errc::invalid_code, "the code object is damaged"));
  return [state](uint64_t address, bool is_code) -> Result<std::string> {
    std::string text;
    raw_string_ostream stream(text);
    symbolize::PrinterConfig style{.PrintFunctions = true, .Pretty = true};
    symbolize::LLVMPrinter printer(stream, [](const ErrorInfoBase&, StringRef) {}, style);
    auto print = [&](auto found) -> Status {
      printer.print({"", address}, TRY(checked(std::move(found), Errc::invalid_code, "cannot symbolize")));
      return {};
    };
    TRY(is_code ? print(state->symbolizer.symbolizeInlinedCode(*state->file, {address}))
                : print(state->symbolizer.symbolizeData(*state->file, {address})));
    return text;
  };
}

}  // namespace tercel::steps
