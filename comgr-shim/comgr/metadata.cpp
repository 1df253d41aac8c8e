// The metadata of code objects and of ISAs.

#include <fmt/format.h>

#include <algorithm>

#include "comgr-shim/comgr/data.h"
#include "core/program/toolchain.h"

namespace tercel::comgr {

// A place in a tree, which it keeps alive.
struct Node {
  static constexpr std::string_view noun = "metadata node";

  Node child(const MetadataNode& other) const { return {{tree, &other}}; }

  Ref<const MetadataNode> tree;
};

namespace {

using Kind = MetadataNode::Kind;

Status publish_root(Handle<Node>* place, MetadataNode root) {
  return publish(place, std::make_shared<Node>(std::make_shared<MetadataNode>(std::move(root))));
}

Result<Node> node_of(Handle<Node> handle, Kind kind) {
  constexpr std::string_view names[] = {"nothing", "a string", "a map", "a list"};
  Node node = *TRY(lookup(handle));
  if (node.tree->kind == kind) return node;
  return invalid("the node is {}, not {}", names[std::to_underlying(node.tree->kind)],
                 names[std::to_underlying(kind)]);
}

struct IsaNames {
  IsaNames() {
    for (const Processor& processor : processors())
      list.push_back(fmt::format("{}{}", isa_prefix, processor.name));
  }

