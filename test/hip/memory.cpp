// Allocation, copies, fills and questions about pointers.
#include <sys/mman.h>

#include <algorithm>
#include <set>

#include "test/hip/support.h"

using Ints = std::vector<int>;

TEST_CASE("a misused free damages nothing") {
  DeviceInts kept(counting(64));
  int* freed = nullptr;
  int local = 0;
  OK(hipMalloc(&freed, 256));
  OK(hipFree(freed));
  OK(hipFree(nullptr));
  CHECK(hipFree(freed) == hipErrorInvalidValue);
  CHECK(hipFree(&local) == hipErrorInvalidValue);
  CHECK_THAT(messages_of([&] { CHECK(hipFree(kept.data + 1) == hipErrorInvalidValue); }),
             ContainsSubstring("inside"));
  CHECK(hipMemcpy(freed, &local, 4, hipMemcpyHostToDevice) == hipErrorInvalidValue);
  CHECK(hipMemcpy(&local, freed, 4, hipMemcpyDeviceToHost) == hipErrorInvalidValue);
  CHECK(hipMemcpy(kept.data, freed, 4, hipMemcpyDeviceToDevice) == hipErrorInvalidValue);
  CHECK(hipMemset(freed, 0, 4) == hipErrorInvalidValue);
  CHECK(kept.read() == counting(64));
}

TEST_CASE("empty allocations are null, and oversized ones are refused") {
  void* pointer = &pointer;
  size_t pitch = 0, free = 0, total = 0;
  OK(hipMalloc(&pointer, 0));
  CHECK(!pointer);
  OK(hipMemGetInfo(&free, &total));
  CHECK((0 < free && free <= total));
  for (size_t size : {total + 1, SIZE_MAX}) {
    CHECK(hipMalloc(&pointer, size) == hipErrorOutOfMemory);
    CHECK(hipHostMalloc(&pointer, size) == hipErrorOutOfMemory);
    CHECK(hipMallocManaged(&pointer, size) == hipErrorOutOfMemory);
    CHECK(hipMallocPitch(&pointer, &pitch, size, 1) == hipErrorOutOfMemory);
  }
  CHECK(hipMallocPitch(&pointer, &pitch, 1UL << 32, 1UL << 32) == hipErrorOutOfMemory);
  CHECK(hipMalloc(nullptr, 4) == hipErrorInvalidValue);
}

TEST_CASE("a copy or fill that leaves its allocation changes nothing") {
  DeviceInts memory(counting(64));
  Ints host(1000, -1);
  int* data = memory.data;
  CHECK(hipMemcpy(data + 1, host.data(), 256, hipMemcpyDefault) == hipErrorInvalidValue);
  CHECK(hipMemcpy(host.data(), data, 257, hipMemcpyDeviceToHost) == hipErrorInvalidValue);
  CHECK(hipMemcpyAsync(data + 1, host.data(), SIZE_MAX, hipMemcpyDefault) == hipErrorInvalidValue);
  CHECK(hipMemcpy(data, nullptr, 4, hipMemcpyDefault) == hipErrorInvalidValue);
  CHECK(hipMemcpy(data, host.data(), 4, hipMemcpyKind(7)) == hipErrorInvalidMemcpyDirection);
  CHECK(hipMemcpy2D(data, 64, host.data(), 64, 64, 5, hipMemcpyDefault) == hipErrorInvalidValue);
  CHECK(hipMemcpy2D(data, 1UL << 63, host.data(), 4, 4, 3, hipMemcpyDefault) == hipErrorInvalidValue);
  CHECK(hipMemcpy2D(data, 32, host.data(), 64, 64, 2, hipMemcpyDefault) == hipErrorInvalidPitchValue);
  CHECK(hipMemset(data + 1, 1, 256) == hipErrorInvalidValue);
  CHECK(hipMemsetD32(data, 1, (1UL << 62) + 1) == hipErrorInvalidValue);
  CHECK(hipMemset2D(data, 64, 1, 64, 5) == hipErrorInvalidValue);
  CHECK(hipMemset3D({data, 16, 16, 1UL << 60}, 1, {16, 1, 2}) == hipErrorInvalidValue);
  CHECK(memory.read() == counting(64));
  CHECK(host == Ints(1000, -1));
}

