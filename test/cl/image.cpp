// Images and samplers. The expected values follow the formulas of the OpenCL specification.

#include <array>
#include <bit>
#include <climits>
#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "test/cl/support.h"

namespace {

using Point = std::array<size_t, 3>;
using Floats = std::vector<float>;
using Bytes = std::vector<uint8_t>;

constexpr Point start{};
constexpr cl_image_format one_float{CL_R, CL_FLOAT}, one_int{CL_R, CL_SIGNED_INT32};

using Image = std::unique_ptr<_cl_mem, decltype(&clReleaseMemObject)>;

Image image(const Session& session, cl_image_format format, cl_image_desc desc, void* contents = nullptr,
            cl_mem_flags flags = CL_MEM_COPY_HOST_PTR) {
  return {make(clCreateImage, session.context, contents ? flags : 0, &format, &desc, contents),
          clReleaseMemObject};
}

template <class T>
std::vector<T> read(const Session& session, const Image& from, Point size, size_t per_texel = 1) {
  std::vector<T> values(size[0] * size[1] * size[2] * per_texel);
  OK(clEnqueueReadImage(session.queue, from.get(), true, start.data(), size.data(), 0, 0, values.data(), 0,
                        nullptr, nullptr));
  return values;
}

template <class To, class From>
std::vector<To> cast(const std::vector<From>& values) {
  std::vector<To> bits(values.size() * sizeof(From) / sizeof(To));
  std::memcpy(bits.data(), values.data(), bits.size() * sizeof(To));
  return bits;
}

// A format, as the specification's tables give it.
struct Layout {
  explicit Layout(cl_image_format format) : type(format.image_channel_data_type) {
    const std::map<cl_channel_order, std::string> orders{
        {CL_R, "r"},       {CL_A, "a"},        {CL_RG, "rg"},     {CL_RA, "ra"},       {CL_RGB, "bgr"},
        {CL_RGBA, "rgba"}, {CL_BGRA, "bgra"},  {CL_ARGB, "argb"}, {CL_INTENSITY, "i"}, {CL_LUMINANCE, "l"},
        {CL_DEPTH, "r"},   {CL_sRGBA, "rgba"}, {CL_sBGRA, "bgra"}};
    order = orders.at(format.image_channel_order);
    srgb = format.image_channel_order == CL_sRGBA || format.image_channel_order == CL_sBGRA;
    int bits = is({CL_SNORM_INT8, CL_UNORM_INT8, CL_SIGNED_INT8, CL_UNSIGNED_INT8}) ? 8
               : is({CL_SIGNED_INT32, CL_UNSIGNED_INT32, CL_FLOAT})                 ? 32
                                                                                    : 16;
    widths.assign(order.size(), bits);
    bytes = order.size() * bits / 8;
    if (is({CL_UNORM_SHORT_565, CL_UNORM_SHORT_555}))
      widths = {5, type == CL_UNORM_SHORT_565 ? 6 : 5, 5}, bytes = 2;
    if (type == CL_UNORM_INT_101010) widths = {10, 10, 10}, bytes = 4;
  }

  bool is(std::initializer_list<cl_channel_type> types) const { return std::ranges::count(types, type); }
  bool is_integer() const { return type >= CL_SIGNED_INT8 && type <= CL_UNSIGNED_INT32; }
  bool is_signed() const {
    return is({CL_SNORM_INT8, CL_SNORM_INT16, CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32});
  }
  double highest(int bits) const { return std::ldexp(1, bits - is_signed()) - 1; }

  std::array<double, 4> decode(const uint8_t* texel) const {
    std::array<double, 4> color{0, 0, 0, 1};
    unsigned __int128 all = 0;
    std::memcpy(&all, texel, bytes);
    for (size_t i = 0; i < order.size(); all >>= widths[i++]) {
      auto field = static_cast<uint32_t>(all & ((1ULL << widths[i]) - 1));
      double value = is_signed() && field >> (widths[i] - 1) ? field - std::ldexp(1, widths[i]) : field;
      if (type == CL_FLOAT)
        value = std::bit_cast<float>(field);
      else if (type == CL_HALF_FLOAT)
        value = static_cast<double>(std::bit_cast<_Float16>(static_cast<uint16_t>(field)));
      else if (!is_integer())
        value = std::max(value / highest(widths[i]), -1.0);
      if (srgb && order[i] != 'a')
        value = value <= 0.04045 ? value / 12.92 : std::pow((value + 0.055) / 1.055, 2.4);
      if (order[i] == 'i' || order[i] == 'l')
        std::fill_n(color.begin(), order[i] == 'i' ? 4 : 3, value);
      else
        color[std::string("rgba").find(order[i])] = value;
    }
    return color;
  }

