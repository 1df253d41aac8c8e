// What the HSA tests share. They are built against AMD's headers, as programs are.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <cstring>
#include <string>
#include <vector>

#define OK(...) REQUIRE((__VA_ARGS__) == HSA_STATUS_SUCCESS)
#define FAILS(status, ...) CHECK(static_cast<int>(__VA_ARGS__) == static_cast<int>(HSA_STATUS_ERROR_##status))

// Gathers what an iterating function finds.
template <class Handle, class Iterate, class... Parent>
std::vector<Handle> collect(Iterate iterate, Parent... parent) {
  std::vector<Handle> found;
  auto add = [](Handle handle, void* list) {
    static_cast<std::vector<Handle>*>(list)->push_back(handle);
    return HSA_STATUS_SUCCESS;
  };
  OK(iterate(parent..., add, &found));
  return found;
}

// Asks for an attribute, and checks that the answer fills a T and no more.
template <class T, class Handle, class Attribute>
T query(hsa_status_t (*get_info)(Handle, Attribute, void*), Handle handle, int attribute) {
  std::string zeros(sizeof(T) + 64, '\0'), ones(zeros.size(), '\xff');
  OK(get_info(handle, static_cast<Attribute>(attribute), zeros.data()));
  OK(get_info(handle, static_cast<Attribute>(attribute), ones.data()));
  size_t written = std::mismatch(zeros.begin(), zeros.end(), ones.begin()).first - zeros.begin();
  CHECK(written == sizeof(T));
  T value;
  std::memcpy(&value, zeros.data(), sizeof value);
  return value;
}

hsa_signal_t make_signal(int64_t value);

// Waits until the signal is below 1, and returns its value.
int64_t await(hsa_signal_t signal);

// The code object built from kernels.cl.
std::string kernel_code();

// A running runtime. Shutting it down releases all that a test has created.
struct Runtime {
  Runtime();
  ~Runtime();

  hsa_region_t region_with(uint32_t flag) const;

  template <class T>
  T* allocate(size_t count, uint32_t flag = HSA_REGION_GLOBAL_FLAG_FINE_GRAINED) const {
    void* memory = nullptr;
    OK(hsa_memory_allocate(region_with(flag), count * sizeof(T), &memory));
    return static_cast<T*>(memory);
  }

  hsa_executable_t load_kernels() const;
  hsa_executable_symbol_t symbol(hsa_executable_t executable, const std::string& name) const;

  hsa_agent_t host{}, gpu{};
};
