// HIP: path-traces a spiral of glass, metal and matte spheres into a PNG.
//   tercel run hipcc path_tracer.hip -lpng -o path_tracer && tercel run ./path_tracer [FILE.png]
#include <hip/hip_runtime.h>
#include <png.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include "check.h"

#define BOTH __host__ __device__

constexpr int width = 960, height = 540, samples = 32, max_bounces = 8, sphere_count = 40;
constexpr float pi = 3.14159265F;

struct Vec {
  float x, y, z;
};
BOTH Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
BOTH Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
BOTH Vec operator*(Vec a, Vec b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
BOTH Vec operator*(Vec a, float s) { return {a.x * s, a.y * s, a.z * s}; }
BOTH float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
BOTH Vec unit(Vec a) { return a * (1 / sqrtf(dot(a, a))); }

struct Random {
  BOTH float next() {
    state = state * 747796405U + 2891336453U;
    uint32_t bits = (state ^ state >> 16) * 0x7feb352dU;
    return (bits >> 8) * 0x1p-24F;
  }
  BOTH Vec direction() {
    float y = 2 * next() - 1, angle = 2 * pi * next(), radius = sqrtf(1 - y * y);
    return {radius * cosf(angle), y, radius * sinf(angle)};
  }
  uint32_t state;
};

enum class Material { matte, metal, glass };

struct Sphere {
  Vec center;
  float radius;
  Vec color;
  Material material;
};

// The nearest sphere along a ray, or null.
BOTH const Sphere* intersect(const Sphere* scene, Vec from, Vec towards, float& distance) {
  const Sphere* nearest = nullptr;
  distance = INFINITY;
  for (int i = 0; i < sphere_count; ++i) {
    Vec offset = scene[i].center - from;
    float along = dot(offset, towards);
    float squared = along * along - dot(offset, offset) + scene[i].radius * scene[i].radius;
    if (squared < 0) continue;
    float half_chord = sqrtf(squared),
          t = along - half_chord > 0.01F ? along - half_chord : along + half_chord;
    if (t > 0.01F && t < distance) {
      distance = t;
      nearest = &scene[i];
    }
  }
  return nearest;
}

// Bends a ray through glass, or reflects it as often as Schlick's approximation says.
BOTH Vec through_glass(Vec ray, Vec normal, Random& random) {
  bool entering = dot(ray, normal) < 0;
  if (!entering) normal = normal * -1;
  float ratio = entering ? 1 / 1.5F : 1.5F, cosine = -dot(ray, normal), grazing = (1 - cosine) * (1 - cosine);
  float squared = 1 - ratio * ratio * (1 - cosine * cosine);
  if (squared < 0 || random.next() < 0.04F + 0.96F * grazing * grazing * (1 - cosine))
    return ray + normal * (2 * cosine);
  return ray * ratio + normal * (ratio * cosine - sqrtf(squared));
}

BOTH Vec trace(const Sphere* scene, Vec from, Vec ray, Random& random) {
  const Vec sun = unit({-0.8F, 0.55F, 0.35F}), sunlight{1.9F, 1.5F, 1};
  Vec light{}, filter{1, 1, 1};
  for (int bounce = 0; bounce < max_bounces; ++bounce) {
    float distance = 0;
    const Sphere* sphere = intersect(scene, from, ray, distance);
    if (!sphere) {
      float up = sqrtf(fmaxf(ray.y, 0));
      return light + filter * (Vec{1, 0.8F, 0.65F} * (1 - up) + Vec{0.1F, 0.25F, 0.6F} * up);
    }
    from = from + ray * distance;
    Vec normal = unit(from - sphere->center);
    filter = filter * sphere->color;
    if (sphere->material == Material::glass) {
      ray = unit(through_glass(ray, normal, random));
    } else if (sphere->material == Material::metal) {
      ray = unit(ray - normal * (2 * dot(ray, normal)));
    } else {
      Vec to_sun = unit(sun + random.direction() * 0.08F);
      if (!intersect(scene, from, to_sun, distance))
        light = light + filter * sunlight * fmaxf(dot(normal, to_sun), 0);
      ray = unit(normal + random.direction() * 0.999F);
    }
  }
  return light;
}

BOTH uchar3 shade(const Sphere* scene, int x, int y) {
  const Vec eye{0, 2.6F, 8.5F}, focus{0, 0.55F, 0}, right{1, 0, 0}, up = unit({0, 8.5F, -2.05F});
  Vec sum{};
  for (int i = 0; i < samples; ++i) {
    Random random{((y * width + x) * samples + i) * 0x9e3779b9U};
    float u = (x + random.next() - width / 2.F) / height, v = (height / 2.F - y - random.next()) / height;
    Vec lens = eye + random.direction() * 0.06F, target = focus + (right * u + up * v) * 4.6F;
    sum = sum + trace(scene, lens, unit(target - lens), random);
  }
  auto encode = [](float value) -> unsigned char { return 255 * sqrtf(fminf(value / samples, 1)); };
  return {encode(sum.x), encode(sum.y), encode(sum.z)};
}

__global__ void render(const Sphere* scene, uchar3* image) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) image[y * width + x] = shade(scene, x, y);
}

