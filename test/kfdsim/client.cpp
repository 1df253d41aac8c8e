#include "test/kfdsim/client.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <unistd.h>
#include <cstring>
#include <fstream>
#include <map>

#include "core/base/environment.h"
#include "core/formats/elf_file.h"
#include "core/formats/kernel_descriptor.h"

namespace client {
namespace {

using namespace std::chrono_literals;

void require(bool succeeded, const char* what) {
  if (succeeded) return;
  std::perror(what);
  std::_Exit(1);
}

bool comes_true(Clock::duration patience, const std::function<bool()>& condition) {
  for (const Deadline end = Clock::now() + patience; Clock::now() < end; std::this_thread::sleep_for(1ms))
    if (condition()) return true;
  return false;
}

Node read_node() {
  const std::string folder = topology_path + std::string("/nodes/1/");
  std::map<std::string, uint64_t> all;
  std::ifstream file(folder + "properties");
  for (std::string name; file >> name;) file >> all[name];
  auto get = [&](const char* name) { return static_cast<uint32_t>(all[name]); };
  Node node{get("gfx_target_version"),
            get("simd_count"),
            get("simd_per_cu"),
            get("max_waves_per_simd"),
            get("array_count"),
            get("simd_arrays_per_engine"),
            get("num_xcc")};
  std::ifstream(folder + "gpu_id") >> node.gpu_id;
  node.render_minor = get("drm_render_minor");
  return node;
}

const ElfFile& kernels() {
  static const Blob bytes = read_file(kernels_path).value();
  static const ElfFile file = ElfFile::read(bytes).value();
  return file;
}

ElfFile::Symbol symbol(const std::string& name) {
  const std::vector all = kernels().symbols(SHT_DYNSYM);
  return *std::ranges::find(all, name, &ElfFile::Symbol::name);
}

}  // namespace

void say(bool succeeded) { fmt::print(stderr, "{}\n", succeeded ? "done" : strerrorname_np(errno)); }

void say_if(bool expected, const std::function<bool()>& condition) {
  fmt::print(stderr, "{}\n", comes_true(expected ? 100s : 200ms, condition) ? "yes" : "no");
}

Gpu::Gpu(bool acquires)
    : node(read_node()),
      kfd(open(kfd_path, O_RDWR)),
      render(open(fmt::format("/dev/dri/renderD{}", node.render_minor).c_str(), O_RDWR)) {
  require(kfd >= 0 && render >= 0, "open");
  if (acquires)
    require(call(AMDKFD_IOC_ACQUIRE_VM, kfd_ioctl_acquire_vm_args{uint32_t(render), node.gpu_id}), "acquire");
}

bool Gpu::control_file(unsigned long request, void* arguments) const {
  return TEMP_FAILURE_RETRY(ioctl(kfd, request, arguments)) == 0;
}

kfd_ioctl_alloc_memory_of_gpu_args Gpu::request(uint32_t flags, size_t size) const {
  const auto address = reinterpret_cast<uint64_t>(map_memory(size + 1, MAP_NORESERVE).value().release());
  return {address, size, 0, flags & user_pages ? address : 0, node.gpu_id, flags};
}

bool Gpu::map(const Block& block) const {
  return call(AMDKFD_IOC_MAP_MEMORY_TO_GPU,
              kfd_ioctl_map_memory_to_gpu_args{block.handle, reinterpret_cast<uint64_t>(&node.gpu_id), 1});
}

bool Gpu::unmap(const Block& block) const {
  return call(
      AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU,
      kfd_ioctl_unmap_memory_from_gpu_args{block.handle, reinterpret_cast<uint64_t>(&node.gpu_id), 1});
}

bool Gpu::free(const Block& block) const {
  return call(AMDKFD_IOC_FREE_MEMORY_OF_GPU, kfd_ioctl_free_memory_of_gpu_args{block.handle});
}

Block Gpu::allocate(uint32_t flags, size_t size) const {
  kfd_ioctl_alloc_memory_of_gpu_args made = request(flags, size);
  require(call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, made), "allocate");
  const Block block{made.va_addr, made.handle, made.mmap_offset};
  require(flags & user_pages || mmap(&block.as<char>(), size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                                     flags & register_page ? kfd : render, block.offset) != MAP_FAILED,
          "mmap");
  require(map(block), "map");
  return block;
}

kfd_ioctl_create_event_args Gpu::signal_event(uint64_t page_handle) const {
  kfd_ioctl_create_event_args event{.event_page_offset = page_handle, .auto_reset = 1};
  return call(AMDKFD_IOC_CREATE_EVENT, event) ? event : kfd_ioctl_create_event_args{};
}

bool Gpu::is_raised(uint32_t event, uint32_t milliseconds, kfd_event_data* data) const {
  kfd_event_data own{};
  if (!data) data = &own;
  data->event_id = event;
  kfd_ioctl_wait_events_args wait{reinterpret_cast<uint64_t>(data), 1, 1, milliseconds};
  return call(AMDKFD_IOC_WAIT_EVENTS, wait) && wait.wait_result == KFD_IOC_WAIT_RESULT_COMPLETE;
}