TEST_CASE("every linear copy moves the bytes") {
  Ints source = counting(100), result(100);
  DeviceInts a(100), b(100);
  TestStream stream;
  size_t bytes = a.bytes;
  SECTION("driver") {
    OK(hipMemcpyHtoD(a.data, source.data(), bytes));
    OK(hipMemcpyDtoD(b.data, a.data, bytes));
    OK(hipMemcpyDtoH(result.data(), b.data, bytes));
  }
  SECTION("driver, asynchronous") {
    OK(hipMemcpyHtoDAsync(a.data, source.data(), bytes, stream));
    OK(hipMemcpyDtoDAsync(b.data, a.data, bytes, stream));
    OK(hipMemcpyDtoHAsync(result.data(), b.data, bytes, stream));
  }
  SECTION("between devices") {
    OnSecondDevice second;
    DeviceInts far(100);
    OK(hipMemcpyWithStream(a.data, source.data(), bytes, hipMemcpyDefault, stream));
    OK(hipMemcpyPeer(far.data, 1, a.data, 0, bytes));
    OK(hipMemcpyPeerAsync(b.data, 0, far.data, 1, bytes, stream));
    CHECK(hipMemcpyPeer(far.data, 99, a.data, 0, bytes) == hipErrorInvalidDevice);
    result = b.read();
  }
  SECTION("with the direction reversed") {
    OK(hipMemcpy(a.data, source.data(), bytes, hipMemcpyDeviceToHost));
    OK(hipMemcpy(result.data(), a.data, bytes, hipMemcpyHostToDevice));
  }
  SECTION("on the host") { OK(hipMemcpy(result.data(), source.data(), bytes, hipMemcpyHostToHost)); }
  OK(hipStreamSynchronize(stream));
  CHECK(result == source);
}

TEST_CASE("pageable memory may be reused as soon as an asynchronous copy returns") {
  constexpr int rows = 25600;
  DeviceInts memory(rows);
  TestStream stream;
  int failures = 0;
  for (int row = 0; row < rows; ++row)
    failures += hipMemcpyAsync(memory.data + row, &row, 4, hipMemcpyHostToDevice, stream) != hipSuccess;
  CHECK(failures == 0);
  CHECK(memory.read() == counting(rows));
}

TEST_CASE("memory may be freed with copies in flight") {
  constexpr int rows = 25600;
  int *device = nullptr, *pinned = nullptr;
  size_t pitch = 0;
  TestStream stream(hipStreamNonBlocking);
  OK(hipHostMalloc(&pinned, rows * sizeof(int)));
  OK(hipMallocPitch(reinterpret_cast<void**>(&device), &pitch, 4, rows));
  std::fill_n(pinned, rows, 0);
  OK(hipMemset2DAsync(device, pitch, 1, 4, rows, stream));
  OK(hipMemcpy2DAsync(pinned, 4, device, pitch, 4, rows, hipMemcpyDeviceToHost, stream));
  OK(hipFree(device));
  CHECK(std::count(pinned, pinned + rows, 0x01010101) == rows);
  OK(hipHostFree(pinned));
}

TEST_CASE("stream-ordered memory lasts until the stream reaches its free") {
  TestStream stream;
  DeviceInts result(2);
  Gate gate(stream);
  void* memory = nullptr;
  OK(hipMallocAsync(&memory, 8, stream));
  OK(hipMemsetD32Async(memory, 9, 2, stream));
  OK(hipMemcpyDtoDAsync(result.data, memory, 8, stream));
  OK(hipFreeAsync(memory, stream));
  CHECK(hipFreeAsync(memory, stream) == hipErrorInvalidValue);
  gate.open();
  CHECK(result.read() == Ints{9, 9});
}

