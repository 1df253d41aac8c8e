#include "api/hip/thread_state.h"

#include <pthread.h>

#include <utility>

namespace tercel::hip {
namespace {

thread_local ThreadState* state = nullptr;

// A key's destructor runs when a thread ends, after its thread_local objects', and never in exit().
struct Cleanup {
  Cleanup() {
    pthread_key_create(&key, [](void*) { delete std::exchange(state, nullptr); });
  }
  pthread_key_t key{};
};

}  // namespace

ThreadState& thread_state() {
  if (!state) {
    state = new ThreadState;
    pthread_setspecific(immortal<Cleanup>().key, state);
  }
  return *state;
}

}  // namespace tercel::hip
