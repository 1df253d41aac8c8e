// A function's address is made from s_getpc, or loaded from the GOT. It is followed through moves and spills
// to the calls that use it. Any other use lets it escape, and a call through an unknown value may reach all
// that have escaped.

#include "compiler/lifter/call_graph.h"

#include <llvm/ADT/SetVector.h>

namespace tercel::lifter {
namespace {

using llvm::StringRef;

// What a word may hold: the low halves of addresses, and these two.
using Values = std::set<uint64_t>;
constexpr uint64_t unknown = UINT64_MAX, caller = unknown - 1;

// A register, or a stack slot, and a lane. Words that are left out are unknown.
using Word = std::pair<uint64_t, uint64_t>;
using State = std::map<Word, Values>;

// Returns whether `into` has grown.
bool merge(State& into, const State& from) {
  State before = into;
  for (auto& [word, values] : into)
    if (!from.contains(word)) values.insert(unknown);
  for (const auto& [word, values] : from)
    into.try_emplace(word, Values{unknown}).first->second.insert(values.begin(), values.end());
  return into != before;
}

int64_t offset_of(const Instruction& instruction) {
  auto found = std::ranges::find(instruction.modifiers, "offset", &Modifier::name);
  return found == instruction.modifiers.end() || found->values.empty() ? 0 : found->values.front();
}

bool is_number(const Operand& operand) {
  return operand.kind != Operand::registers && operand.kind != Operand::word;
}

class Tracer {
 public:
  Tracer(const Image& image, Listing& listing) : image_(image), listing_(listing) {}

  void run(uint64_t entry) {
    states_[entry][{return_address, 0}] = {caller};
    for (pending_ = {entry}; !pending_.empty();) {
      uint64_t address = pending_.extract(pending_.begin()).value();
      for (state_ = states_.at(address);;) {
        Decoded& decoded = listing_.instructions.at(address);
        step(decoded);
        if (decoded.target) go_to(*decoded.target);
        if (!decoded.falls_through) break;
        address = decoded.next;
        if (!listing_.block_starts.contains(address)) continue;
        go_to(address);
        break;
      }
    }
  }

 private:
  void go_to(uint64_t block) {
    auto [known, is_new] = states_.try_emplace(block, state_);
    if (is_new || merge(known->second, state_)) pending_.insert(block);
  }

  auto lanes_of(uint64_t first, unsigned count = 1) {
    return llvm::make_range(state_.lower_bound({first, 0}), state_.lower_bound({first + count, 0}));
  }

  Values get(const Operand& source, uint64_t lane = 0) const {
    auto found = source.kind == Operand::registers ? state_.find({source.first, lane}) : state_.end();
    return found == state_.end() ? Values{unknown} : found->second;
  }

  void set(Word word, Values values) {
    state_.erase(word);
    if (values != Values{unknown}) state_[word] = std::move(values);
  }

  void forget(uint64_t first, unsigned count) {
    auto lanes = lanes_of(first, count);
    state_.erase(lanes.begin(), lanes.end());
  }

  void copy(uint64_t to, uint64_t from, unsigned count = 1) {
    State copied(lanes_of(from, count).begin(), lanes_of(from, count).end());
    forget(to, count);
    for (auto& [word, values] : copied) state_[{word.first - from + to, word.second}] = std::move(values);
  }

  void escape(const Values& values) {
    for (uint64_t value : values) {
      if (image_.got.contains(value)) value = image_.got.at(value);
      if (!image_.code_at(value).empty()) listing_.escaped.insert(value);
    }
  }

  void step(Decoded& decoded) {
    const Instruction& first = decoded.halves.front();
    if (first.name == "s_swappc_b64" || first.name == "s_setpc_b64") return jump(decoded);
    if (follow_address(decoded) || follow_spill(first)) return;
    for (const Instruction& half : decoded.halves)
      for (const Operand& source : llvm::drop_begin(half.operands, decoded.results))
        for (auto& [word, values] : lanes_of(source.first, source.count)) escape(values);
    for (const Instruction& half : decoded.halves)
      for (const Operand& result : llvm::ArrayRef(half.operands).take_front(decoded.results))
        forget(result.first, result.count);
  }

  void jump(Decoded& decoded) {
    const auto& operands = decoded.halves.front().operands;
    Values values = get(operands.back());
    decoded.callee.reset();
    if (decoded.target) return;
    decoded.returns =
        !decoded.falls_through && (operands.back().first == return_address || values == Values{caller});
    if (decoded.falls_through) forget(operands.front().first, operands.front().count);
    if (decoded.returns) return;
    if (values.size() == 1 && !image_.code_at(*values.begin()).empty())
      decoded.callee = *values.begin();
    else
      escape(values);
  }

