// Values in the order of their addresses. Not thread-safe.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

namespace tercel {

// A tree that branches on each hexadecimal digit of the address, only as deep as it takes to part the values.
// A search among many blocks so reads one cache line near the leaves, and a change moves no neighbour.
template <class T>
class AddressIndex {
 public:
  // The value at the highest address up to this one, or null.
  const T* up_to(const void* address) const {
    const uintptr_t key = key_of(address);
    const Node *node = &root_, *lower = nullptr;
    for (int shift = top_shift; node && node->children; shift -= digit_bits) {
      const unsigned digit = digit_of(key, shift);
      if (const uintptr_t before = node->key & (bit(digit) - 1)) lower = &node->highest_of(before);
      node = node->key & bit(digit) ? &node->child(digit) : nullptr;
    }
    if (node && node->key <= key) return &node->value;
    while (lower && lower->children) lower = &lower->highest_of(lower->key);
    return lower ? &lower->value : nullptr;
  }

  // Replaces any value that is there.
  void put(const void* address, T value) {
    const uintptr_t key = key_of(address);
    Node* node = &root_;
    for (int shift = top_shift; node->children || node->key != key; shift -= digit_bits) {
      if (!node->children) node->branch(shift);
      const unsigned digit = digit_of(key, shift);
      if (!(node->key & bit(digit))) node->child(digit).key = key;
      node->key |= bit(digit);
      node = &node->child(digit);
    }
    node->value = std::move(value);
  }

  // There must be a value at the address.
  T take(const void* address) {
    const uintptr_t key = key_of(address);
    Node *node = &root_, *fork = &root_;  // below the last fork, the path leads to nothing else
    unsigned way = digit_of(key, top_shift);
    for (int shift = top_shift; node->children; shift -= digit_bits) {
      const unsigned digit = digit_of(key, shift);
      if (node->key != bit(digit)) fork = node, way = digit;
      node = &node->child(digit);
    }
    T value = std::move(node->value);
    fork->key &= ~bit(way);
    fork->child(way) = {};
    return value;
  }

  void for_each(const auto& visit) const { root_.for_each(visit); }

 private:
  static constexpr int digit_bits = 4, top_shift = 64 - digit_bits;
  static constexpr unsigned digits = 1 << digit_bits;

  struct Node {
    using Children = std::array<Node, digits>;

    uintptr_t key = 0;  // a leaf's address; in a branch, a bit for each child that is in use
    T value{};
    std::unique_ptr<Children> children;

    Node& child(unsigned digit) const { return (*children)[digit]; }
    Node& highest_of(uintptr_t bits) const { return child(std::bit_width(bits) - 1); }

    // Turns a leaf into a branch that holds it.
    void branch(int shift) {
      const unsigned digit = digit_of(key, shift);
      children = std::make_unique<Children>();
      child(digit) = {std::exchange(key, bit(digit)), std::exchange(value, {}), nullptr};
    }

    void for_each(const auto& visit) const {
      if (!children) return visit(value);
      for (uintptr_t rest = key; rest; rest &= rest - 1) child(std::countr_zero(rest)).for_each(visit);
    }
  };

  static uintptr_t key_of(const void* address) { return reinterpret_cast<uintptr_t>(address); }
  static unsigned digit_of(uintptr_t key, int shift) { return key >> shift & (digits - 1); }
  static uintptr_t bit(unsigned digit) { return uintptr_t{1} << digit; }

  Node root_{.children = std::make_unique<typename Node::Children>()};
};

}  // namespace tercel
