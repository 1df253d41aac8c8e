// rocSPARSE against dense arithmetic on the host. Elements are small integers, so products are exact in any
// order.
#include <rocsparse/rocsparse.h>

#include <random>

#include "test/libraries/support.h"

namespace {

constexpr int n = 300;
constexpr size_t elements = size_t{n} * n;
constexpr auto plain = rocsparse_operation_none;
constexpr auto base = rocsparse_index_base_zero;
constexpr auto policy = rocsparse_solve_policy_auto;
constexpr double alpha = 2, beta = -3;

// Columns of n elements, one after another.
using Dense = std::vector<double>;

double& at(Dense& matrix, int row, int column) { return matrix[(size_t(column) * n) + row]; }

Dense random_columns(int columns) {
  std::mt19937 engine(columns);
  return tabulate(size_t(columns) * n, [&](size_t) { return double(engine() % 19) - 9; });
}

// Diagonally dominant. Most rows are shorter than a wave, and some are full.
Dense random_sparse() {
  Dense matrix = random_columns(n);
  std::mt19937 engine(matrix.size());
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j)
      if (i % 97 != 50 && engine() % 16 != 0) at(matrix, i, j) = 0;
    at(matrix, i, i) = (10 * n) + i;
  }
  return matrix;
}

Dense transposed(Dense matrix) {
  return tabulate(elements, [&](size_t i) { return at(matrix, int(i / n), int(i % n)); });
}

// alpha a b + beta c
Dense product(Dense a, Dense b, Dense c) {
  return tabulate(c.size(), [&](size_t i) {
    double sum = 0;
    for (int k = 0; k < n; ++k) sum += at(a, int(i % n), k) * at(b, k, int(i / n));
    return (alpha * sum) + (beta * c[i]);
  });
}

struct Compressed {
  std::vector<int> starts{0}, rows, columns;
  std::vector<double> values;
};

Compressed compress(Dense matrix) {
  Compressed result;
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) {
      if (at(matrix, i, j) == 0) continue;
      result.rows.push_back(i);
      result.columns.push_back(j);
      result.values.push_back(at(matrix, i, j));
    }
    result.starts.push_back(int(result.values.size()));
  }
  return result;
}

// One matrix, on the host and on the device.
struct Sparse {
  Sparse() {
    REQUIRE_OK(rocsparse_create_handle(&handle));
    REQUIRE_OK(rocsparse_create_mat_descr(&kind));
    REQUIRE_OK(rocsparse_create_mat_info(&info));
  }
  Sparse(const Sparse&) = delete;
  ~Sparse() {
    rocsparse_destroy_mat_info(info);
    rocsparse_destroy_mat_descr(kind);
    rocsparse_destroy_handle(handle);
  }

  // A row's wave spins until other waves have finished the rows that it needs.
  Dense solve(const Compressed& matrix, const Dense& b) const {
    const int size = int(b.size()), entries = int(matrix.values.size());
    const DeviceArray<int> first(matrix.starts), index(matrix.columns);
    const DeviceArray<double> value(matrix.values), x(b), y(size);
    size_t bytes = 0;
    REQUIRE_OK(rocsparse_dcsrsv_buffer_size(handle, plain, size, entries, kind, value.data(), first.data(),
                                            index.data(), info, &bytes));
    const DeviceArray<char> scratch(bytes);
    REQUIRE_OK(rocsparse_dcsrsv_analysis(handle, plain, size, entries, kind, value.data(), first.data(),
                                         index.data(), info, rocsparse_analysis_policy_force, policy,
                                         scratch.data()));
    REQUIRE_OK(rocsparse_dcsrsv_solve(handle, plain, size, entries, &alpha, kind, value.data(), first.data(),
                                      index.data(), info, x.data(), y.data(), policy, scratch.data()));
    return y.read();
  }

  rocsparse_handle handle = nullptr;
  rocsparse_mat_descr kind = nullptr;
  rocsparse_mat_info info = nullptr;
  Dense a = random_sparse();
  Compressed host = compress(a);
  int count = int(host.values.size());
  DeviceArray<int> starts{host.starts}, rows{host.rows}, columns{host.columns};
  DeviceArray<double> values{host.values};
};

}  // namespace

TEST_CASE_METHOD(Sparse, "rocSPARSE multiplies by a vector", "[rocsparse]") {
  const Dense b = random_columns(1), c(b.rbegin(), b.rend());
  const DeviceArray<double> x(b), y(c);
  const auto csrmv = [&](rocsparse_operation operation, rocsparse_mat_info analysis) {
    return rocsparse_dcsrmv(handle, operation, n, n, count, &alpha, kind, values.data(), starts.data(),
                            columns.data(), analysis, x.data(), &beta, y.data());
  };
  SECTION("csrmv") { REQUIRE_OK(csrmv(plain, nullptr)); }
  SECTION("csrmv, transposed") {
    REQUIRE_OK(csrmv(rocsparse_operation_transpose, nullptr));
    a = transposed(a);
  }
  SECTION("csrmv, adaptive") {
    REQUIRE_OK(rocsparse_dcsrmv_analysis(handle, plain, n, n, count, kind, values.data(), starts.data(),
                                         columns.data(), info));
    REQUIRE_OK(csrmv(plain, info));
  }
  SECTION("coomv") {
    REQUIRE_OK(rocsparse_dcoomv(handle, plain, n, n, count, &alpha, kind, values.data(), rows.data(),
                                columns.data(), x.data(), &beta, y.data()));
  }
  check_same(y.read(), product(a, b, c));
}

