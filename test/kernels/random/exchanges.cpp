// Makes kernels whose lanes exchange data through memory, inside the teams of teams.h. A kernel either has a
// fence or barrier between conflicting accesses, or has only volatile ones and nothing between them.
//
// Without a barrier, a compiler may copy code into both sides of a branch, and so part the lanes for longer
// than the source does. It does that when it can relate two branches, or two iterations. So each condition
// has a kernel argument of its own, loops are not unrolled, and expressions have no branches in them.
#include <bit>
#include <optional>

#include "test/kernels/random/builder.h"
#include "test/kernels/random/teams.h"

namespace random_kernel {
namespace {

// How many times an array repeats the teams' runs, for a grid-stride loop.
constexpr int planes = 3;

// An exchanged array.
struct Channel {
  int array;
  int reach;  // how many cells of a run it may touch, wherever a launch puts it
};

// An element, which exists where `guard`, if there is one, is true.
using Cell = Slot;

struct Context {
  Scope scope;
  Expr home;  // in global arrays
  int depth = 0;
  bool in_loop = false;
  bool every_wave = true;  // each wave is here with the same lanes, its first among them
};

Statement guarded(const Expr& guard, const Statement& statement) {
  return guard ? branch(guard, statement) : statement;
}

class Generator : Builder {
 public:
  Generator(uint32_t seed, size_t wave_size) : Builder(seed) {
    program_.standard = "CL2.0";  // for sub-groups and partial groups
    program_.wave_size = wave_size;
  }

  Program program() {
    program_.launch = choose_awkward_launch(dice_, program_.wave_size);
    type_ = dice_.pick({u32, u32, u32, u32, u32, u64, u16, u8, u32x4});
    fenced_ = dice_.percent(60);
    only_by_aliases_ = dice_.percent(20);
    sync_ = dice_.pick({Sync::barrier, Sync::sub_group_barrier, Sync::wave_barrier, Sync::wave_fence});
    // The compiler drops these barriers.
    if (one_wave() && program_.launch.promise != Promise::none && dice_.percent(50)) sync_ = Sync::barrier;
    const Context context = begin();
    declare_global_channels();
    if (!only_by_aliases_ && dice_.percent(20)) declare_local_channel(context);
    function_.body.children.push_back(statements(context, dice_.pick({1, 2, 4})));
    end(context);
    return program_;
  }

 private:
  bool one_wave() const { return program_.launch.group_size() <= program_.wave_size; }

  Expr name(const char* prefix, const Expr& value) {
    return define(with(new_local(prefix, value->type), value->low, value->high, value->uniform), value);
  }

  // A number that the compiler cannot relate to any other.
  Expr opaque(Wide value) {
    program_.arguments.push_back(int32_t(value));
    return make({Op::argument, i32, program_.arguments.size() - 1, {}, value, value});
  }

  Context begin() {
    Context context{.scope = {.indices = declare_ids()}};
    start_function();
    group_size_ = cast(i32, values_.query(Op::local_size, 0));
    for (unsigned d = 1; d < program_.launch.dimensions; ++d)
      group_size_ = apply(Op::multiply, {group_size_, values_.query(Op::local_size, d)});
    teams_ = choose_teams(dice_, values_, program_, member_, context.scope.indices.back(), group_size_);
    teams_.position = name("position", teams_.position);
    context.home = name("home", teams_.global.home);
    lane_ = apply(Op::bit_and, cast(i32, member_), program_.wave_size - 1);

    input_ = new_array(Space::input, type_, planes * teams_.global.extent);
    output_ = new_array(Space::output, type_, planes * teams_.global.extent);
    const Expr first = define(new_local("v", type_), values_.element(input_, context.home));
    context.scope.values = {first, define(new_local("v", type_), apply(Op::add, {first, cast(u32, item_)}))};
    return context;
  }

  void end(const Context& context) {
    const std::vector<Expr>& values = context.scope.values;
    const Expr result = values_.element(output_, context.home);
    const Expr digest = apply(Op::add, {apply(Op::multiply, values[0], 31), values[1]});
    function_.body.children.push_back(assign(result, apply(Op::add, {result, digest})));
    if (dice_.percent(8)) {  // all of it is in a function that the kernel calls
      function_.body.children.push_back({.kind = Kind::return_value, .value = constant(u64, 0)});
      function_.noinline = true;
      program_.functions.push_back(function_);
      function_ = {};
      function_.body.children.push_back({.kind = Kind::call, .target = new_local("r", u64)});
    }
    function_.body.children.push_back({Kind::return_value});
    program_.functions.push_back(function_);
  }

