#include "core/base/thread.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include <memory>
#include <system_error>

namespace tercel {
namespace {

struct Start {
  const char* name;
  std::function<void()> body;
};

void* run(void* argument) {
  std::unique_ptr<Start> start(static_cast<Start*>(argument));
  pthread_setname_np(pthread_self(), start->name);
  start->body();
  return nullptr;
}

sigset_t asynchronous_signals() {
  sigset_t signals;
  sigfillset(&signals);
  for (int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGPROF}) sigdelset(&signals, number);
  return signals;
}

}  // namespace

const cpu_set_t& process_affinity() {
  static const cpu_set_t processors = [] {
    cpu_set_t set{};
    sched_getaffinity(getpid(), sizeof set, &set);
    return set;
  }();
  return processors;
}

Status start_thread(const char* name, std::function<void()> body, size_t stack_bytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  if (stack_bytes) pthread_attr_setstacksize(&attributes, stack_bytes);
  sigset_t blocked = asynchronous_signals();
  pthread_attr_setsigmask_np(&attributes, &blocked);

  auto* start = new Start{name, [body = std::move(body)] {
                            sched_setaffinity(0, sizeof(cpu_set_t), &process_affinity());
                            body();
                          }};
  pthread_t thread{};
  int error = pthread_create(&thread, &attributes, run, start);
  pthread_attr_destroy(&attributes);
  if (!error) return {};
  delete start;
  return fail(Errc::system, "cannot start a thread: {}", std::generic_category().message(error));
}

}  // namespace tercel
