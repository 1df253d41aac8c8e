#include <hsa/amd_hsa_signal.h>

#include <array>
#include <thread>

#include "test/hsa/support.h"

#define EVERY_ORDER(f) \
  {f##_relaxed, f##_scacquire, f##_screlease, f##_scacq_screl, f##_acquire, f##_release, f##_acq_rel}

TEST_CASE_METHOD(Runtime, "each atomic does its operation under each of its names") {
  hsa_signal_t signal = make_signal(0);
  auto check = [&](std::initializer_list<void (*)(hsa_signal_t, int64_t)> changes, int64_t expected) {
    for (auto change : changes) {
      hsa_signal_store_relaxed(signal, 0xc'0000'0000);
      change(signal, 0xa'0000'0000);
      for (auto load : {hsa_signal_load_relaxed, hsa_signal_load_scacquire, hsa_signal_load_acquire})
        CHECK(load(signal) == expected << 32);
    }
  };
  check(EVERY_ORDER(hsa_signal_add), 22);
  check(EVERY_ORDER(hsa_signal_subtract), 2);
  check(EVERY_ORDER(hsa_signal_and), 8);
  check(EVERY_ORDER(hsa_signal_or), 14);
  check(EVERY_ORDER(hsa_signal_xor), 6);
  check({hsa_signal_store_screlease, hsa_signal_store_release, hsa_signal_silent_store_relaxed,
         hsa_signal_silent_store_screlease},
        10);

  int64_t value = hsa_signal_load_relaxed(signal);
  for (auto exchange : EVERY_ORDER(hsa_signal_exchange)) {
    CHECK(exchange(signal, value + 1) == value);
    ++value;
  }
  for (auto cas : EVERY_ORDER(hsa_signal_cas)) {
    CHECK(cas(signal, value - 1, 0) == value);
    CHECK(cas(signal, value, value + 1) == value);
    ++value;
  }
  CHECK(reinterpret_cast<amd_signal_t*>(signal.handle)->value == value);
}

TEST_CASE_METHOD(Runtime, "a wait ends when its condition holds, or its time has run out") {
  auto [condition, operand, satisfying] =
      GENERATE(table<hsa_signal_condition_t, int64_t, int64_t>({{HSA_SIGNAL_CONDITION_EQ, 9, 9},
                                                                {HSA_SIGNAL_CONDITION_NE, 5, 6},
                                                                {HSA_SIGNAL_CONDITION_LT, 5, -1},
                                                                {HSA_SIGNAL_CONDITION_GTE, 6, 6}}));
  hsa_signal_t signal = make_signal(5);
  CHECK(hsa_signal_wait_relaxed(signal, condition, operand, 3'000'000, HSA_WAIT_STATE_BLOCKED) == 5);
  std::jthread writer(hsa_signal_store_screlease, signal, satisfying);
  CHECK(hsa_signal_wait_acquire(signal, condition, operand, UINT64_MAX - 1, HSA_WAIT_STATE_ACTIVE) ==
        satisfying);
}

TEST_CASE_METHOD(Runtime, "two threads take turns without losing a wake-up") {
  hsa_signal_t turn = make_signal(0);
  auto play = [&](int first) {
    for (int i = first; i < 20'000; i += 2) {
      hsa_signal_wait_scacquire(turn, HSA_SIGNAL_CONDITION_EQ, i, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
      hsa_signal_add_screlease(turn, 1);
    }
  };
  std::jthread other(play, 0);
  play(1);
  CHECK(hsa_signal_load_relaxed(turn) == 20'000);
}

TEST_CASE_METHOD(Runtime, "a wait on several signals names the one that was satisfied") {
  std::array signals{make_signal(1), make_signal(1)};
  std::array conditions{HSA_SIGNAL_CONDITION_EQ, HSA_SIGNAL_CONDITION_GTE};
  std::array<int64_t, 2> operands{0, 5};
  int64_t value = 0;
  auto wait_any = [&] {
    return hsa_amd_signal_wait_any(2, signals.data(), conditions.data(), operands.data(), 1000,
                                   HSA_WAIT_STATE_BLOCKED, &value);
  };
  CHECK(wait_any() == UINT32_MAX);

  hsa_signal_group_t group{};
  hsa_signal_t satisfied{};
  OK(hsa_signal_group_create(2, signals.data(), 1, &host, &group));
  std::jthread writer(hsa_signal_store_screlease, signals[1], 8);
  OK(hsa_signal_group_wait_any_scacquire(group, conditions.data(), operands.data(), HSA_WAIT_STATE_BLOCKED,
                                         &satisfied, &value));
  CHECK(satisfied.handle == signals[1].handle);
  CHECK(value == 8);
  CHECK(wait_any() == 1);
  OK(hsa_signal_group_destroy(group));
}

TEST_CASE_METHOD(Runtime, "a handler is called for as long as its condition holds and it asks to be") {
  std::array signals{make_signal(0), make_signal(3)};
  auto count_down = [](int64_t, void* data) {
    auto [source, remaining] = *static_cast<std::array<hsa_signal_t, 2>*>(data);
    bool again = hsa_signal_load_relaxed(remaining) > 1;
    hsa_signal_subtract_relaxed(source, 1);
    hsa_signal_subtract_screlease(remaining, 1);
    return again;
  };
  OK(hsa_amd_signal_async_handler(signals[0], HSA_SIGNAL_CONDITION_GTE, 1, count_down, &signals));
  hsa_signal_store_screlease(signals[0], 10);
  CHECK(await(signals[1]) == 0);
  CHECK(hsa_signal_load_relaxed(signals[0]) == 7);
}

TEST_CASE_METHOD(Runtime, "misuse of signals is refused") {
  hsa_signal_t signal = make_signal(0);
  std::array twice{gpu, gpu};
  FAILS(INVALID_ARGUMENT, hsa_signal_create(0, 2, twice.data(), &signal));
  FAILS(INVALID_ARGUMENT, hsa_signal_create(0, 1, nullptr, &signal));
  FAILS(INVALID_ARGUMENT, hsa_signal_create(0, 0, nullptr, nullptr));
  FAILS(INVALID_ARGUMENT, hsa_signal_destroy({0}));
  OK(hsa_signal_destroy(signal));
  FAILS(INVALID_SIGNAL, hsa_signal_destroy(signal));
}
