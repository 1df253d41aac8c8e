// A device times whole batches, so each command gets a batch and an event of its own.

#include "core/queue/traced_queue.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/program/program.h"
#include "core/queue/queue.h"
#include "core/services/journal.h"

namespace tercel {
namespace {

std::string_view side_of(const Range& range) { return is_device_memory(range) ? "device" : "host"; }

std::string size_of(Extent extent) {
  return fmt::format("{} bytes", extent.width * extent.rows * extent.slices);
}

std::optional<JournalEntry> describe(const Command& command) {
  if (const auto* dispatch = std::get_if<Dispatch>(&command))
    return JournalEntry{{Activity::kernel},
                        dispatch->kernel->display_name(),
                        fmt::format("{} work-items in groups of {}", fmt::join(dispatch->packet.grid, "x"),
                                    fmt::join(dispatch->packet.group, "x"))};
  if (const auto* copy = std::get_if<Copy>(&command))
    return JournalEntry{{Activity::copy},
                        fmt::format("copy from {} to {}", side_of(copy->src), side_of(copy->dst)),
                        size_of(copy->extent)};
  if (const auto* fill = std::get_if<Fill>(&command))
    return JournalEntry{{Activity::fill}, "fill", size_of(fill->extent)};
  return std::nullopt;
}

// Finishes a batch's event once all its parts have finished.
class Parts {
 public:
  Parts(std::vector<Ref<Event>> events, Ref<Event> whole)
      : events_(std::move(events)), whole_(std::move(whole)) {}

  void finish_one() {
    if (--left_ > 0) return;
    auto failed = std::ranges::find_if(events_, [](const Ref<Event>& part) { return !part->outcome(); });
    whole_->finish(failed == events_.end() ? Status() : (*failed)->outcome(),
                   Event::Times{events_.front()->start_ns(), events_.back()->end_ns()});
  }

 private:
  const std::vector<Ref<Event>> events_;
  const Ref<Event> whole_;
  std::atomic<size_t> left_ = events_.size();
};

class TracedQueue final : public Queue {
 public:
  TracedQueue(const Device& device, Ref<Queue> queue) : device_(device), queue_(std::move(queue)) {}

  void submit(Batch batch, Ref<Event> done) override {
    // Waits go with the command that follows them.
    std::vector<Batch> parts(1);
    std::vector<Ref<Event>> events{std::make_shared<Event>()};
    for (Command& command : batch) {
      if (!parts.back().empty() && !std::holds_alternative<Wait>(parts.back().back())) {
        parts.push_back(batch_of(Wait{events.back(), /*inherit_failure=*/true}));
        events.push_back(std::make_shared<Event>());
      }
      parts.back().push_back(std::move(command));
    }

    auto whole = std::make_shared<Parts>(events, done);
    for (size_t i = 0; i < parts.size(); ++i) {
      Event& event = *events[i];
      event.interest = Event::Interest::times;
      if (std::optional<JournalEntry> entry = parts[i].empty() ? std::nullopt : describe(parts[i].back()))
        record(event, std::move(*entry));
      event.when(Event::State::finished, [whole] { whole->finish_one(); });
    }
    events.front()->when(Event::State::running, [done = std::move(done)] { done->start(); });

    std::lock_guard lock(order_);
    for (size_t i = 0; i < parts.size(); ++i) queue_->submit(std::move(parts[i]), events[i]);
  }

  Status run(Batch batch) override { return Queue::submit(std::move(batch))->wait(); }

 private:
  void record(Event& event, JournalEntry entry) const {
    entry.numbers.track = number_;
    entry.numbers.issued_ns = now_ns();
    entry.device = device_.info().name;
    event.when(Event::State::finished, [&event, entry = std::move(entry)]() mutable {
      if (!event.outcome() && event.outcome().error().kind == Errc::dependency_failed) return;
      entry.numbers.start_ns = event.start_ns();
      entry.numbers.end_ns = event.end_ns();
      write_journal(std::move(entry));
    });
  }

  static inline std::atomic<uint32_t> queues_made = 0;

  const Device& device_;
  const Ref<Queue> queue_;
  const uint32_t number_ = ++queues_made;
  std::recursive_mutex order_;  // a submission that fails finishes at once, and its callback may submit
};

}  // namespace

Ref<Queue> traced(const Device& device, Ref<Queue> queue) {
  return keeps_timeline() ? std::make_shared<TracedQueue>(device, std::move(queue)) : std::move(queue);
}

}  // namespace tercel