std::vector<Sphere> make_scene() {
  std::vector<Sphere> scene{{{0, -300, 0}, 300, {0.5F, 0.5F, 0.5F}, Material::matte},
                            {{0, 1, 0}, 1, {1, 1, 1}, Material::glass},
                            {{2.1F, 1, -1.3F}, 1, {0.95F, 0.75F, 0.4F}, Material::metal},
                            {{-2.1F, 1, -1.3F}, 1, {0.85F, 0.87F, 0.9F}, Material::metal}};
  for (int i = 0; scene.size() < sphere_count; ++i) {
    float angle = 2.39996F * i, reach = 0.62F * sqrtf(i + 6), radius = 0.2F + 0.04F * (i % 4);
    Vec center{reach * cosf(angle), radius - reach * reach / 600, reach * sinf(angle)};
    auto hue = [&](float phase) { return 0.05F + 0.2F * powf(1 + cosf(angle + phase), 2); };
    auto overlaps = [&](const Sphere& other) {
      return dot(center - other.center, center - other.center) < powf(radius + other.radius, 2);
    };
    if (std::none_of(scene.begin() + 1, scene.end(), overlaps))
      scene.push_back(
          {center, radius, {hue(0), hue(2.1F), hue(4.2F)}, i % 4 == 1 ? Material::metal : Material::matte});
  }
  return scene;
}

int main(int argc, char** argv) {
  const char* file = argc > 1 ? argv[1] : "path_tracer.png";
  std::vector<Sphere> scene = make_scene();
  std::vector<uchar3> image(width * height);
  Sphere* device_scene = nullptr;
  uchar3* device_image = nullptr;
  CHECK(hipMalloc(&device_scene, scene.size() * sizeof(Sphere)));
  CHECK(hipMalloc(&device_image, image.size() * sizeof(uchar3)));
  CHECK(hipMemcpy(device_scene, scene.data(), scene.size() * sizeof(Sphere), hipMemcpyHostToDevice));
  render<<<dim3((width + 7) / 8, (height + 7) / 8), dim3(8, 8)>>>(device_scene, device_image);
  CHECK(hipGetLastError());
  CHECK(hipMemcpy(image.data(), device_image, image.size() * sizeof(uchar3), hipMemcpyDeviceToHost));
  CHECK(hipFree(device_scene));
  CHECK(hipFree(device_image));

  // The host traces some pixels too. Rounding sends the odd ray another way, so a few may differ.
  int checked = 0, agreeing = 0;
  for (int i = 0; i < width * height; i += 251, ++checked) {
    uchar3 a = shade(scene.data(), i % width, i / width), b = image[i];
    agreeing += abs(a.x - b.x) <= 4 && abs(a.y - b.y) <= 4 && abs(a.z - b.z) <= 4;
  }

  png_image png{.version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGB};
  if (!png_image_write_to_file(&png, file, 0, image.data(), 0, nullptr)) {
    std::fprintf(stderr, "cannot write %s: %s\n", file, png.message);
    return 1;
  }
  std::printf("HIP: drew %s; %d of %d sampled pixels agree with the host's\n", file, agreeing, checked);
  return agreeing < 0.97 * checked;
}