  double number(cl_int word) const {
    return !is_integer() ? static_cast<double>(std::bit_cast<float>(word))
           : is_signed() ? word
                         : static_cast<double>(static_cast<cl_uint>(word));
  }

  // What a texel's first channel holds after `value` is written to it.
  double stored(double value) const {
    double top = highest(widths[0]);
    if (type == CL_FLOAT) return value;
    if (type == CL_HALF_FLOAT) return static_cast<double>(static_cast<_Float16>(value));
    if (is_integer()) return std::clamp(value, is_signed() ? -top - 1 : 0, top);
    return std::isnan(value)
               ? 0
               : std::rint(static_cast<float>(std::clamp(value, is_signed() ? -1.0 : 0, 1.0) * top)) / top;
  }

  cl_channel_type type;
  std::string order;  // from the lowest address or bit
  std::vector<int> widths;
  size_t bytes;
  bool srgb;
};

bool same(double a, double b) {
  return static_cast<float>(a) == static_cast<float>(b) || (std::isnan(a) && std::isnan(b));
}

std::vector<cl_image_format> formats_of(const Session& session, cl_mem_flags flags, cl_mem_object_type type) {
  std::vector<cl_image_format> formats(200);
  cl_uint count = 0;
  OK(clGetSupportedImageFormats(session.context, flags, type, formats.size(), formats.data(), &count));
  REQUIRE(count > 60);
  formats.resize(count);
  return formats;
}

// The texels along one axis that a coordinate reads, with their weights. -1 is the border.
std::vector<std::pair<int, double>> taps(float s, int size, bool normalized, cl_addressing_mode mode,
                                         bool linear) {
  if (mode == CL_ADDRESS_REPEAT) s -= std::floor(s);
  if (mode == CL_ADDRESS_MIRRORED_REPEAT) s = std::abs(s - 2 * std::rint(s / 2));
  double u = (normalized ? s * size : s) - (linear ? 0.5 : 0), weight = linear ? u - std::floor(u) : 0;
  auto address = [&](int i) {
    if (mode == CL_ADDRESS_CLAMP) return i >= 0 && i < size ? i : -1;
    return mode == CL_ADDRESS_REPEAT ? (i + size) % size : std::clamp(i, 0, size - 1);
  };
  return {{address(std::floor(u)), 1 - weight}, {address(std::floor(u) + 1), weight}};
}

}  // namespace

TEST_CASE("kernels read every format, from images and from buffers", "[images][formats]") {
  Session session;
  cl_mem_object_type type = GENERATE(CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE1D_BUFFER);
  cl_kernel kernel = session.kernel(
      "kernel void k(global int4* out, read_only IMAGE in) { int x = get_global_id(0); out[x] = "
      "read_imagei(in, AT); }",
      type == CL_MEM_OBJECT_IMAGE2D ? "-DIMAGE=image2d_t -DAT=(int2)(x,0)"
                                    : "-DIMAGE=image1d_buffer_t -DAT=x");
  constexpr size_t width = 301;
  Ints noise(4 * width);
  std::ranges::generate(noise, std::mt19937());
  cl_mem out = session.buffer(noise), in = type == CL_MEM_OBJECT_IMAGE2D ? nullptr : session.buffer(noise);
  for (cl_image_format format : formats_of(session, CL_MEM_READ_ONLY, type)) {
    CAPTURE(type, format.image_channel_order, format.image_channel_data_type);
    cl_image_desc desc{type, width, 1};
    desc.buffer = in;
    Image texels = image(session, format, desc, in ? nullptr : noise.data());
    set_arguments(kernel, out, texels.get());
    OK(session.launch(kernel, {width}));
    Ints words = session.read(out);
    Layout layout(format);
    size_t wrong = 0;
    for (size_t i = 0; i < words.size(); ++i)
      wrong += !same(layout.number(words[i]),
                     layout.decode(reinterpret_cast<uint8_t*>(noise.data()) + i / 4 * layout.bytes)[i % 4]);
    CHECK(wrong == 0);
  }
}

