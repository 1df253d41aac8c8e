#include "compiler/front/lifter/rows/table.h"

#include <llvm/ADT/StringExtras.h>

namespace tercel::lifter {

void Table::add(std::initializer_list<Row> rows) {
  for (const Row& row : rows)
    for (llvm::StringRef name : llvm::split(row.names, ' '))
      rows_[name] = {name.str(), row.handler, row.traits};
}

void Table::add_all(void (*add_rows)(Table&), Unit unit) {
  Table part;
  add_rows(part);
  for (auto& [name, row] : part.rows_) {
    row.traits.unit = unit;
    rows_[name] = std::move(row);
  }
}

const Row* Table::find(llvm::StringRef name) const {
  auto found = rows_.find(name);
  return found == rows_.end() ? nullptr : &found->second;
}

}  // namespace tercel::lifter