  bool follow_address(const Decoded& decoded) {
    const Instruction& it = decoded.halves.front();
    const auto& in = it.operands;
    if (in.empty() || in[0].kind != Operand::registers) return false;
    std::optional<uint64_t> value;
    if (it.name == "s_getpc_b64") {
      value = decoded.next;
    } else if (it.name == "s_add_u32" && is_number(in[2])) {
      // Only the program counter is added to, or a loop would make addresses without end.
      constexpr uint64_t max_distance = 8;
      if (Values base = get(in[1]); base.size() == 1 && decoded.address - *base.begin() <= max_distance)
        value = *base.begin() + static_cast<int32_t>(in[2].value);
    } else if ((it.name == "s_load_dwordx2" || it.name == "s_load_b64") && is_number(in[2])) {
      Values base = get(in[1]);
      auto entry = image_.got.find(*base.begin() + in[2].value + offset_of(it));
      if (base.size() == 1 && entry != image_.got.end()) value = entry->second;
    }
    if (!value) return false;
    forget(in[0].first, in[0].count);
    if (image_.got.contains(*value) || !image_.code_at(*value).empty()) set({in[0].first, 0}, {*value});
    return true;
  }

  bool follow_spill(const Instruction& it) {
    const auto& in = it.operands;
    StringRef name = it.name;
    if (name == "s_mov_b32" || name == "s_mov_b64") {
      if (in[0].kind != Operand::registers || in[1].kind != Operand::registers) return false;
      copy(in[0].first, in[1].first, in[0].count);
    } else if (name == "v_writelane_b32" && is_number(in[2])) {
      set({in[0].first, in[2].value}, get(in[1]));
    } else if (name == "v_readlane_b32" && is_number(in[2]) && in[0].kind == Operand::registers) {
      set({in[0].first, 0}, get(in[1], in[2].value));
    } else {
      return follow_stack(it);
    }
    return true;
  }

  bool follow_stack(const Instruction& it) {
    StringRef name = it.name;
    bool is_buffer = name.consume_front("buffer_"), stores = name.contains("store_");
    if ((!is_buffer && !name.consume_front("scratch_")) || (!stores && !name.starts_with("load_")) ||
        (!name.ends_with("_dword") && !name.ends_with("_b32")) || it.operands.size() < 3)
      return false;
    unsigned data = stores && !is_buffer ? 1 : 0;
    const Operand& base = it.operands.back();
    bool is_frame = base.kind == Operand::registers
                        ? base.first == stack_pointer || base.first == frame_pointer
                        : base.value == 0;
    if (!is_frame || it.operands[1 - data].kind != Operand::null) return false;
    uint64_t slot = uint64_t{base.first + 1} << 32 | static_cast<uint32_t>(offset_of(it));
    stores ? copy(slot, it.operands[data].first) : copy(it.operands[data].first, slot);
    return true;
  }

  const Image& image_;
  Listing& listing_;
  std::map<uint64_t, State> states_;  // at the start of each block
  std::set<uint64_t> pending_;
  State state_;
};

}  // namespace

Result<Listing> CallGraph::read(uint64_t entry) const {
  Listing listing = TRY(decoder_.follow(entry));
  if (llvm::any_of(listing.instructions, [](auto& it) { return it.second.name().ends_with("pc_b64"); }))
    Tracer(image_, listing).run(entry);
  return listing;
}

const std::set<uint64_t>& CallGraph::pointer_targets() {
  if (pointer_targets_) return *pointer_targets_;
  std::set<uint64_t> targets;
  for (auto [place, target] : image_.relocations)
    if (!image_.got.contains(place) && !image_.code_at(target).empty()) targets.insert(target);

  llvm::SetVector<uint64_t> reached(llvm::from_range, image_.entries);
  reached.insert_range(targets);
  for (size_t i = 0; i < reached.size(); ++i) {
    // Code that cannot be decoded never runs.
    Result<Listing> listing = read(reached[i]);
    if (!listing) continue;
    targets.insert(listing->escaped.begin(), listing->escaped.end());
    reached.insert_range(listing->escaped);
    for (const auto& [address, decoded] : listing->instructions)
      if (decoded.callee) reached.insert(*decoded.callee);
  }
  for (uint64_t kernel : image_.entries) targets.erase(kernel);
  return pointer_targets_.emplace(std::move(targets));
}

}  // namespace tercel::lifter