  int new_exchanged_array(Space space, Wide size) {
    const int array = new_array(space, type_, size);
    program_.arrays[array].is_exchanged = true;
    program_.arrays[array].is_volatile = !fenced_ || dice_.percent(10);
    return array;
  }

  // In each of two launches, an array lies apart, on top of one of them, or some cells further along its
  // runs.
  void declare_global_channels() {
    const int count = only_by_aliases_ ? 2 : dice_.pick({1, 1, 2, 2, 3});
    for (int i = 0; i < count; ++i) {
      channels_.push_back({new_exchanged_array(Space::output, planes * teams_.global.extent), teams_.cells});
      program_.arrays.back().is_indirect = dice_.percent(15);
    }
    if (count == 1) return;
    const int host = dice_.pick(channels_).array;
    const int shift = std::min(teams_.cells - 1, dice_.pick({1, 1, 2, 5, teams_.size}));
    program_.placements.resize(2);
    for (Placement& placement : program_.placements)
      for (Channel& channel : channels_) {
        if (channel.array == host || dice_.percent(30)) continue;
        const int cells = dice_.pick({0, shift, shift});
        placement.aliases[channel.array] = {host, size_t(cells * teams_.global.stride)};
        channel.reach = std::min(channel.reach, teams_.cells - cells);
      }
  }

  void declare_local_channel(const Context& context) {
    const Space space = dice_.pick({Space::static_local, Space::dynamic_local});
    const Channel channel{new_exchanged_array(space, teams_.local.extent), teams_.cells};
    channels_.push_back(channel);
    // The team fills its run.
    const Expr i = with(new_local("i", i32), 0, teams_.cells + teams_.size, false);
    const Statement fill =
        assign(element(context, channel, i), apply(Op::add, {context.scope.values[0], cast(u32, i)}));
    function_.body.children.push_back(
        counted_loop(i, teams_.position, apply(Op::less, {i, opaque(teams_.cells)}),
                     apply(Op::add, {i, teams_.present}), fill, /*rolled=*/true));
    unordered_ = Access::store;
  }

  Expr element(const Context& context, const Channel& channel, const Expr& position) {
    const bool is_global = program_.arrays[channel.array].is_global();
    const Expr home = is_global ? context.home : teams_.local.home;
    if (position == teams_.position) return values_.element(channel.array, home);
    Expr distance = apply(Op::subtract, {position, teams_.position});
    if (is_global && teams_.global.stride > 1) distance = apply(Op::multiply, distance, teams_.global.stride);
    return values_.element(channel.array, apply(Op::add, {home, distance}));
  }

  Cell cell(const Context& context, const Channel& channel, const Expr& position) {
    Cell result{element(context, channel, position)};
    if (position->low < 0 || position->high >= channel.reach)
      result.guard = apply(Op::less, {cast(u32, position), opaque(channel.reach)});
    return result;
  }

  // A position that differs for each lane of a team.
  Expr partner() {
    const Expr own = teams_.position;
    const int distance = dice_.pick({1, 1, 1, 2, 3, teams_.size / 2});
    switch (dice_.between(1, 8)) {
    case 1:
    case 2: return apply(Op::add, {own, values_.number(distance)});
    case 3: return apply(Op::subtract, {own, values_.number(distance)});
    case 4: return apply(Op::bit_xor, {own, values_.number(distance)});
    case 5: return apply(Op::add, apply(Op::multiply, own, 2), dice_.between(0, 1));
    case 6: return apply(Op::remainder, apply(Op::add, own, distance), teams_.size);
    default: return apply(Op::subtract, {values_.number(teams_.size - 1), own});
    }
  }

  // A position that lanes may share.
  Expr source(const Context& context) {
    if (dice_.percent(65)) return partner();
    return cast(i32, values_.index(context.scope, teams_.size, false, 0));
  }

  Expr datum(const Context& context) { return dice_.pick(context.scope.values); }