TEST_CASE("kernels and fills round and saturate into every format", "[images][formats]") {
  Session session;
  cl_kernel kernel = session.kernel(R"(kernel void k(global int4* in, write_only image2d_t out) {
    int x = get_global_id(0);
    write_imagei(out, (int2)(x, 1), in[x]);
  })");
  Ints colors = cast<cl_int>(Floats{0, 1, -1, 0.5, 2, -2, NAN, INFINITY, 0.3, -0.7, 1e-6, 7e4});
  colors.insert(colors.end(), {5, -5, 127, 128, -129, 255, 256, 40000, -40000, 70000, INT_MAX, INT_MIN});
  size_t width = colors.size() / 4;
  cl_mem in = session.buffer(colors);
  for (cl_image_format format : formats_of(session, CL_MEM_WRITE_ONLY, CL_MEM_OBJECT_IMAGE2D)) {
    CAPTURE(format.image_channel_order, format.image_channel_data_type);
    Image texels = image(session, format, {CL_MEM_OBJECT_IMAGE2D, width, 2});
    set_arguments(kernel, in, texels.get());
    OK(session.launch(kernel, {width}));
    for (size_t x = 0; x < width; ++x)
      OK(clEnqueueFillImage(session.queue, texels.get(), &colors[4 * x], Point{x}.data(),
                            Point{1, 1, 1}.data(), 0, nullptr, nullptr));
    Layout layout(format);
    Bytes bytes = read<uint8_t>(session, texels, {width, 2, 1}, layout.bytes);
    size_t wrong = 0;
    for (size_t i = 0; i < 2 * width; ++i)
      for (Layout one = layout; !one.widths.empty(); one.widths.pop_back()) {
        size_t channel = std::string("rgbail").find(layout.order[one.widths.size() - 1]);
        if (channel > 3) channel = 0;
        one.widths[0] = layout.widths[one.widths.size() - 1];
        wrong += !same(layout.decode(&bytes[i * layout.bytes])[channel],
                       one.stored(layout.number(colors[i % width * 4 + channel])));
      }
    CHECK(wrong == 0);
  }
}

TEST_CASE("samplers address and filter as the specification says", "[images][sampling]") {
  Session session;
  cl_kernel kernel =
      session.kernel(R"(kernel void k(global float4* at, read_only image3d_t in, sampler_t sampler) {
    at[get_global_id(0)].w = read_imagef(in, sampler, at[get_global_id(0)]).x;
  })");
  constexpr int size[] = {41, 7, 3}, points = 500;
  std::mt19937 random;
  Floats texels(size[0] * size[1] * size[2]);
  std::ranges::generate(texels, [&] { return random() % 100; });
  Image volume = image(session, one_float, {CL_MEM_OBJECT_IMAGE3D, size[0], size[1], size[2]}, texels.data());
  for (bool linear : {false, true})
    for (auto [mode, normalized] : {std::pair(CL_ADDRESS_CLAMP, false),
                                    {CL_ADDRESS_CLAMP_TO_EDGE, false},
                                    {CL_ADDRESS_CLAMP, true},
                                    {CL_ADDRESS_CLAMP_TO_EDGE, true},
                                    {CL_ADDRESS_REPEAT, true},
                                    {CL_ADDRESS_MIRRORED_REPEAT, true}}) {
      CAPTURE(linear, mode, normalized);
      Floats at(4 * points);
      for (size_t i = 0; i < at.size(); ++i)
        at[i] = std::uniform_real_distribution<float>(-0.5, 1.5)(random) * (normalized ? 1 : size[i % 4 % 3]);
      cl_sampler sampler = make(clCreateSampler, session.context, normalized, mode,
                                linear ? CL_FILTER_LINEAR : CL_FILTER_NEAREST);
      cl_mem buffer = session.buffer(cast<cl_int>(at));
      set_arguments(kernel, buffer, volume.get(), sampler);
      OK(session.launch(kernel, {points}));
      OK(clReleaseSampler(sampler));
      at = cast<float>(session.read(buffer));
      double worst = 0;
      for (const float* point = at.data(); point < &at.back(); point += 4) {
        auto along = [&](int d) { return taps(point[d], size[d], normalized, mode, linear); };
        double expected = 0;
        for (auto [x, a] : along(0))
          for (auto [y, b] : along(1))
            for (auto [z, c] : along(2))
              if (std::min({x, y, z}) >= 0) expected += a * b * c * texels[(z * size[1] + y) * size[0] + x];
        worst = std::max(worst, std::abs(point[3] - expected));
      }
      CHECK(worst <= (linear ? 1e-3 : 0));
    }
}

