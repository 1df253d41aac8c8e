// Signals that programs hold.
#pragma once

#include "api/hsa/entry.h"
#include "core/queue/aql.h"

namespace tercel::hsa {

struct UserSignal : Signal {
  static constexpr hsa_status_t invalid = HSA_STATUS_ERROR_INVALID_SIGNAL;
  static constexpr const char* noun = "signal";

  explicit UserSignal(int64_t value, Ref<AqlReader> reader = nullptr)
      : Signal(value), reader(std::move(reader)) {}

  const Ref<AqlReader> reader;  // if this is a queue's doorbell
};

using Signals = std::vector<Ref<UserSignal>>;

Result<Signals> lookup_signals(const hsa_signal_t* list, size_t count);

// For the last hsa_shut_down().
void release_signals();

}  // namespace tercel::hsa
