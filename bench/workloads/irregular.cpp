// Kernels whose addresses depend on their data.
#include "bench/workloads/support.h"

namespace bench {
namespace {

Workload spmv() {
  const int rows = scaled(400'000), band = 20'000;
  std::vector<int> starts = random_values<int>(rows + 1, 4, 29);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  std::vector<int> columns = random_values<int>(starts.back(), 0, band);
  for (int row = 0; row < rows; ++row) {
    for (int k = starts[row]; k < starts[row + 1]; ++k) columns[k] = (columns[k] + row) % rows;
    std::sort(columns.begin() + starts[row], columns.begin() + starts[row + 1]);
  }
  Workload work;
  const Buffer y = add_output<float>(work, rows);
  const Buffer values = add_random<float>(work, columns.size()), x = add_random<float>(work, rows);
  work.launches = {linear("spmv", rows, {y, work.add(starts), work.add(columns), values, x, rows})};
  work.check = [=](const Workload& done) {
    compare(done.view<float>(y), 2e-5, [&](int row) {
      double sum = 0;
      for (int k = starts[row]; k < starts[row + 1]; ++k)
        sum += double(done.view<float>(values)[k]) * done.view<float>(x)[columns[k]];
      return sum;
    });
  };
  return work;
}

Workload search() {
  const int n = 100'000, count = scaled(600'000);
  std::vector<uint32_t> sorted = random_values<uint32_t>(n, 0, 0x1p32);
  std::ranges::sort(sorted);
  Workload work;
  const Buffer positions = add_output<int>(work, count), keys = add_random<uint32_t>(work, count, 0, 0x1p32);
  work.launches = {linear("search", count, {positions, keys, count, work.add(sorted), n})};
  work.check = [=](const Workload& done) {
    compare(done.view<int>(positions), 0, [&](int i) {
      return std::ranges::lower_bound(sorted, done.view<uint32_t>(keys)[i]) - sorted.begin();
    });
  };
  return work;
}

Workload bfs() {
  const int nodes = scaled(300'000);
  std::vector<int> starts = random_values<int>(nodes + 1, 2, 12);
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0);
  const std::vector<int> edges = random_values<int>(starts.back(), 0, nodes);
  std::vector<int> expected(nodes, -1), found{0};
  expected[0] = 0;
  for (size_t next = 0; next < found.size(); ++next)
    for (int node = found[next], k = starts[node]; k < starts[node + 1]; ++k)
      if (expected[edges[k]] < 0) expected[found.emplace_back(edges[k])] = expected[node] + 1;

  Workload work;
  const Buffer levels = add_output<int>(work, nodes), first_edges = work.add(starts),
               targets = work.add(edges);
  work.launches = {linear("bfs_start", nodes, {levels, nodes})};
  for (int level = 0; level < expected[found.back()]; ++level)
    work.launches.push_back(linear("bfs", nodes, {levels, first_edges, targets, nodes, level}));
  work.check = [=](const Workload& done) {
    compare(done.view<int>(levels), 0, [&](int i) { return expected[i]; });
  };
  return work;
}

Workload crc() {
  const int n = scaled(65536), length = 100;
  auto shift_byte = [](uint32_t sum) {
    for (int bit = 0; bit < 8; ++bit) sum = sum >> 1 ^ (sum & 1) * 0xedb88320;
    return sum;
  };
  std::vector<uint32_t> table(256);
  for (uint32_t byte = 0; byte < 256; ++byte) table[byte] = shift_byte(byte);
  Workload work;
  const Buffer sums = add_output<uint32_t>(work, n), records = add_random<uint8_t>(work, n * length, 0, 256);
  work.launches = {linear("crc", n, {sums, records, work.add(table), length})};
  work.check = [=](const Workload& done) {
    compare(done.view<uint32_t>(sums), 0, [&](int i) {
      uint32_t sum = UINT32_MAX;
      for (uint8_t byte : done.view<uint8_t>(records).subspan(i * length, length))
        sum = shift_byte(sum ^ byte);
      return ~sum;
    });
  };
  return work;
}

Workload neighbours() {
  const int n = scaled(65536), count = 48, band = 2000;
  constexpr float reach = 9;
  std::vector<int> lists = random_values<int>(size_t{count} * n, 1, band);
  for (size_t k = 0; k < lists.size(); ++k) lists[k] = int((lists[k] + k) % n);
  Workload work;
  const Buffer forces = add_output<float>(work, 4 * n), atoms = add_random<float>(work, 4 * n, 0, 4);
  const Buffer near = work.add(lists);
  work.launches = {linear("neighbours", n, {forces, atoms, near, count, reach})};
  work.check = [=](const Workload& done) {
    const auto p = done.view<float>(atoms);
    std::vector<double> sums(4 * n);
    for (size_t k = 0; int other : done.view<int>(near)) {
      const size_t i = 4 * (k++ % n), j = size_t{4} * other;
      const std::array<double, 3> d{p[i] - p[j], p[i + 1] - p[j + 1], p[i + 2] - p[j + 2]};
      const double squares = d[0] * d[0] + d[1] * d[1] + d[2] * d[2], s = 1 + squares;
      const double push = std::max(reach - squares, 0.0) * (2 - s * s * s) / std::pow(s, 7);
      for (int axis = 0; axis < 3; ++axis) sums[i + axis] += d[axis] * push;
    }
    compare(done.view<float>(forces), 1e-4, [&](int i) { return sums[i]; });
  };
  return work;
}

constexpr Benchmark all[] = {
    {"spmv", spmv}, {"search", search}, {"bfs", bfs}, {"crc", crc}, {"neighbours", neighbours},
};

}  // namespace

const std::span<const Benchmark> irregular = all;

Workload csrmv() {
  Workload work = spmv();
  Launch& launch = work.launches.front();
  launch.kernel = "csrmv";
  launch.arguments.emplace_back(work.view<int>(std::get<Buffer>(launch.arguments[1])).back());
  return work;
}

}  // namespace bench
