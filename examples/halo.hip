// Heat spreads over a plate that MPI's ranks split into bands of rows, each band on the rank's own device.
// At each step, neighbours swap their edge rows while the devices work on the rest.
//   tercel run hipcc halo.hip $(pkg-config --cflags --libs ompi-c) -o halo
//   mpirun -n 2 tercel run ./halo
#define OMPI_SKIP_MPICXX
#include <hip/hip_runtime.h>
#include <mpi.h>

#include <vector>

#include "check.h"

constexpr int width = 512, band = 128, steps = 200;
constexpr size_t row_bytes = width * sizeof(int);

// The plate wraps around in both directions. Integers make the result exact on any device.
__host__ __device__ int relaxed(const int* above, const int* row, const int* below, int x) {
  return (4 * row[x] + row[(x + 1) % width] + row[(x + width - 1) % width] + above[x] + below[x]) / 8;
}

int initial_heat(int x, int y) { return (x / 50 + y / 50) % 2 * 1000000; }

// Rows 0 and band + 1 are the halo.
__global__ void relax(const int* in, int* out, int first_row, int row_step) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = first_row + blockIdx.y * row_step;
  out[y * width + x] = relaxed(in + (y - 1) * width, in + y * width, in + (y + 1) * width, x);
}

std::vector<int> initial_rows(int first, int count) {
  std::vector<int> rows(count * width);
  for (int i = 0; i < count * width; ++i) rows[i] = initial_heat(i % width, first + i / width);
  return rows;
}

std::vector<int> solve_on_host(int height) {
  std::vector<int> plate = initial_rows(0, height), next = plate;
  auto row = [&](int y) { return &plate[(y + height) % height * width]; };
  for (int step = 0; step < steps; ++step, plate.swap(next))
    for (int y = 0; y < height; ++y)
      for (int x = 0; x < width; ++x) next[y * width + x] = relaxed(row(y - 1), row(y), row(y + 1), x);
  return plate;
}

// The ranks on one machine take its devices in turn.
void choose_device() {
  MPI_Comm machine = nullptr;
  int place = 0, devices = 0;
  CHECK(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
  CHECK(MPI_Comm_rank(machine, &place));
  CHECK(MPI_Comm_free(&machine));
  CHECK(hipGetDeviceCount(&devices));
  CHECK(hipSetDevice(place % devices));
}

std::vector<int> solve_band(int rank, int ranks) {
  int *in = nullptr, *out = nullptr, *edges = nullptr;
  hipStream_t inner = nullptr, outer = nullptr;
  CHECK(hipMalloc(&in, (band + 2) * row_bytes));
  CHECK(hipMalloc(&out, (band + 2) * row_bytes));
  // MPI sees only host memory, so it needs no support for the device.
  CHECK(hipHostMalloc(&edges, 2 * row_bytes));
  CHECK(hipStreamCreate(&inner));
  CHECK(hipStreamCreate(&outer));
  std::vector<int> rows = initial_rows(rank * band, band);
  CHECK(hipMemcpy(in + width, rows.data(), band * row_bytes, hipMemcpyHostToDevice));

  int up = (rank + ranks - 1) % ranks, down = (rank + 1) % ranks;
  for (int step = 0; step < steps; ++step, std::swap(in, out)) {
    relax<<<dim3(width / 256, band - 2), 256, 0, inner>>>(in, out, 2, 1);

    CHECK(hipMemcpyAsync(edges, in + width, row_bytes, hipMemcpyDeviceToHost, outer));
    CHECK(hipMemcpyAsync(edges + width, in + band * width, row_bytes, hipMemcpyDeviceToHost, outer));
    CHECK(hipStreamSynchronize(outer));
    CHECK(MPI_Sendrecv_replace(edges, width, MPI_INT, up, 0, down, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
    CHECK(MPI_Sendrecv_replace(edges + width, width, MPI_INT, down, 1, up, 1, MPI_COMM_WORLD,
                               MPI_STATUS_IGNORE));
    CHECK(hipMemcpyAsync(in + (band + 1) * width, edges, row_bytes, hipMemcpyHostToDevice, outer));
    CHECK(hipMemcpyAsync(in, edges + width, row_bytes, hipMemcpyHostToDevice, outer));
    relax<<<dim3(width / 256, 2), 256, 0, outer>>>(in, out, 1, band - 1);
    CHECK(hipGetLastError());
    CHECK(hipDeviceSynchronize());
  }

  CHECK(hipMemcpy(rows.data(), in + width, band * row_bytes, hipMemcpyDeviceToHost));
  for (hipStream_t stream : {inner, outer}) CHECK(hipStreamDestroy(stream));
  for (int* plate : {in, out}) CHECK(hipFree(plate));
  CHECK(hipHostFree(edges));
  return rows;
}

int main(int argc, char** argv) {
  int rank = 0, ranks = 0;
  CHECK(MPI_Init(&argc, &argv));
  CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
  CHECK(MPI_Comm_size(MPI_COMM_WORLD, &ranks));
  choose_device();
  std::vector<int> rows = solve_band(rank, ranks), plate(rank == 0 ? ranks * rows.size() : 0);
  CHECK(
      MPI_Gather(rows.data(), band * width, MPI_INT, plate.data(), band * width, MPI_INT, 0, MPI_COMM_WORLD));
  CHECK(MPI_Finalize());
  if (rank != 0) return 0;

  bool right = plate == solve_on_host(ranks * band);
  std::printf("%d ranks took %d steps on %d x %d cells, and the result %s the host's\n", ranks, steps, width,
              ranks * band, right ? "equals" : "differs from");
  return !right;
}
