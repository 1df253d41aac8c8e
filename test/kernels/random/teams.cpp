#include "test/kernels/random/teams.h"

#include <algorithm>
#include <optional>

namespace random_kernel {
namespace {

// A line of work-items that is cut into teams: an axis of the group, or the whole group in flat order.
struct Line {
  std::optional<unsigned> axis;
  int team_size;
};

struct Coordinate {
  Expr value;
  Wide count;
};

// The first coordinate counts fastest.
Runs lay_out(Type type, const std::vector<Coordinate>& coordinates, size_t along_run) {
  Runs runs{.extent = 1};
  for (size_t i = 0; i < coordinates.size(); ++i) {
    if (i == along_run) runs.stride = runs.extent;
    Expr part = cast(type, coordinates[i].value);
    if (runs.extent > 1) part = apply(Op::multiply, part, runs.extent);
    runs.home = runs.home ? apply(Op::add, {runs.home, part}) : part;
    runs.extent *= coordinates[i].count;
  }
  return runs;
}

Line choose_line(Dice& dice, const Launch& launch, int wave_size) {
  const int group_size = int(launch.group_size());
  const bool one_wave = group_size <= wave_size;
  const int part = dice.percent(75) ? wave_size : dice.pick({wave_size / 2, 8, 4});
  const Line flat{std::nullopt, std::min(part, group_size)};
  if (launch.dimensions == 1) return {0, flat.team_size};

  const unsigned axis = dice.between(0, int(launch.dimensions) - 1);
  const int length = int(launch.group[axis]);
  if (length == 1 || dice.percent(30)) return flat;
  if (one_wave) return {axis, length};

  // A team stays in one wave if the block of work-items that it spans divides the wave.
  int step = 1;
  for (unsigned d = 0; d < axis; ++d) step *= int(launch.group[d]);
  const int size = std::min(length, wave_size / step);
  const bool fits =
      size > 1 && launch.missing == Size3{} && length % size == 0 && wave_size % (step * size) == 0;
  return fits ? Line{axis, size} : flat;
}

}  // namespace

Launch choose_awkward_launch(Dice& dice, size_t wave_size) {
  const size_t w = wave_size;
  // clang-format off
  const std::vector<Size3> one_wave = {
      {1, 1, 1}, {7, 1, 1}, {17, 1, 1}, {24, 1, 1}, {w - 1, 1, 1}, {w, 1, 1}, {w, 1, 1}, {w, 1, 1}, {w, 1, 1},
      {5, 3, 1}, {10, 3, 1}, {1, 20, 1}, {8, w / 8, 1}, {2, w / 2, 1}, {3, 3, 3}, {4, 2, w / 8}};
  const std::vector<Size3> others = {
      {33, 1, 1}, {48, 1, 1}, {65, 1, 1}, {100, 1, 1}, {128, 1, 1}, {256, 1, 1},
      {10, 10, 1}, {16, 16, 1}, {8, 16, 1}, {25, 4, 1}, {64, 2, 1}, {3, 5, 7}, {4, 4, 8}};
  // clang-format on
  Launch launch{.group = dice.pick(dice.percent(55) ? one_wave : others)};
  launch.dimensions = launch.group[2] > 1 ? 3 : launch.group[1] > 1 ? 2 : 1;

  const bool one_group = dice.percent(20), partial = dice.percent(30);
  for (unsigned d = 0; d < launch.dimensions && !one_group; ++d) {
    // Small enough for the interpreter to cost less than the compiler.
    const size_t most = std::max<size_t>(1, 512 / (launch.group_size() * launch.group_count()));
    launch.groups[d] = std::min(most, dice.pick<size_t>({1, 2, 2, 3, 5, 20}));
    if (partial && launch.groups[d] > 1) launch.missing[d] = dice.between(0, int(launch.group[d]) - 1);
  }

  // With either promise of one wave, the compiler drops barriers. From the promise of a larger shape it may
  // infer which ids a wave shares, and a partial group would belie that.
  const bool is_small = launch.group_size() <= wave_size;
  if (dice.percent(is_small ? 80 : 20) && (is_small || !partial))
    launch.promise = dice.percent(85) ? Promise::exact_shape : Promise::most_items;
  return launch;
}

Teams choose_teams(Dice& dice, Values& values, const Program& program, const Expr& member, const Expr& group,
                   const Expr& group_size) {
  const Launch& launch = program.launch;
  const auto [axis, size] = choose_line(dice, launch, int(program.wave_size));
  const Expr along = cast(i32, axis ? values.query(Op::local_id, *axis) : member);
  const Expr length = cast(i32, axis ? values.query(Op::local_size, *axis) : group_size);
  const Wide per_line = along->high / size + 1;
  const Expr in_line = per_line == 1 ? constant(i32, 0) : apply(Op::divide, along, size);

  Teams teams{.size = size,
              .cells = dice.pick({size, size, size + 1, size + 5, 2 * size, 2 * size, 2 * size + 5})};
  teams.position = per_line == 1 ? along : apply(Op::remainder, along, size);
  teams.present = apply(Op::min, apply(Op::subtract, {length, apply(Op::multiply, in_line, size)}), size);

  // Where the runs have no gaps, a lane's cell is its global id, as in most real kernels.
  const Wide lines = axis ? launch.groups[*axis] : launch.group_count();
  const Expr line = axis ? values.query(Op::group_id, *axis) : group;
  const bool dense = axis && (lines * per_line == 1 || per_line * teams.cells == along->high + 1);
  const Type type = values.index_type();
  const Runs spread = lay_out(type, {{teams.position, teams.cells}, {in_line, per_line}, {line, lines}}, 0);
  const Coordinate run{dense ? values.query(Op::global_id, *axis) : spread.home, spread.extent};

  std::vector<Coordinate> in_grid, in_group = {{in_line, per_line}};
  for (unsigned d = 0; axis && d < launch.dimensions; ++d) {
    if (d == *axis) continue;
    in_grid.push_back({values.query(Op::global_id, d), launch.grid()[d]});
    in_group.push_back({values.query(Op::local_id, d), launch.group[d]});
  }
  // Memory runs along any axis.
  const int place = dice.between(0, int(in_grid.size()));
  in_grid.insert(in_grid.begin() + place, run);
  teams.global = lay_out(type, in_grid, place);

  teams.number = lay_out(i32, in_group, 0).home;
  in_group.insert(in_group.begin(), {teams.position, teams.cells});
  teams.local = lay_out(i32, in_group, 0);
  return teams;
}

}  // namespace random_kernel
