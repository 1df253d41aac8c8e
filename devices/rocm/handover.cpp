#include "devices/rocm/handover.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstring>
#include <map>
#include <random>

#include "core/base/thread.h"

namespace tercel::rocm {
namespace {

// Neither side waits longer for a process that has been stopped.
constexpr timeval patience{10};

// A name in the abstract namespace, which leaves no file behind.
sockaddr_un name_of(uint64_t number) {
  sockaddr_un name{AF_UNIX};
  fmt::format_to(name.sun_path + 1, "tercel-{:016x}", number);
  return name;
}

Descriptor make_socket() { return Descriptor(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)); }

bool admit(const Descriptor& peer) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  return !getsockopt(peer.number(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) &&
         credentials.uid == geteuid() &&
         !setsockopt(peer.number(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

// A message of one byte and one descriptor.
struct Parcel : Pinned {
  cmsghdr& header() { return *reinterpret_cast<cmsghdr*>(control.data()); }

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

class Counter {
 public:
  Result<Claim> offer(const Ref<Buffer>& buffer) {
    std::lock_guard lock(mutex_);
    if (!number_) TRY(open());
    std::erase_if(offers_, [](const auto& entry) { return entry.second.expired(); });
    offers_[++last_key_] = buffer;
    return Claim{number_, last_key_};
  }

 private:
  Status open() {
    std::random_device random;
    const uint64_t number = uint64_t{random()} << 32 | getpid();
    const sockaddr_un name = name_of(number);
    socket_ = make_socket();
    if (bind(socket_.number(), reinterpret_cast<const sockaddr*>(&name), sizeof name) ||
        listen(socket_.number(), SOMAXCONN))
      return fail(Errc::system, "cannot open a socket to share memory: {}",
                  std::generic_category().message(errno));
    TRY(start_thread("tercel-sharing", [this] {
      for (;;)
        if (const Descriptor peer(accept4(socket_.number(), nullptr, nullptr, SOCK_CLOEXEC)); admit(peer))
          answer(peer);
        else
          usleep(1000);  // the process may be out of descriptors
    }));
    number_ = number;
    return {};
  }

  // To refuse is to hang up.
  void answer(const Descriptor& peer) {
    uint64_t key = 0;
    if (recv(peer.number(), &key, sizeof key, 0) != sizeof key) return;
    std::unique_lock lock(mutex_);
    const Ref<Buffer> buffer = offers_.contains(key) ? offers_[key].lock() : nullptr;
    lock.unlock();
    const Result<Descriptor> file = buffer ? buffer->export_file() : Descriptor();
    const int number = file ? file->number() : -1;
    if (number < 0) return;
    Parcel parcel;
    parcel.header() = {CMSG_LEN(sizeof number), SOL_SOCKET, SCM_RIGHTS};
    std::memcpy(CMSG_DATA(&parcel.header()), &number, sizeof number);
    sendmsg(peer.number(), &parcel.message, MSG_NOSIGNAL);
  }

  std::mutex mutex_;
  Descriptor socket_;
  uint64_t number_ = 0, last_key_ = 0;
  std::map<uint64_t, std::weak_ptr<Buffer>> offers_;
};

}  // namespace

Result<Claim> offer(const Ref<Buffer>& buffer) {
  TRY(buffer->export_file());
  return immortal<Counter>().offer(buffer);
}

Result<Descriptor> redeem(const Claim& claim) {
  const sockaddr_un name = name_of(claim.socket);
  const Descriptor peer = make_socket();
  Parcel parcel;
  if (TEMP_FAILURE_RETRY(connect(peer.number(), reinterpret_cast<const sockaddr*>(&name), sizeof name)) ||
      !admit(peer) || send(peer.number(), &claim.key, sizeof claim.key, MSG_NOSIGNAL) < 0 ||
      TEMP_FAILURE_RETRY(recvmsg(peer.number(), &parcel.message, MSG_CMSG_CLOEXEC)) <= 0 ||
      parcel.header().cmsg_type != SCM_RIGHTS)
    return fail(
        Errc::invalid_argument,
        "the handle's memory has been freed, or its process has ended, is another user's or is in another "
        "network namespace");
  int number = -1;
  std::memcpy(&number, CMSG_DATA(&parcel.header()), sizeof number);
  return Descriptor(number);
}

}  // namespace tercel::rocm
