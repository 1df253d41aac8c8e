// Data objects and their sets.
#pragma once

#include <map>
#include <optional>

#include "comgr-shim/comgr/entry.h"
#include "core/formats/elf_file.h"
#include "core/program/compiler.h"

namespace tercel::comgr {

struct Symbol {
  static constexpr std::string_view noun = "symbol";

  Elf64_Sym entry;
  std::string name;
};

// Its handle lives while the caller or a set holds it.
struct Data : Pinned {
  static constexpr std::string_view noun = "data object";

  Data(DataKind kind, std::optional<std::string> name, std::string contents);

  void set(std::string contents);
  void set(Bytes contents, Ref<const void> owner);
  SourceFile file() const { return {name.value_or(""), std::string(text_of(bytes))}; }

  const DataKind kind;
  std::optional<std::string> name;
  Bytes bytes;
  Ref<const void> storage;

  // What queries have found out. They may run in several threads at once.
  std::mutex mutex;
  unsigned holders = 0;
  std::map<std::string, Loan<Symbol>> symbols;
  std::vector<std::string> mangled_names;
  std::map<std::string, std::string> name_expressions;
};

Handle<Data> hold(const Ref<Data>& data);
void release(Data& data);

// Fails unless the object is of one of these kinds.
Result<Ref<Data>> lookup(Handle<Data> handle, std::initializer_list<DataKind> kinds);

class DataSet : Pinned {
 public:
  static constexpr std::string_view noun = "data set";

  ~DataSet() { remove(std::nullopt); }

  void add(const Ref<Data>& data);
  void add(DataKind kind, SourceFile file);
  void remove(std::optional<DataKind> kind);

  // In the order of their adding; all of them if there are no kinds.
  std::vector<Ref<Data>> of(std::span<const DataKind> kinds) const;
  std::vector<Ref<Data>> of(DataKind kind) const { return of({&kind, 1}); }

 private:
  std::vector<Ref<Data>> items_;
};

}  // namespace tercel::comgr
