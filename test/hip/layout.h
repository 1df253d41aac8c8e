// Compares Tercel's values and layouts with AMD's. SIZE, FIELD and SAME need the types `Ours` and `Theirs`.
#pragma once

#include <hip/hip_runtime_api.h>

#include "include/tercel/hip.h"
#include "test/catch.h"

namespace our = tercel::hip;

struct Row {
  const char* name;
  long long ours, theirs;
};

inline void check(std::initializer_list<Row> rows) {
  for (const Row& row : rows) {
    INFO(row.name);
    CHECK(row.ours == row.theirs);
  }
}

template <class T>
constexpr size_t size_of = sizeof(T);

#define VALUE(ours, theirs) \
  Row { #theirs, (long long)(ours), (long long)(theirs) }
#define SIZE VALUE(sizeof(Ours), sizeof(Theirs)), VALUE(alignof(Ours), alignof(Theirs))
#define FIELD(ours, theirs)                              \
  VALUE(offsetof(Ours, ours), offsetof(Theirs, theirs)), \
      VALUE(size_of<decltype(Ours::ours)>, size_of<decltype(Theirs::theirs)>)
#define SAME(field) FIELD(field, field)
