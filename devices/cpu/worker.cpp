#include "devices/cpu/worker.h"

#include <xmmintrin.h>

#include <algorithm>
#include <list>

#include "core/fault_guard.h"
#include "core/host_service.h"
#include "core/program.h"
#include "core/signal.h"
#include "devices/cpu/fiber.h"
#include "devices/cpu/thread_pool.h"

namespace tercel::cpu {
namespace {

constexpr unsigned default_float_modes = 0x1f80;  // round to nearest, keep denormals, trap on nothing
// The GPU forgives accesses that stray outside group memory, and real kernels make them.
constexpr size_t group_margin = group_memory_bytes;

// One resident group's memory and scheduler. Every stack that kernel code runs on lies in the private window.
class Worker : GroupContext {
 public:
  static Result<std::unique_ptr<Worker>> create() {
    constexpr size_t size = private_window_bytes + group_margin + group_window_bytes;
    Mapping memory = TRY(map_memory(size, MAP_NORESERVE | MAP_STACK));
    madvise(memory.get(), size, MADV_NOHUGEPAGE);
    for (size_t stack = 0; stack < stack_count; ++stack)
      mprotect(&memory[stack * stack_bytes], stack_guard_bytes, PROT_NONE);
    return std::make_unique<Worker>(std::move(memory));
  }

  explicit Worker(Mapping memory) : GroupContext{}, memory_(std::move(memory)) {
    private_memory = memory_.get();
    group_memory = private_memory + private_window_bytes + group_margin;
    barrier = [](GroupContext* self) { static_cast<Worker*>(self)->wait_at_barrier(); };
    yield = [](GroupContext* self) { static_cast<Worker*>(self)->let_others_run(); };
    trap = [](GroupContext* self) { static_cast<Worker*>(self)->stop(Errc::kernel_trap, "it trapped"); };
    interrupt = [](GroupContext*) { Signal::any_changed().notify(); };
    clock = [](GroupContext*) { return now_ns(); };
    host_call = [](GroupContext* self, uint32_t service, std::array<uint64_t, 8>* payload) {
      static_cast<Worker*>(self)->call_host(service, *payload);
    };
  }

  void begin(Grid& grid) {
    grid_ = &grid;
    const Dispatch& dispatch = grid.dispatch;
    packet = &dispatch.packet;
    kernarg = dispatch.kernarg.empty() ? packet->kernarg : dispatch.kernarg.data();
    image = dispatch.kernel->program().image();
    paused_ = start<&Worker::run_shares>(stack_count - 1);
  }

  // Runs groups until the grid has none left, or until a cooperative group waits. Any thread may then go on.
  void run() {
    unsigned float_modes = _mm_getcsr();
    _mm_setcsr(default_float_modes);
    auto fault = guarded([&] { tercel_switch_fiber(&thread_, std::exchange(paused_, nullptr)); });
    _mm_setcsr(float_modes);
    if (fault) record(Errc::kernel_fault, is_guard(fault->address) ? "stack overflow" : fault->describe());
  }

  bool is_paused() const { return paused_ != nullptr; }

 private:
  struct Wave {
    void* fiber;
    Wave *previous, *next;  // a ring of the unfinished waves
  };

  template <void (Worker::*body)()>
  void* start(size_t stack) {
    // Staggered, or the waves' frames would all share the same cache sets.
    std::byte* top = private_memory + (stack + 1) * stack_bytes - stack * 33 * 64;
    return make_fiber(top, [](void* self) { (static_cast<Worker*>(self)->*body)(); }, this);
  }

  bool is_guard(const void* address) const {
    auto offset = reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(private_memory);
    return offset < private_window_bytes && offset % stack_bytes < stack_guard_bytes;
  }

  void run_shares() {
    const Dim3<uint64_t> groups = grid_->groups;
    for (Grid::Share share = grid_->claim(); share.count; share = grid_->claim()) {
      uint64_t row = share.first / groups[0];
      group_id = {uint32_t(share.first % groups[0]), uint32_t(row % groups[1]), uint32_t(row / groups[1])};
      for (; share.count && !grid_->error.failed(); --share.count) {
        run_group();
        for (int d = 0; d < 3 && ++group_id[d] == groups[d]; ++d) group_id[d] = 0;
      }
    }
    leave();
  }

  void number_items() {
    uint32_t extent[3];
    for (int d = 0; d < 3; ++d)
      extent[d] = std::min<uint32_t>(packet->group[d], packet->grid[d] - group_id[d] * packet->group[d]);
    if (extent[0] == extent_[0] && extent[1] == extent_[1] && extent[2] == extent_[2]) return;
    std::ranges::copy(extent, extent_.begin());
    items_ = 0;
    for (uint32_t z = 0; z < extent[2]; ++z)
      for (uint32_t y = 0; y < extent[1]; ++y)
        for (uint32_t x = 0; x < extent[0]; ++x, ++items_) {
          item_id[0][items_] = x;
          item_id[1][items_] = y;
          item_id[2][items_] = z;
        }
  }