  // The fence or barrier, if any, that must come before such an access.
  Statement order(const Context& context, Access access) {
    const bool conflicts = unordered_ && (unordered_ != access || access == Access::store);
    unordered_ = access;
    if (!fenced_ || !conflicts) return {};
    const bool possible = sync_ != Sync::barrier || one_wave() || context.every_wave;
    return optional({.kind = Kind::sync, .sync = possible ? sync_ : Sync::wave_barrier});
  }

  // Orders all that went before, while the lanes that did it are still together.
  Statement settle(const Context& context) {
    Statement sync = order(context, Access::store);
    unordered_.reset();
    return sync;
  }

  Statement load(const Context& context, const Cell& from, const Expr& variable) {
    return block({order(context, Access::load), guarded(from.guard, mix_into(variable, from.element))});
  }

  Statement store(const Context& context, const Cell& to, const Expr& value) {
    return block({order(context, Access::store), guarded(to.guard, mix_into(to.element, value))});
  }

  // to[i] = from[j], where every lane must read before any writes.
  Statement move(const Context& context, const Cell& to, const Cell& from) {
    const Expr value = datum(context);
    if (fenced_) return block({load(context, from, value), store(context, to, value)});
    return guarded(from.guard, store(context, to, apply(Op::add, {from.element, value})));
  }

  // A sum over the run's first cells, by halves.
  Statement tree(const Context& context, const Channel& channel) {
    const Expr own = teams_.position;
    const int half = int(std::bit_floor(unsigned(std::min(teams_.size, channel.reach)))) / 2;
    Statement result;
    if (dice_.percent(30)) {  // written out, with the lanes that no longer matter going along
      for (int distance = std::min(half, 4); distance > 0; distance /= 2) {
        const Cell to = cell(context, channel, own);
        result.children.push_back(move(context, to, cell(context, channel, apply(Op::add, own, distance))));
      }
      return result;
    }
    const Expr distance = with(new_local("s", i32), 0, half, true);
    const Expr sum = element(context, channel, own);
    const Expr other = element(context, channel, apply(Op::add, {own, distance}));
    const Statement before = settle(context);
    const Statement level =
        block({order(context, Access::store),
               branch(apply(Op::less, {own, distance}), assign(sum, apply(Op::add, {sum, other}))),
               settle(context)});
    return block({before, counted_loop(distance, opaque(half), apply(Op::less, {constant(i32, 0), distance}),
                                       apply(Op::shift_right, distance, 1), level, /*rolled=*/true)});
  }

  Statement tally(const Context& context, const Cell& to) {
    const Statement add{.kind = Kind::atomic, .target = to.element, .value = datum(context)};
    return block({order(context, Access::atomic), guarded(to.guard, add)});
  }

  Statement exchange(const Context& context) {
    const Expr own = teams_.position;
    const bool writes_own = only_by_aliases_ || dice_.percent(55);
    const bool reads_own = only_by_aliases_ || (!writes_own && dice_.percent(70));
    const size_t written = dice_.bits() % channels_.size();
    const size_t read = only_by_aliases_ || dice_.percent(30) ? (written + 1) % channels_.size() : written;
    const Channel& first = channels_[written];
    const Cell to = cell(context, first, writes_own ? own : partner());
    const Cell from = cell(context, channels_[read], reads_own ? own : source(context));
    const int roll = dice_.between(1, only_by_aliases_ ? 75 : 100);
    if (roll <= 40) return move(context, to, from);
    Statement write;
    if (roll > 85)
      write = tree(context, first);
    else if (roll > 75 && fenced_ && type_ == u32)
      write = tally(context, cell(context, first, source(context)));
    else
      write = store(context, to, datum(context));
    return block({write, load(context, from, datum(context))});
  }

  // Each lane hands a value to the same lane of the wave before, so the barrier must hold whole waves back.
  Statement relay(const Context& context) {
    const int board = new_exchanged_array(Space::static_local, member_->high + 1);
    const Expr next = apply(Op::add, cast(i32, member_), program_.wave_size);
    const Expr sender = select(apply(Op::less, {next, group_size_}), next, lane_);
    const Statement barrier{.kind = Kind::sync, .sync = Sync::barrier};
    const Statement send = assign(values_.element(board, member_), datum(context));
    return block({send, barrier, mix_into(datum(context), values_.element(board, sender)), barrier});
  }