TEST_CASE("a coordinate wraps before its nearest texel is found", "[images][sampling]") {
  Session session;
  cl_kernel kernel = session.kernel(R"(
    constant sampler_t repeat = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
    constant sampler_t mirror = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;
    kernel void k(global int* out, read_only image2d_t in) {
      out[0] = read_imagef(in, repeat, (float2)(-0x1.555556p-1f, 0)).x;
      out[1] = read_imagef(in, mirror, (float2)(0, -2.5f)).x;
      out[2] = read_imagef(in, mirror, (float2)(1, 1)).x;
    })");
  Floats values{1, 2, 3, 4, 5, 6};
  Image in = image(session, one_float, {CL_MEM_OBJECT_IMAGE2D, 3, 2}, values.data());
  cl_mem out = session.buffer(Ints(3));
  set_arguments(kernel, out, in.get());
  OK(session.launch(kernel, {1}));
  CHECK(session.read(out) == Ints{1, 4, 6});
}

TEST_CASE("kernels query, read and write arrays, also in half precision", "[images][sampling]") {
  Session session;
  cl_kernel kernel = session.kernel(R"(
    #pragma OPENCL EXTENSION cl_khr_fp16 : enable
    constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    kernel void k(global int* out, read_only image1d_array_t lines, read_write image2d_array_t planes) {
      *(global int4*)out = (int4)(get_image_dim(planes), get_image_array_size(planes), get_image_channel_order(lines));
      half4 between = read_imageh(lines, edge, (float2)(1, 0.9f));
      write_imageh(planes, (int4)(1, 0, 2, 0), between + read_imageh(planes, (int4)(1, 0, 1, 0)));
    })",
                                    "-cl-std=CL3.0");
  Floats values{1, 2, 3, 4, 5, 6};
  Image lines = image(session, one_float, {CL_MEM_OBJECT_IMAGE1D_ARRAY, 3, 0, 0, 2}, values.data());
  Image planes = image(session, one_float, {CL_MEM_OBJECT_IMAGE2D_ARRAY, 2, 1, 0, 3}, values.data());
  cl_mem out = session.buffer(Ints(4));
  set_arguments(kernel, out, lines.get(), planes.get());
  OK(session.launch(kernel, {1}));
  CHECK(session.read(out) == Ints{2, 1, 3, CL_R});
  CHECK(read<float>(session, planes, {2, 1, 3}) == Floats{1, 2, 3, 4, 5, 8.5});
  CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &out) == CL_INVALID_MEM_OBJECT);
  cl_mem not_a_buffer = lines.get();
  CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &not_a_buffer) == CL_INVALID_MEM_OBJECT);
}

