// Prints all that comgr says of ISAs and files, so that two implementations can be compared.
// Usage: describe [gfxN[:MODE...] | FILE.o | FILE.co | FILE.bundle]...; with no argument, lists the ISAs.

#include <elf.h>

#include <fstream>
#include <iostream>
#include <sstream>

#include "test/comgr/support.h"

namespace {

// Prints a failure, which must be the same too.
bool succeeded(amd_comgr_status_t status, const std::string& what) {
  if (status) std::cout << what << ": status " << status << '\n';
  return !status;
}

void print_node(amd_comgr_metadata_node_t node, std::string path) {
  amd_comgr_metadata_kind_t kind{};
  size_t size = 0;
  MUST(get_metadata_kind(node, &kind));
  if (kind == AMD_COMGR_METADATA_KIND_STRING) {
    std::cout << path << " = " << text_from(amd_comgr_get_metadata_string, node) << '\n';
  } else if (kind == AMD_COMGR_METADATA_KIND_LIST) {
    MUST(get_metadata_list_size(node, &size));
    for (size_t i = 0; i <= size; ++i)
      if (Node item; succeeded(amd_comgr_index_list_metadata(node, i, &item), path + " past its end"))
        print_node(item, path + '/' + std::to_string(i));
  } else if (kind == AMD_COMGR_METADATA_KIND_MAP) {
    MUST(get_metadata_map_size(node, &size));
    std::cout << path << " has " << size << " keys\n";
    auto visit = [](amd_comgr_metadata_node_t key, amd_comgr_metadata_node_t value, void* parent) {
      print_node(value,
                 *static_cast<std::string*>(parent) + '/' + text_from(amd_comgr_get_metadata_string, key));
      return AMD_COMGR_STATUS_SUCCESS;
    };
    MUST(iterate_map_metadata(node, visit, &path));
    Node absent;
    succeeded(amd_comgr_metadata_lookup(node, "absent", &absent), path + "/absent");
  } else {
    std::cout << path << " is null\n";
  }
}

template <class T>
T attribute(amd_comgr_symbol_t symbol, amd_comgr_symbol_info_t which) {
  T value{};
  MUST(symbol_get_info(symbol, which, &value));
  return value;
}

std::string print_symbol(amd_comgr_symbol_t symbol) {
  std::string name(attribute<size_t>(symbol, AMD_COMGR_SYMBOL_INFO_NAME_LENGTH), '?');
  MUST(symbol_get_info(symbol, AMD_COMGR_SYMBOL_INFO_NAME, name.data()));
  Data plain;
  if (!name.empty()) MUST(demangle_symbol_name(Data(AMD_COMGR_DATA_KIND_BYTES, name), &plain));
  std::cout << "symbol " << name << " (" << (name.empty() ? "" : bytes_from(amd_comgr_get_data, plain))
            << ") type " << attribute<int>(symbol, AMD_COMGR_SYMBOL_INFO_TYPE) << " size "
            << attribute<uint64_t>(symbol, AMD_COMGR_SYMBOL_INFO_SIZE) << " value "
            << attribute<uint64_t>(symbol, AMD_COMGR_SYMBOL_INFO_VALUE) << " undefined "
            << attribute<bool>(symbol, AMD_COMGR_SYMBOL_INFO_IS_UNDEFINED) << '\n';
  return name;
}

void print_code_object(const Data& code) {
  if (Node root; succeeded(amd_comgr_get_data_metadata(code, &root), "metadata"))
    print_node(root, "metadata");

  std::vector<std::string> names;
  auto visit = [](amd_comgr_symbol_t symbol, void* list) {
    static_cast<std::vector<std::string>*>(list)->push_back(print_symbol(symbol));
    return AMD_COMGR_STATUS_SUCCESS;
  };
  MUST(iterate_symbols(code, visit, &names));
  names.emplace_back("absent");
  for (const std::string& name : names)
    if (amd_comgr_symbol_t symbol; succeeded(amd_comgr_symbol_lookup(code, name.c_str(), &symbol), name))
      print_symbol(symbol);
}

void print_entries(const Data& container) {
  for (const char* target : {"gfx803", "gfx906", "gfx906:xnack-", "gfx90a", "gfx90a:sramecc+:xnack-",
                             "gfx90a:sramecc-:xnack+", "gfx1030"}) {
    const std::string isa = isa_prefix + target;
    if (amd_comgr_code_object_info_t entry{isa.c_str()};
        succeeded(amd_comgr_lookup_code_object(container, &entry, 1), target))
      std::cout << "entry for " << target << ": " << entry.size << " bytes at " << entry.offset << '\n';
  }
}

void describe(const std::string& argument) {
  std::cout << "== " << argument << '\n';
  if (argument.starts_with("gfx") && !argument.contains('.')) {
    if (Node root; succeeded(amd_comgr_get_isa_metadata((isa_prefix + argument).c_str(), &root), "ISA"))
      print_node(root, argument);
    return;
  }
  const std::string bytes = (std::ostringstream() << std::ifstream(argument).rdbuf()).str();
  if (argument.ends_with(".bundle")) return print_entries(Data(AMD_COMGR_DATA_KIND_FATBIN, bytes));
  const bool is_linked = !argument.ends_with(".o");
  const Data code(is_linked ? AMD_COMGR_DATA_KIND_EXECUTABLE : AMD_COMGR_DATA_KIND_RELOCATABLE, bytes);
  print_code_object(code);
  // Debian's comgr cannot tell the target of a code object later than version 4.
  if (bytes.at(EI_ABIVERSION) > 2) return;
  std::cout << "ISA " << text_from(amd_comgr_get_data_isa_name, code) << '\n';
  if (is_linked) print_entries(code);
}

}  // namespace

int main(int argc, char** argv) {
  size_t count = 0, major = 0, minor = 0;
  amd_comgr_get_version(&major, &minor);
  std::cerr << "comgr " << major << '.' << minor << '\n';
  MUST(get_isa_count(&count));
  for (size_t i = 0; argc == 1 && i < count; ++i) {
    const char* name = nullptr;
    MUST(get_isa_name(i, &name));
    std::cout << name << '\n';
  }
  for (int i = 1; i < argc; ++i) describe(argv[i]);
}