TEST_CASE("fills repeat their element") {
  DeviceInts memory(5);
  OK(hipMemset(memory.data, 0x101, 4));
  OK(hipMemsetD8Async(memory.data + 1, 2, 3));
  OK(hipMemsetD16(memory.data + 2, 0x0304, 2));
  OK(hipMemsetD32Async(memory.data + 3, 0x05060708, 1));
  CHECK(memory.read() == Ints{0x01010101, 0x020202, 0x03040304, 0x05060708, 0});
}

TEST_CASE("a 2D copy goes into the middle of managed memory") {
  int* managed = nullptr;
  OK(hipMallocManaged(&managed, 12 * sizeof(int)));
  std::fill_n(managed, 12, 0);
  Ints source{1, 2, 9, 3, 4};
  OK(hipMemcpy2D(managed + 5, 16, source.data(), 12, 8, 2, hipMemcpyDefault));
  CHECK(Ints(managed, managed + 12) == Ints{0, 0, 0, 0, 0, 1, 2, 0, 0, 3, 4, 0});
  OK(hipFree(managed));
}

TEST_CASE("described copies honour positions and pitches") {
  // The source is 4 x 3 x 3, and the destination 3 x 2 x 2.
  DeviceInts source(counting(36));
  Ints result(12, -1);
  const Ints box{-1, 17, 18, -1, 21, 22, -1, 29, 30, -1, 33, 34};
  SECTION("hipMemcpy3D") {
    hipMemcpy3DParms copy{.srcPos = {4, 1, 1},
                          .srcPtr = {source.data, 16, 16, 3},
                          .dstPos = {4, 0, 0},
                          .dstPtr = {result.data(), 12, 12, 2},
                          .extent = {8, 2, 2},
                          .kind = hipMemcpyDeviceToHost};
    OK(hipMemcpy3D(&copy));
    CHECK(result == box);
    for (hipPos outside : {hipPos{12, 0, 0}, {0, 2, 0}, {0, 0, 2}, {0, 0, SIZE_MAX}, {SIZE_MAX, 0, 0}}) {
      copy.srcPos = outside;
      CHECK(hipMemcpy3DAsync(&copy) == hipErrorInvalidValue);
    }
  }
  SECTION("hipDrvMemcpy3D") {
    HIP_MEMCPY3D copy{.srcXInBytes = 4,
                      .srcY = 1,
                      .srcZ = 1,
                      .srcMemoryType = hipMemoryTypeDevice,
                      .srcDevice = source.data,
                      .srcPitch = 16,
                      .srcHeight = 3,
                      .dstXInBytes = 4,
                      .dstMemoryType = hipMemoryTypeHost,
                      .dstHost = result.data(),
                      .dstPitch = 12,
                      .dstHeight = 2,
                      .WidthInBytes = 8,
                      .Height = 2,
                      .Depth = 2};
    OK(hipDrvMemcpy3D(&copy));
    CHECK(result == box);
  }
  SECTION("hipMemcpyParam2D") {
    hip_Memcpy2D copy{.srcXInBytes = 4,
                      .srcY = 1,
                      .srcMemoryType = hipMemoryTypeUnified,
                      .srcDevice = source.data,
                      .srcPitch = 16,
                      .dstY = 2,
                      .dstMemoryType = hipMemoryTypeHost,
                      .dstHost = result.data(),
                      .dstPitch = 12,
                      .WidthInBytes = 8,
                      .Height = 2};
    OK(hipMemcpyParam2D(&copy));
    CHECK(result == Ints{-1, -1, -1, -1, -1, -1, 5, 6, -1, 9, 10, -1});
  }
}

TEST_CASE("a 3D fill leaves the rest of pitched memory alone") {
  hipPitchedPtr memory{};
  OK(hipMalloc3D(&memory, {10, 3, 2}));
  REQUIRE(memory.pitch >= 10);
  std::string expected(memory.pitch * 6, '.'), result = expected;
  OK(hipMemset(memory.ptr, '.', expected.size()));
  OK(hipMemset3DAsync(memory, 'x', {4, 2, 2}));
  OK(hipMemcpyDtoH(result.data(), memory.ptr, result.size()));
  for (int row : {0, 1, 3, 4}) expected.replace(row * memory.pitch, 4, "xxxx");
  CHECK(result == expected);
  OK(hipFree(memory.ptr));
}