TEST_CASE("regions are copied between kinds of image and buffers", "[images]") {
  Session session;
  Ints values = counting(12), zeros(8);
  Image lines = image(session, one_int, {CL_MEM_OBJECT_IMAGE1D_ARRAY, 3, 0, 0, 3, 16}, values.data());
  Image volume = image(session, one_int, {CL_MEM_OBJECT_IMAGE3D, 2, 2, 2}, zeros.data());
  auto copy = [&](const Image& from, const Image& to, Point src, Point dst, Point size) {
    return clEnqueueCopyImage(session.queue, from.get(), to.get(), src.data(), dst.data(), size.data(), 0,
                              nullptr, nullptr);
  };
  OK(copy(lines, volume, {1, 1}, {0, 0, 1}, {2, 2, 1}));
  CHECK(copy(lines, volume, {2, 1}, {}, {2, 2, 1}) == CL_INVALID_VALUE);
  CHECK(copy(lines, volume, {SIZE_MAX}, {}, {2, 2, 1}) == CL_INVALID_VALUE);
  CHECK(copy(lines, lines, {}, {1, 1}, {2, 2, 1}) == CL_MEM_COPY_OVERLAP);
  CHECK(copy(lines, image(session, one_float, {CL_MEM_OBJECT_IMAGE1D, 1}), {}, {}, {1, 1, 1}) ==
        CL_IMAGE_FORMAT_MISMATCH);
  CHECK(read<cl_int>(session, volume, {2, 2, 2}) == Ints{0, 0, 0, 0, 5, 6, 9, 10});

  cl_mem buffer = session.buffer(Ints(5, -1));
  auto to_buffer = [&](size_t offset) {
    return clEnqueueCopyImageToBuffer(session.queue, volume.get(), buffer, Point{1}.data(),
                                      Point{1, 2, 2}.data(), offset, 0, nullptr, nullptr);
  };
  OK(to_buffer(4));
  CHECK(to_buffer(8) == CL_INVALID_VALUE);
  CHECK(session.read(buffer) == Ints{-1, 0, 0, 6, 10});
  CHECK(clEnqueueReadBuffer(session.queue, volume.get(), true, 0, 4, zeros.data(), 0, nullptr, nullptr) ==
        CL_INVALID_MEM_OBJECT);
}

TEST_CASE("a mapped image shows its texels and takes changes", "[images]") {
  Session session;
  cl_mem_flags flags = GENERATE(CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR);
  Ints host = counting(12);
  Image plane = image(session, one_int, {CL_MEM_OBJECT_IMAGE2D, 3, 3, 0, 0, 16}, host.data(), flags);
  cl_int color[4] = {-7};
  OK(clEnqueueFillImage(session.queue, plane.get(), color, Point{2, 2}.data(), Point{1, 1, 1}.data(), 0,
                        nullptr, nullptr));
  size_t pitch = 0;
  auto* mapped = static_cast<cl_int*>(make(clEnqueueMapImage, session.queue, plane.get(), true,
                                           CL_MAP_READ | CL_MAP_WRITE, Point{1, 1}.data(),
                                           Point{2, 2, 1}.data(), &pitch, nullptr, 0, nullptr, nullptr));
  CHECK((mapped == &host[5]) == (flags == CL_MEM_USE_HOST_PTR));
  CHECK(Ints{mapped[0], mapped[pitch / 4 + 1]} == Ints{5, -7});
  mapped[pitch / 4] = 99;
  OK(clEnqueueUnmapMemObject(session.queue, plane.get(), mapped, 0, nullptr, nullptr));
  CHECK(read<cl_int>(session, plane, {3, 3, 1}) == Ints{0, 1, 2, 4, 5, 6, 8, 99, -7});
}

TEST_CASE("an image shares a buffer's rows, and bad images are refused", "[images]") {
  Session session;
  cl_image_desc desc{CL_MEM_OBJECT_IMAGE2D, 2, 2, 0, 0, 1024};
  desc.buffer = session.buffer(counting(512));
  CHECK(read<cl_int>(session, image(session, one_int, desc), {2, 2, 1}) == Ints{0, 1, 256, 257});

  auto refusal = [&](cl_image_format format) {
    return failure_of(clCreateImage, session.context, 0, &format, &desc, nullptr);
  };
  desc.image_height = 3;
  CHECK(refusal(one_int) == CL_INVALID_IMAGE_SIZE);
  desc.image_row_pitch = 12;
  CHECK(refusal(one_int) == CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  desc = {CL_MEM_OBJECT_IMAGE2D,
          info<size_t>(clGetDeviceInfo, session.device, CL_DEVICE_IMAGE2D_MAX_WIDTH) + 1, 1};
  CHECK(refusal(one_int) == CL_INVALID_IMAGE_SIZE);
  CHECK(refusal({CL_RGB, CL_FLOAT}) == CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  CHECK(refusal({CL_Rx, CL_FLOAT}) == CL_IMAGE_FORMAT_NOT_SUPPORTED);
  CHECK(failure_of(clCreateSampler, session.context, true, 0, CL_FILTER_LINEAR) == CL_INVALID_VALUE);
}
