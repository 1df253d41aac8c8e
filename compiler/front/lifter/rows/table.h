// Instructions by name. A row says what its instruction is, and how it becomes IR.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <functional>

#include "compiler/front/lifter/machine.h"

namespace tercel::lifter {

using Handler = std::function<void(Machine&)>;

struct Row {
  std::string names;  // what different targets call it, with blanks between
  Handler handler;    // none if it only leaves its block, as its flow says
  Traits traits;
};

class Table {
 public:
  // A later row replaces an earlier one of the same name.
  void add(std::initializer_list<Row> rows);
  void add(std::string names, Handler handler, Traits traits = {}) {
    add({{std::move(names), std::move(handler), traits}});
  }

  // Adds a file's rows, which all belong to `unit`.
  void add_all(void (*add_rows)(Table&), Unit unit = Unit::other);

  const Row* find(llvm::StringRef name) const;

 private:
  llvm::StringMap<Row> rows_;
};

}  // namespace tercel::lifter