TEST_CASE("registered memory stays the program's") {
  Ints host = counting(1000);
  void* mapped = nullptr;
  OK(hipHostRegister(host.data(), 4000, hipHostRegisterMapped));
  CHECK(hipHostRegister(host.data(), 4000, 0) ==
        (HIP_VERSION_MAJOR == 6 ? hipSuccess : hipErrorHostMemoryAlreadyRegistered));
  OK(hipHostGetDevicePointer(&mapped, &host[1], 0));
  OK(hipMemsetD32(mapped, 7, 1));
  CHECK(hipFree(host.data()) == hipErrorInvalidValue);
  CHECK(hipHostUnregister(&host[1]) == hipErrorHostMemoryNotRegistered);
  OK(hipHostUnregister(host.data()));
  CHECK(hipHostUnregister(host.data()) == hipErrorHostMemoryNotRegistered);
  CHECK(host[1] == 7);
}

TEST_CASE("a read-only mapping can be registered and copied from", "[.cpu]") {
  const Ints values = counting(2048);
  DeviceInts device(values.size());
  void* host = mmap(nullptr, device.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REQUIRE(host != MAP_FAILED);
  std::copy(values.begin(), values.end(), static_cast<int*>(host));
  REQUIRE(mprotect(host, device.bytes, PROT_READ) == 0);
  OK(hipHostRegister(host, device.bytes, hipHostRegisterDefault));
  OK(hipMemcpy(device.data, host, device.bytes, hipMemcpyHostToDevice));
  OK(hipHostUnregister(host));
  munmap(host, device.bytes);
  CHECK(device.read() == values);
}

TEST_CASE("memory that the process lacks cannot be registered") {
  Ints host(1);
  CHECK(hipHostRegister(host.data(), size_t{1} << 44, 0) == hipErrorInvalidValue);
}

TEST_CASE("free memory follows what is allocated, touched or not", "[.cpu]") {
  constexpr size_t size = 64 << 20;
  size_t before = 0, after = 0, total = 0;
  OK(hipMemGetInfo(&before, &total));
  const DeviceInts touched(1);
  void* untouched = nullptr;
  OK(hipMalloc(&untouched, size));
  OK(hipMemGetInfo(&after, &total));
  OK(hipFree(untouched));
  CHECK(before - after == size + touched.bytes);
}

TEST_CASE("device memory has no host pointer, which only the call for one attribute refuses") {
  DeviceInts device(1);
  void *host = &host, *results[] = {&host};
  hipPointer_attribute attribute = HIP_POINTER_ATTRIBUTE_HOST_POINTER;
  OK(hipDrvPointerGetAttributes(1, &attribute, results, device.data));
  CHECK(!host);
  CHECK(hipPointerGetAttribute(results[0], attribute, device.data) == hipErrorInvalidValue);
}

TEST_CASE("an allocation's id and settings are its own, and do not pass to the next at its address") {
  auto attribute = [](hipPointer_attribute which, void* pointer) {
    uint32_t value = 0;
    OK(hipPointerGetAttribute(&value, which, pointer));
    return value;
  };
  auto id = [&](void* pointer) { return attribute(HIP_POINTER_ATTRIBUTE_BUFFER_ID, pointer); };
  auto read_mostly = [](void* pointer) {
    int value = -1;
    OK(hipMemRangeGetAttribute(&value, sizeof value, hipMemRangeAttributeReadMostly, pointer, 40));
    return value;
  };
  std::set<uint32_t> seen{0};
  for (int round = 0; round < 3; ++round) {
    int* managed = nullptr;
    OK(hipMallocManaged(&managed, 40));
    CHECK(seen.insert(id(managed)).second);
    CHECK(id(managed + 9) == id(managed));
    CHECK(read_mostly(managed) == 0);
    OK(hipMemAdvise(managed, 40, hipMemAdviseSetReadMostly, 0));
    CHECK(read_mostly(managed) == 1);
    OK(hipFree(managed));
  }
}

TEST_CASE("pointers are described") {
#if HIP_VERSION_MAJOR < 6
  const auto type_of = std::mem_fn(&hipPointerAttribute_t::memoryType);
#else
  const auto type_of = std::mem_fn(&hipPointerAttribute_t::type);
#endif
  OnSecondDevice second;
  DeviceInts device(10);
  int *pinned = nullptr, *managed = nullptr, ordinal = 0;
  hipPointerAttribute_t facts{};
  OK(hipHostMalloc(&pinned, 40, hipHostMallocMapped));
  OK(hipMallocManaged(&managed, 40));

  OK(hipPointerGetAttributes(&facts, device.data + 3));
  CHECK((type_of(facts) == hipMemoryTypeDevice && facts.device == 1 && !facts.isManaged));
  CHECK((facts.devicePointer == device.data + 3 && !facts.hostPointer));
  OK(hipPointerGetAttributes(&facts, pinned + 1));
  CHECK((type_of(facts) == hipMemoryTypeHost && facts.hostPointer == pinned + 1));
  CHECK(facts.allocationFlags == hipHostMallocMapped);
  OK(hipPointerGetAttributes(&facts, managed));
  CHECK(facts.isManaged);
  OK(hipPointerGetAttribute(&ordinal, HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL, device.data));
  CHECK(ordinal == 1);

  void* base = nullptr;
  size_t size = 0;
  OK(hipMemGetAddressRange(&base, &size, device.data + 9));
  CHECK((base == device.data && size == 40));
  auto probe = [&] {
    CHECK(hipPointerGetAttributes(&facts, &facts) ==
          (HIP_VERSION_MAJOR < 6 ? hipErrorInvalidValue : hipSuccess));
    CHECK(hipMemGetAddressRange(&base, &size, &facts) ==
          (HIP_VERSION_MAJOR < 6 ? hipErrorInvalidDevicePointer : hipErrorNotFound));
  };
  CHECK(messages_of(probe).empty());
  OK(hipHostFree(pinned));
  OK(hipFree(managed));
}

TEST_CASE("advice is kept for each page") {
  constexpr size_t page = 4096;
  char* memory = nullptr;
  OK(hipMallocManaged(&memory, 4 * page));
  auto read = [&](hipMemRangeAttribute attribute, size_t first, size_t count) {
    int value = 99;
    OK(hipMemRangeGetAttribute(&value, 4, attribute, memory + first * page, count * page));
    return value;
  };
  OK(hipMemAdvise(memory + page, 2 * page, hipMemAdviseSetReadMostly, /*ignored device*/ 99));
  OK(hipMemAdvise(memory, 4 * page, hipMemAdviseSetAccessedBy, 1));
  OK(hipMemAdvise(memory, page, hipMemAdviseUnsetAccessedBy, 1));
  OK(hipMemPrefetchAsync(memory, 2 * page, hipCpuDeviceId));
  CHECK(read(hipMemRangeAttributeReadMostly, 1, 2) == 1);
  CHECK(read(hipMemRangeAttributeReadMostly, 1, 3) == 0);
  CHECK(read(hipMemRangeAttributeAccessedBy, 1, 3) == 1);
  CHECK(read(hipMemRangeAttributeAccessedBy, 0, 4) == hipInvalidDeviceId);
  CHECK(read(hipMemRangeAttributeLastPrefetchLocation, 0, 2) == hipCpuDeviceId);
  CHECK(read(hipMemRangeAttributeLastPrefetchLocation, 0, 3) == hipInvalidDeviceId);
  CHECK(hipMemPrefetchAsync(memory, 5 * page, 0) == hipErrorInvalidValue);
  CHECK(hipMemPrefetchAsync(memory, page, 99) == hipErrorInvalidDevice);
  OK(hipFree(memory));

  DeviceInts device(1);
  int value = 0;
  CHECK(hipMemRangeGetAttribute(&value, 4, hipMemRangeAttributeReadMostly, device.data, 4) ==
        hipErrorInvalidValue);
  OK(hipMemRangeGetAttribute(&value, 4, hipMemRangeAttributeCoherencyMode, device.data, 4));
  CHECK(value == hipMemRangeCoherencyModeCoarseGrain);
}