RawQueue::RawQueue(const Gpu& gpu)
    : gpu(gpu),
      shared(*new (&gpu.allocate().as<Shared>()) Shared{}),
      record_(gpu.allocate()),
      ring_(gpu.allocate()),
      image_(gpu.allocate(control, 1 << 16)) {
  const std::vector segments = kernels().segments().value();
  for (const Elf64_Phdr& segment : segments)
    if (segment.p_type == PT_LOAD)
      std::memcpy(&image_.as<char>() + segment.p_vaddr, &kernels().bytes[segment.p_offset], segment.p_filesz);
  shared.out = &shared.output;
  shared.in = &shared.input;
  std::fill_n(&slot(0), 64, AqlSlot{PacketHeader::invalid});
  record().read_index_offset = 128;
  record().inactive_signal = reinterpret_cast<uint64_t>(&shared.inactive);
  const SaveArea area = gpu.node.save_area();
  request = {.ring_base_address = ring_.address,
             .write_pointer_address = record_.address + 56,
             .read_pointer_address = record_.address + 128,
             .ring_size = page_bytes,
             .gpu_id = gpu.node.gpu_id,
             .queue_type = KFD_IOC_QUEUE_TYPE_COMPUTE_AQL,
             .queue_percentage = 100,
             .eop_buffer_address = gpu.allocate().address,
             .eop_buffer_size = page_bytes,
             .ctx_save_restore_address = gpu.allocate(control, area.total_bytes()).address,
             .ctx_save_restore_size = area.bytes,
             .ctl_stack_size = area.control_bytes};
  kfd_ioctl_create_event_args fault{.event_type = KFD_IOC_EVENT_MEMORY};
  require(gpu.call(AMDKFD_IOC_CREATE_EVENT, fault), "event");
  fault_event_ = fault.event_id;
}

bool RawQueue::create() {
  if (!gpu.call(AMDKFD_IOC_CREATE_QUEUE, request)) return false;
  void* page =
      mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_SHARED, gpu.kfd, request.doorbell_offset & -8192);
  require(page != MAP_FAILED, "doorbell");
  doorbell = static_cast<uint64_t*>(page) + request.doorbell_offset % 8192 / 8;
  return true;
}

uint64_t RawQueue::descriptor_of(const std::string& kernel) const {
  return image_.address + symbol(kernel + ".kd").st_value;
}

std::span<std::byte> RawQueue::code_of(const std::string& kernel) const {
  return {&image_.as<std::byte>() + symbol(kernel).st_value, symbol(kernel).st_size};
}

DispatchPacket RawQueue::packet(const std::string& kernel) const {
  const auto& descriptor = *reinterpret_cast<const KernelDescriptor*>(descriptor_of(kernel));
  return {.setup = 1,
          .group = {1, 1, 1},
          .grid = {1, 1, 1},
          .private_bytes = descriptor.private_bytes(),
          .group_bytes = descriptor.group_bytes(),
          .kernel_descriptor = descriptor_of(kernel),
          .kernarg = static_cast<void*>(&shared.out),
          .completion_signal = reinterpret_cast<uint64_t>(&shared.done)};
}

void RawQueue::write(const DispatchPacket& packet, PacketHeader::Scope fences) {
  ++std::atomic_ref(shared.done.value);
  auto words = std::bit_cast<AqlSlot>(packet);
  words[0] |= 1 << 8 | fences << 9 | fences << 11;
  AqlSlot& place = slot(record().write_index);
  std::copy(words.begin() + 1, words.end(), place.begin() + 1);
  std::atomic_ref(place.front()) = words[0];
  ++std::atomic_ref(record().write_index);
}

void RawQueue::ring() const { *doorbell = record().write_index - 1; }

bool RawQueue::run(const DispatchPacket& packet, PacketHeader::Scope fences) {
  require(doorbell || create(), "queue");
  write(packet, fences);
  ring();
  return await();
}

bool RawQueue::await() const {
  kfd_event_data data{};
  const std::atomic_ref pending(shared.done.value), code(shared.inactive.value);
  comes_true(100s, [&] { return gpu.is_raised(fault_event_, 0, &data) || code || !pending; });
  const kfd_memory_exception_failure& why = data.memory_exception_data.failure;
  if (data.memory_exception_data.gpu_id)
    fmt::print(stderr, "{}fault: {}\n", why.ReadOnly ? "write " : "",
               why.NotPresent ? "NotPresent"
               : why.ReadOnly ? "ReadOnly"
                              : "NoExecute");
  if (code) fmt::print(stderr, "stopped: {:#x}\n", code.load());
  return !pending;
}

void RawQueue::forget_code() {
  const Block words = gpu.allocate();
  words.as<std::array<uint32_t, 8>>() = {0xc0065800, 0, 0xffffffff, 0xff, 0, 0, 0, 0x4381};
  run(std::bit_cast<DispatchPacket>(std::array<uint64_t, 8>{0xc0023f00'00010000, words.address,
                                                            10ULL << 32 | 1 << 23 | 8, 0, 0, 0, 0,
                                                            packet("one").completion_signal}));
}

// For gfx1030, with one wave on each shader engine.
void RawQueue::give_scratch(uint32_t private_bytes) const {
  const uint32_t granules = divide_up(private_bytes * 32, 1024), waves = gpu.node.engines();
  const uint32_t bytes = align_up(waves * granules * 1024, page_bytes);
  const auto base = std::bit_cast<std::array<uint32_t, 2>>(gpu.allocate(vram | writable, bytes).address);
  record().scratch = {waves | granules << 12,
                      {base[0], base[1] | 1U << 31, bytes, 0x21814fac},
                      base,
                      {},
                      granules * 1024 / 64};
}

}  // namespace client
