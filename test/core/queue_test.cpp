// The contract of core/queue/queue.h, which every device must keep.
#include "core/queue/queue.h"

#include <sys/mman.h>

#include <numeric>

#include "core/device.h"
#include "test/catch.h"

namespace tercel {
namespace {

Device& device() { return *devices().value().front(); }
Ref<Queue> new_queue() { return device().create_queue().value(); }

HostCall call(std::function<void()> function) {
  return {[function = std::move(function)] { return function(), Status(); }};
}

TEST_CASE("batches run in order, whether submitted or run") {
  Ref<Queue> queue = new_queue();
  std::vector<int> order, expected(3000);
  std::iota(expected.begin(), expected.end(), 0);
  for (int i : expected) {
    Batch batch = batch_of(call([&order, i] { order.push_back(i); }));
    if (i % 3 == 2)
      REQUIRE(queue->run(batch));
    else
      queue->submit(batch);
  }
  CHECK(order == expected);
}

TEST_CASE("a failure ends its batch, and spreads only to waits that ask for it") {
  Ref<Queue> queue = new_queue();
  bool ran = false;
  HostCall failing{[]() -> Status { return fail(Errc::system, "the cause"); }};
  Ref<Event> failed = queue->submit(batch_of(failing, call([&] { ran = true; })));
  CHECK(queue->run(batch_of(Wait{failed})));
  CHECK(!ran);

  Status inherited = new_queue()->run(batch_of(Wait{failed, true}));
  REQUIRE(!inherited);
  CHECK(inherited.error().kind == Errc::dependency_failed);
  CHECK_THAT(inherited.error().message, ContainsSubstring("the cause"));
}

TEST_CASE("a blocked queue holds up no other, and finishes its work after it has been dropped") {
  auto gate = std::make_shared<Event>();
  Ref<Event> held = new_queue()->submit(batch_of(Wait{gate}));
  CHECK(new_queue()->submit({})->wait());
  CHECK(held->state() == Event::State::pending);
  gate->finish({});
  CHECK(held->wait());
  CHECK(held->start_ns() >= gate->end_ns());
}

TEST_CASE("memory that is freed stays until its commands have run") {
  Ref<Allocation> memory = address_space().allocate(device(), MemoryKind::device, 3 << 20).value();
  std::weak_ptr<Allocation> watched = memory;
  std::vector<uint32_t> result(memory->size / 4);
  uint32_t pattern = 0x01020304;
  auto gate = std::make_shared<Event>();
  Ref<Event> done = new_queue()->submit(
      batch_of(Wait{gate}, Fill::linear(Range::whole(memory), std::as_bytes(std::span(&pattern, 1))),
               Copy::linear(Range::host(result.data(), memory->size), Range::whole(memory))));
  REQUIRE(address_space().remove(*memory));
  CHECK(!address_space().find(memory->base, 1));
  memory.reset();
  CHECK(!watched.expired());

  gate->finish({});
  REQUIRE(done->wait());
  CHECK(watched.expired());
  CHECK(std::ranges::count(result, pattern) == std::ssize(result));
}

TEST_CASE("a copy from host memory that is not there fails, and the queue goes on") {
  constexpr size_t size = 4 << 20;
  void* missing = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  Blob buffer(size);
  Ref<Queue> queue = new_queue();
  Status copied =
      queue->run(batch_of(Copy::linear(Range::host(buffer.data(), size), Range::host(missing, size))));
  munmap(missing, size);
  REQUIRE(!copied);
  CHECK(copied.error().kind == Errc::invalid_pointer);
  CHECK(queue->submit({})->wait());
}

}  // namespace
}  // namespace tercel
