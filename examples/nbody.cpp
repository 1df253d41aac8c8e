// OpenCL: the pull of 8,192 stars on each other, with tiles of stars in local memory.
//   g++ -O2 nbody.cpp -lOpenCL -o nbody && tercel run ./nbody
#include <cmath>
#include <random>
#include <vector>

#include "opencl.h"

constexpr size_t count = 8192, tile = 64;
constexpr float softening = 0.01F;

// A star is its position and, in w, its mass.
constexpr const char* source = R"(
kernel void pull(global const float4* stars, global float4* pulls, local float4* tile, float softening) {
  float3 here = stars[get_global_id(0)].xyz, sum = 0;
  for (size_t first = 0; first < get_global_size(0); first += get_local_size(0)) {
    tile[get_local_id(0)] = stars[first + get_local_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (size_t i = 0; i < get_local_size(0); ++i) {
      float3 offset = tile[i].xyz - here;
      float inverse = rsqrt(dot(offset, offset) + softening);
      sum += offset * (tile[i].w * inverse * inverse * inverse);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  pulls[get_global_id(0)] = (float4)(sum, 0);
})";

struct Star {
  float x, y, z, mass;
};

// How far the device's answer for one star is from the host's, which is in double precision.
double relative_error(const std::vector<Star>& stars, Star here, Star answer) {
  double x = 0, y = 0, z = 0;
  for (Star star : stars) {
    double dx = star.x - here.x, dy = star.y - here.y, dz = star.z - here.z;
    double scale = star.mass / std::pow(dx * dx + dy * dy + dz * dz + softening, 1.5);
    x += dx * scale;
    y += dy * scale;
    z += dz * scale;
  }
  return std::hypot(answer.x - x, answer.y - y, answer.z - z) / std::hypot(x, y, z);
}

int main() {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): every run is the same
  std::normal_distribution<float> spread;
  std::vector<Star> stars(count), pulls(count);
  for (Star& star : stars)
    star = {spread(random), spread(random), spread(random) / 8, std::exp(spread(random))};

  OpenCl cl(source, "pull");
  constexpr size_t bytes = count * sizeof(Star);
  cl_mem in = cl.buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, bytes, stars.data());
  cl_mem out = cl.buffer(CL_MEM_WRITE_ONLY, bytes, nullptr);
  CHECK(clSetKernelArg(cl.kernel, 0, sizeof(cl_mem), &in));
  CHECK(clSetKernelArg(cl.kernel, 1, sizeof(cl_mem), &out));
  CHECK(clSetKernelArg(cl.kernel, 2, tile * sizeof(Star), nullptr));
  CHECK(clSetKernelArg(cl.kernel, 3, sizeof softening, &softening));
  CHECK(clEnqueueNDRangeKernel(cl.queue, cl.kernel, 1, nullptr, &count, &tile, 0, nullptr, nullptr));
  CHECK(clEnqueueReadBuffer(cl.queue, out, CL_TRUE, 0, bytes, pulls.data(), 0, nullptr, nullptr));
  CHECK(clReleaseMemObject(in));
  CHECK(clReleaseMemObject(out));

  int checked = 0, agreeing = 0;
  for (size_t i = 0; i < count; i += 31, ++checked)
    agreeing += relative_error(stars, stars[i], pulls[i]) < 1e-4;
  std::printf("OpenCL: %zu stars pulled each other; %d of %d sampled forces agree with the host's\n", count,
              agreeing, checked);
  return agreeing != checked;
}