  // Ordinary code, in which lanes share nothing.
  Statement stream(const Context& context) {
    const Expr target = dice_.percent(50) ? datum(context) : values_.element(output_, context.home);
    const Expr read = dice_.percent(60) ? values_.element(input_, context.home)
                                        : values_.any_element(context.scope, input_, false, 0);
    return mix_into(target, apply(Op::add, {read, datum(context)}));
  }

  Expr few_bits(const Context& context) {
    return apply(Op::bit_and, values_.value(context.scope, i32, false, 0), 3);
  }

  // Statements that only some lanes may run. Those that do are ordered among themselves at the end of a loop.
  Statement nested(const Context& inner, bool repeats) {
    unordered_.reset();
    Statement body = statements(inner, 2);
    if (repeats) body.children.push_back(settle(inner));
    unordered_ = Access::store;
    return body;
  }

  Statement conditional(const Context& context) {
    const Statement before = settle(context);
    Context inner = context;
    ++inner.depth;
    const int kind = dice_.between(1, 5);
    inner.every_wave &= kind <= 2;
    const int lanes = int(lane_->high + 1);
    Expr test;
    switch (kind) {
    case 1: test = apply(Op::less, {lane_, opaque(dice_.between((lanes + 1) / 2, lanes))}); break;
    case 2: test = apply(Op::equal, apply(Op::bit_and, {lane_, opaque(dice_.pick({2, 4, 9, 16}))}), 0); break;
    case 3: test = apply(Op::less, {item_, opaque(dice_.between(1, int(item_->high + 1)))}); break;
    case 4: test = apply(Op::less, {few_bits(context), opaque(3)}); break;
    default: {  // no team is split, so both sides may exchange
      test = apply(Op::equal, apply(Op::bit_and, {teams_.number, opaque(1)}), 0);
      const Statement yes = nested(inner, false);
      return block({before, branch(test, yes, nested(inner, false))});
    }
    }
    const Statement yes = nested(inner, false);
    return block({before, branch(test, yes, dice_.percent(30) ? optional(stream(inner)) : Statement{})});
  }

  Statement loop(const Context& context) {
    const Statement before = settle(context);
    Context inner = context;
    ++inner.depth;
    inner.in_loop = true;
    const int kind = dice_.between(1, 4);
    inner.every_wave &= kind <= 2;
    Expr counter = with(new_local("i", context.home->type), 0, 3, false), start = opaque(0), limit;
    Wide step = 1;
    if (kind <= 2) {
      limit = values_.number(dice_.between(2, 3));
    } else if (kind == 3) {  // lanes leave one by one
      limit = few_bits(context);
    } else {  // a grid-stride loop
      step = teams_.global.extent;
      counter = inner.home = with(counter, 0, (planes + 1) * step, false);
      start = context.home;
      limit = opaque(dice_.between(int(step), int(planes * step)));
    }
    inner.scope.indices.push_back(counter);
    const Expr next = apply(Op::add, {counter, values_.number(int(step))});
    return block({before, counted_loop(counter, start, apply(Op::less, {counter, limit}), next,
                                       nested(inner, true), /*rolled=*/true)});
  }

  Statement statement(const Context& context) {
    const int roll = dice_.between(1, 100);
    const bool may_nest = context.depth < 2 && budget_ > 0;
    --budget_;
    if (roll <= 18 && may_nest) return conditional(context);
    if (roll <= 36 && may_nest && !context.in_loop) return loop(context);
    if (roll > 92 && context.every_wave && !one_wave()) return block({relay(context), exchange(context)});
    return exchange(context);
  }

  Statement statements(const Context& context, int at_most) {
    Statement result;
    for (int count = dice_.between(1, at_most); count > 0; --count) {
      if (dice_.percent(25)) result.children.push_back(optional(stream(context)));
      result.children.push_back(optional(statement(context)));
    }
    return result;
  }

  Type type_;  // of every array
  bool fenced_ = false;
  bool only_by_aliases_ = false;  // each lane seems to keep to its own element of each array
  Sync sync_ = Sync::barrier;
  Teams teams_{};
  Expr lane_, group_size_;
  int input_ = 0, output_ = 0;  // for ordinary code
  std::vector<Channel> channels_;
  std::optional<Access> unordered_;  // what channels have had since the last fence or barrier
  int budget_ = 3;                   // how many more statements may have others inside
};

}  // namespace

Program generate_exchanges(uint32_t seed, size_t wave_size) { return Generator(seed, wave_size).program(); }

}  // namespace random_kernel
