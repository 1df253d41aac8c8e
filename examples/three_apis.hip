// HIP, OpenCL and HSA take turns on one allocation, with no copy between them.
//   tercel run hipcc three_apis.hip -lOpenCL -lhsa-runtime64 -o three_apis
//   tercel run ./three_apis [scan_kernel.co]
#include <hip/hip_runtime.h>

#include <vector>

#include "aql.h"
#include "opencl.h"

constexpr size_t count = 1 << 16;

__global__ void number(uint64_t* data) {
  uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = i;
}

int main(int argc, char** argv) {
  // HIP allocates, and writes i.
  uint64_t* data = nullptr;
  CHECK(hipMalloc(&data, 2 * count * sizeof *data));
  number<<<count / 256, 256>>>(data);
  CHECK(hipGetLastError());
  CHECK(hipDeviceSynchronize());

  // OpenCL squares it in place.
  OpenCl cl("kernel void square(global ulong* data) { data[get_global_id(0)] *= data[get_global_id(0)]; }",
            "square");
  cl_mem buffer = cl.buffer(CL_MEM_USE_HOST_PTR, count * sizeof *data, data);
  CHECK(clSetKernelArg(cl.kernel, 0, sizeof(cl_mem), &buffer));
  CHECK(clEnqueueNDRangeKernel(cl.queue, cl.kernel, 1, nullptr, &count, nullptr, 0, nullptr, nullptr));
  CHECK(clFinish(cl.queue));
  CHECK(clReleaseMemObject(buffer));

  // HSA adds each square to the one before it, into the second half.
  Aql aql(argc > 1 ? argv[1] : "scan_kernel.co");
  aql.scan_step(data, data + count, count, 1);
  aql.wait();

  std::vector<uint64_t> result(count);
  CHECK(hipMemcpy(result.data(), data + count, count * sizeof *data, hipMemcpyDeviceToHost));
  CHECK(hipFree(data));
  size_t right = result[0] == 0;
  for (uint64_t i = 1; i < count; ++i) right += result[i] == i * i + (i - 1) * (i - 1);
  std::printf("HIP, OpenCL and HSA shared one allocation; %zu of %zu values are right\n", right, count);
  return right != count;
}