  void run_group() {
    number_items();
    const Code& code = grid_->code;
    unfinished_ = 1;
    arrived_ = 0;
    if (items_ <= code.lanes || !(code.has_barrier || code.polls)) return code.entry(this, 0, items_);

    unfinished_ = divide_up(items_, code.lanes);
    Wave* previous = &waves_[unfinished_ - 1];
    for (uint32_t i = 0; i < unfinished_; previous = &waves_[i++]) {
      waves_[i].fiber = start<&Worker::run_wave>(i);
      waves_[i].previous = previous;
      previous->next = &waves_[i];
    }
    current_ = waves_.data();
    tercel_switch_fiber(&scheduler_, current_->fiber);
  }

  void run_wave() {
    Wave* wave = current_;
    uint32_t first = (wave - waves_.data()) * grid_->code.lanes;
    grid_->code.entry(this, first, std::min(first + grid_->code.lanes, items_));

    if (--unfinished_ == 0) tercel_switch_fiber(&wave->fiber, scheduler_);
    open_barrier_if_full();
    wave->previous->next = wave->next;
    wave->next->previous = wave->previous;
    run_next_wave();
  }

  void run_next_wave() {
    Wave* wave = std::exchange(current_, current_->next);
    tercel_switch_fiber(&wave->fiber, current_->fiber);
  }

  void open_barrier_if_full() {
    if (arrived_ < unfinished_) return;
    arrived_ = 0;
    ++barriers_passed_;
  }

  void wait_at_barrier() {
    if (unfinished_ == 1) return;
    uint32_t passed = barriers_passed_;
    ++arrived_;
    open_barrier_if_full();
    // The last to arrive also steps aside, so waves keep running in order, as memory is laid out.
    do run_next_wave();
    while (barriers_passed_ == passed);
  }

  void let_others_run() {
    // The group that this one waits for may have failed, or its thread may need this core.
    if (grid_->error.failed()) leave();
    if (++yields_ % 1024 == 0) std::this_thread::yield();
    if (grid_->dispatch.cooperative) tercel_switch_fiber(&paused_, thread_);
    if (unfinished_ > 1) run_next_wave();
  }

  void call_host(uint32_t service, std::array<uint64_t, 8>& payload) {
    if (Status served = serve_host_call(grid_->dispatch.kernel->program().device(), service, payload);
        !served)
      record(served.error().kind, served.error().message);
    else
      return;
    leave();
  }

  void record(Errc kind, std::string_view why) {
    grid_->error.record(fail(kind, "{} in group ({}, {}, {})", why, group_id[0], group_id[1], group_id[2]));
  }

  void stop(Errc kind, std::string_view why) {
    record(kind, why);
    leave();
  }

  // Abandons all fibers.
  void leave() { tercel_switch_fiber(&scheduler_, thread_); }

  Mapping memory_;
  Grid* grid_ = nullptr;
  void *thread_ = nullptr, *scheduler_ = nullptr, *paused_ = nullptr;
  Dim3<uint32_t> extent_{};  // of the group that item_id describes
  uint32_t items_ = 0;
  std::array<Wave, stack_count - 1> waves_{};
  Wave* current_ = nullptr;
  uint32_t unfinished_ = 0, arrived_ = 0, barriers_passed_ = 0, yields_ = 0;
};

// Workers outlive threads, which come and go with the queues.
struct IdleWorkers {
  std::mutex mutex;
  std::vector<std::unique_ptr<Worker>> workers;

  Result<std::unique_ptr<Worker>> take() {
    std::lock_guard lock(mutex);
    if (workers.empty()) return Worker::create();
    std::unique_ptr<Worker> worker = std::move(workers.back());
    workers.pop_back();
    return worker;
  }

  void give_back(std::unique_ptr<Worker> worker) {
    std::lock_guard lock(mutex);
    workers.push_back(std::move(worker));
  }
};

// The workers of one grid. A paused one waits its turn until every group has started.
class Crew {
 public:
  explicit Crew(Grid& grid) : grid_(grid) {}

  void work() {
    while (std::unique_ptr<Worker> worker = next()) {
      worker->run();
      if (worker->is_paused()) {
        std::lock_guard lock(mutex_);
        paused_.push_back(std::move(worker));
      } else {
        immortal<IdleWorkers>().give_back(std::move(worker));
      }
    }
  }

 private:
  std::unique_ptr<Worker> next() {
    if (grid_.has_unclaimed()) {
      Result<std::unique_ptr<Worker>> fresh = immortal<IdleWorkers>().take();
      if (fresh) {
        (*fresh)->begin(grid_);
        return std::move(*fresh);
      }
      grid_.error.record(Failure(fresh.error()));
    }
    std::lock_guard lock(mutex_);
    if (paused_.empty()) return nullptr;
    std::unique_ptr<Worker> worker = std::move(paused_.front());
    paused_.pop_front();
    return worker;
  }

  Grid& grid_;
  std::mutex mutex_;
  std::list<std::unique_ptr<Worker>> paused_;
};

}  // namespace

void run_groups(Grid& grid) {
  Crew crew(grid);
  share_work(grid.total - 1, [&] { crew.work(); });
}

}  // namespace tercel::cpu
