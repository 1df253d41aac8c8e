#include "compiler/front/lifter/decode/trace_state.h"

#include <llvm/ADT/STLExtras.h>

namespace tercel::lifter {
namespace {

// Without a limit, a loop could make addresses without end.
constexpr size_t max_terms = 64;

}  // namespace

Terms TraceState::get(Place place, unsigned lane) const {
  if (auto found = words_.find({place, lane}); found != words_.end()) return found->second;
  return {place < register_count && lane == whole ? Term{static_cast<unsigned>(place)} : Term()};
}

Terms TraceState::all_in(Place place) const {
  Terms terms = get(place);
  for (auto& [word, more] :
       llvm::make_range(words_.lower_bound({place, 0}), words_.lower_bound({place, whole})))
    terms.insert(more.begin(), more.end());
  return terms;
}

void TraceState::set(Place place, Terms terms) {
  words_.erase(words_.lower_bound({place, 0}), words_.lower_bound({place, whole}));
  words_[{place, whole}] = std::move(terms);
}

void TraceState::set_lane(Place place, unsigned lane, Terms terms) {
  words_[{place, whole}] = {Term()};
  words_[{place, lane}] = std::move(terms);
}

void TraceState::forget(Place first, unsigned count) {
  for (unsigned i = 0; i < count; ++i) set(first + i, {Term()});
}

void TraceState::copy(Place to, Place from) {
  const std::map<Word, Terms> lanes(words_.lower_bound({from, 0}), words_.lower_bound({from, whole}));
  set(to, get(from));
  for (const auto& [word, terms] : lanes) words_[{to, word.second}] = terms;
}

bool TraceState::merge(const TraceState& other, Terms& lost) {
  for (const auto& [word, terms] : other.words_)
    if (!words_.contains(word)) words_.emplace(word, get(word.first, word.second));
  bool grew = false;
  for (auto& [word, terms] : words_) {
    for (const Term& term : other.get(word.first, word.second)) {
      if (terms.size() >= max_terms && term != Term() && !terms.contains(term)) {
        lost.insert(term);
        grew |= terms.emplace().second;
      } else {
        grew |= terms.insert(term).second;
      }
    }
  }
  return grew;
}

}  // namespace tercel::lifter