TEST_CASE_METHOD(Sparse, "rocSPARSE multiplies by a matrix", "[rocsparse]") {
  const int width = GENERATE(5, 43);
  CAPTURE(width);
  const Dense b = random_columns(width), c(b.rbegin(), b.rend());
  const DeviceArray<double> x(b), y(c);
  REQUIRE_OK(rocsparse_dcsrmm(handle, plain, plain, n, width, n, count, &alpha, kind, values.data(),
                              starts.data(), columns.data(), x.data(), n, &beta, y.data(), n));
  check_same(y.read(), product(a, b, c));
}

TEST_CASE_METHOD(Sparse, "rocSPARSE solves triangular systems", "[rocsparse]") {
  const bool lower = GENERATE(true, false);
  CAPTURE(lower);
  REQUIRE_OK(
      rocsparse_set_mat_fill_mode(kind, lower ? rocsparse_fill_mode_lower : rocsparse_fill_mode_upper));
  const Dense b = random_columns(1);

  Dense expected(n);
  for (int step = 0; step < n; ++step) {
    const int i = lower ? step : n - 1 - step;
    double rest = alpha * b[i];
    for (int j = 0; j < n; ++j) rest -= at(a, i, j) * expected[j];
    expected[i] = rest / at(a, i, i);
  }
  check_same(solve(host, b), expected, 1e-15);
}

TEST_CASE_METHOD(Sparse, "rocSPARSE solves a system in which every group waits for the one before",
                 "[rocsparse]") {
  constexpr int size = 20000;
  Compressed differences{.starts = {0, 1}, .rows = {}, .columns = {0}, .values = {1}};
  for (int i = 1; i < size; ++i) {
    differences.columns.insert(differences.columns.end(), {i - 1, i});
    differences.values.insert(differences.values.end(), {-1, 1});
    differences.starts.push_back((2 * i) + 1);
  }
  check_same(solve(differences, Dense(size, 1.0)),
             tabulate(size, [](size_t i) { return alpha * double(i + 1); }));
}

TEST_CASE_METHOD(Sparse, "rocSPARSE factorises incompletely", "[rocsparse]") {
  size_t bytes = 0;
  REQUIRE_OK(rocsparse_dcsrilu0_buffer_size(handle, n, count, kind, values.data(), starts.data(),
                                            columns.data(), info, &bytes));
  const DeviceArray<char> scratch(bytes);
  REQUIRE_OK(rocsparse_dcsrilu0_analysis(handle, n, count, kind, values.data(), starts.data(), columns.data(),
                                         info, rocsparse_analysis_policy_force, policy, scratch.data()));
  REQUIRE_OK(rocsparse_dcsrilu0(handle, n, count, kind, values.data(), starts.data(), columns.data(), info,
                                policy, scratch.data()));

  for (int entry = 0; entry < count; ++entry) {
    const int i = host.rows[entry], k = host.columns[entry];
    if (k >= i) continue;
    at(a, i, k) /= at(a, k, k);
    for (int later = entry + 1; later < host.starts[i + 1]; ++later)
      at(a, i, host.columns[later]) -= at(a, i, k) * at(a, k, host.columns[later]);
  }
  check_same(values.read(), tabulate(count, [&](size_t i) { return at(a, host.rows[i], host.columns[i]); }),
             1e-10);
}

TEST_CASE_METHOD(Sparse, "rocSPARSE converts formats", "[rocsparse]") {
  const DeviceArray<int> new_starts(n + 1), new_indices(count);
  const DeviceArray<double> new_values(count);
  const auto check_compressed = [&](const Compressed& expected) {
    check_same(new_starts.read(), expected.starts);
    check_same(new_indices.read(), expected.columns);
    check_same(new_values.read(), expected.values);
  };
  SECTION("to and from coordinates") {
    REQUIRE_OK(rocsparse_csr2coo(handle, starts.data(), count, n, new_indices.data(), base));
    check_same(new_indices.read(), host.rows);
    REQUIRE_OK(rocsparse_coo2csr(handle, rows.data(), count, n, new_starts.data(), base));
    check_same(new_starts.read(), host.starts);
  }
  SECTION("to compressed columns") {
    size_t bytes = 0;
    REQUIRE_OK(rocsparse_csr2csc_buffer_size(handle, n, n, count, starts.data(), columns.data(),
                                             rocsparse_action_numeric, &bytes));
    const DeviceArray<char> scratch(bytes);
    REQUIRE_OK(rocsparse_dcsr2csc(handle, n, n, count, values.data(), starts.data(), columns.data(),
                                  new_values.data(), new_indices.data(), new_starts.data(),
                                  rocsparse_action_numeric, base, scratch.data()));
    check_compressed(compress(transposed(a)));
  }
  SECTION("to and from dense") {
    const DeviceArray<double> dense(Dense(elements, 1.0));
    REQUIRE_OK(rocsparse_dcsr2dense(handle, n, n, kind, values.data(), starts.data(), columns.data(),
                                    dense.data(), n));
    check_same(dense.read(), a);
    const DeviceArray<int> lengths(n);
    int total = 0;
    REQUIRE_OK(
        rocsparse_dnnz(handle, rocsparse_direction_row, n, n, kind, dense.data(), n, lengths.data(), &total));
    REQUIRE(total == count);
    REQUIRE_OK(rocsparse_ddense2csr(handle, n, n, kind, dense.data(), n, lengths.data(), new_values.data(),
                                    new_starts.data(), new_indices.data()));
    check_compressed(host);
  }
}