  std::vector<std::string> list;
};

MetadataNode map_of(const std::map<std::string, MetadataNode>& entries) {
  MetadataNode map{Kind::map};
  for (const auto& [key, value] : entries) {
    map.keys.push_back({Kind::text, key});
    map.items.push_back(value);
  }
  return map;
}

MetadataNode describe_isa(const char* name, const TargetId& id) {
  auto text = [](const auto& value) { return MetadataNode{Kind::text, fmt::to_string(value)}; };
  auto mode = [&](TargetId::Mode it) {
    return text(it == TargetId::Mode::any ? "any" : it == TargetId::Mode::on ? "on" : "off");
  };
  std::map<std::string, MetadataNode> features;
  if (id.processor->has_sramecc) features["sramecc"] = mode(id.sramecc);
  if (id.processor->has_xnack) features["xnack"] = mode(id.xnack);

  Processor::Limits limits = id.processor->limits();
  // Before gfx11 AMD's library gives what one work-item can name, and tools have come to expect that.
  if (unsigned major = id.processor->version().major; major < 11)
    limits.vector = {major == 10 ? 8U : 4U, 256, 256};
  std::map<std::string, MetadataNode> entries{
      {"Name", text(name)},
      {"Architecture", text("amdgcn")},
      {"Vendor", text("amd")},
      {"OS", text("amdhsa")},
      {"Environment", text("")},
      {"Processor", text(id.processor->name)},
      {"Version", text("1.0.0")},
      {"Features", map_of(features)},
      {"TrapHandlerEnabled", text(1)},
      {"LocalMemorySize", text(limits.local_bytes)},
      {"LDSBankCount", text(limits.local_banks)},
      {"EUsPerCU", text(4)},
      {"MaxWavesPerCU", text(40)},
      {"MaxFlatWorkGroupSize", text(1024)},
      {"SGPRAllocGranule", text(limits.scalar.unit)},
      {"TotalNumSGPRs", text(limits.scalar.total)},
      {"AddressableNumSGPRs", text(limits.scalar.addressable)},
      {"VGPRAllocGranule", text(limits.vector.unit)},
      {"TotalNumVGPRs", text(limits.vector.total)},
      {"AddressableNumVGPRs", text(limits.vector.addressable)},
  };
  if (const Target version = id.processor->version(); generation == 3)
    entries["ImageSupport"] = text(version.major == 9 && version.minor >= 4 ? 0 : 1);
  return map_of(entries);
}

}  // namespace

Result<TargetId> parse_isa(const char* name) {
  TRY(require(name, "the ISA name"));
  if (!std::string_view(name).starts_with(isa_prefix))
    return invalid("the ISA name '{}' does not start with {}", name, isa_prefix);
  return TargetId::parse(name + isa_prefix.size());
}

extern "C" {

Code amd_comgr_get_isa_count(size_t* count) {
  return entry(__func__, [&] { return put(count, processors().size()); });
}

Code amd_comgr_get_isa_name(size_t index, const char** name) {
  return entry(__func__, [&]() -> Status {
    const std::vector<std::string>& names = immortal<IsaNames>().list;
    if (index >= names.size()) return invalid("there are {} ISAs, so none has index {}", names.size(), index);
    return put(name, names[index].c_str());
  });
}

Code amd_comgr_get_isa_metadata(const char* name, Handle<Node>* result) {
  return entry(__func__,
               [&]() -> Status { return publish_root(result, describe_isa(name, TRY(parse_isa(name)))); });
}

Code amd_comgr_get_data_metadata(Handle<Data> data, Handle<Node>* result) {
  return entry(__func__, [&]() -> Status {
    return publish_root(result, TRY(toolchain().metadata(TRY(lookup(data))->bytes)));
  });
}

// Runtimes destroy nodes that they never got.
Code amd_comgr_destroy_metadata(Handle<Node> node) {
  return entry(__func__, [&] { return node.value ? retire(node) : Status(); });
}

Code amd_comgr_get_metadata_kind(Handle<Node> node, Kind* kind) {
  return entry(__func__, [&]() -> Status { return put(kind, TRY(lookup(node))->tree->kind); });
}

Code amd_comgr_get_metadata_string(Handle<Node> node, size_t* size, char* text) {
  return entry(__func__,
               [&]() -> Status { return put_text(TRY(node_of(node, Kind::text)).tree->text, size, text); });
}

Code amd_comgr_get_metadata_map_size(Handle<Node> node, size_t* size) {
  return entry(__func__,
               [&]() -> Status { return put(size, TRY(node_of(node, Kind::map)).tree->items.size()); });
}

// AMD's runtime counts on the walk going on when its callback fails on a key that it does not know.
Code amd_comgr_iterate_map_metadata(Handle<Node> node, Code (*visit)(Handle<Node>, Handle<Node>, void*),
                                    void* user_data) {
  return entry(__func__, [&]() -> Status {
    if (!visit) return invalid("the callback is null");
    const Node map = TRY(node_of(node, Kind::map));
    for (size_t i = 0; i < map.tree->keys.size(); ++i)
      visit(Loan(map.child(map.tree->keys[i])).handle, Loan(map.child(map.tree->items[i])).handle, user_data);
    return {};
  });
}

Code amd_comgr_metadata_lookup(Handle<Node> node, const char* key, Handle<Node>* result) {
  return entry(__func__, [&]() -> Status {
    TRY(require(key, "the key"));
    const Node map = TRY(node_of(node, Kind::map));
    if (!std::ranges::count(map.tree->keys, key, &MetadataNode::text))
      return fail(Errc::not_found, "the map has no key '{}'", key);
    return publish(result, std::make_shared<Node>(map.child((*map.tree)[key])));
  });
}

Code amd_comgr_get_metadata_list_size(Handle<Node> node, size_t* size) {
  return entry(__func__,
               [&]() -> Status { return put(size, TRY(node_of(node, Kind::list)).tree->items.size()); });
}

Code amd_comgr_index_list_metadata(Handle<Node> node, size_t index, Handle<Node>* result) {
  return entry(__func__, [&]() -> Status {
    const Node list = TRY(node_of(node, Kind::list));
    if (index >= list.tree->items.size())
      return invalid("the list has {} items, so none has index {}", list.tree->items.size(), index);
    return publish(result, std::make_shared<Node>(list.child(list.tree->items[index])));
  });
}

}  // extern "C"

}  // namespace tercel::comgr
