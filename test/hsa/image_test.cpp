#include <array>
#include <numeric>

#include "test/hsa/support.h"

namespace {

using Bytes = std::vector<uint8_t>;

constexpr hsa_ext_image_format_t rgba{HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8,
                                      HSA_EXT_IMAGE_CHANNEL_ORDER_RGBA};
constexpr hsa_ext_image_format_t srgba{HSA_EXT_IMAGE_CHANNEL_TYPE_UNORM_INT8,
                                       HSA_EXT_IMAGE_CHANNEL_ORDER_SRGBA};

struct Images : Runtime {
  hsa_ext_image_t create(hsa_ext_image_descriptor_t descriptor) {
    hsa_ext_image_data_info_t info{};
    OK(hsa_ext_image_data_get_info(gpu, &descriptor, HSA_ACCESS_PERMISSION_RO, &info));
    data = allocate<char>(info.size, HSA_REGION_GLOBAL_FLAG_COARSE_GRAINED);
    hsa_ext_image_t image{};
    OK(hsa_ext_image_create(gpu, &descriptor, data, HSA_ACCESS_PERMISSION_RO, &image));
    return image;
  }

  Bytes read(hsa_ext_image_t image, hsa_ext_image_region_t region) const {
    Bytes bytes(4 * region.range.x * region.range.y * region.range.z);
    OK(hsa_ext_image_export(gpu, image, bytes.data(), 0, 0, &region));
    return bytes;
  }

  void* data = nullptr;  // of the latest image
};

template <size_t count>
std::array<uint32_t, count> words_at(uint64_t handle) {
  std::array<uint32_t, count> words{};
  OK(hsa_memory_copy(words.data(), reinterpret_cast<void*>(handle), sizeof words));
  return words;
}

}  // namespace

TEST_CASE_METHOD(Images, "images are imported, cleared, copied and exported by region") {
  hsa_ext_image_t lines = create({HSA_EXT_IMAGE_GEOMETRY_1DA, 2, 0, 0, 2, rgba});
  hsa_ext_image_t volume = create({HSA_EXT_IMAGE_GEOMETRY_3D, 3, 2, 2, 0, rgba});
  Bytes source(20);
  std::iota(source.begin(), source.end(), 0);
  hsa_ext_image_region_t both_lines{{}, {2, 2, 1}}, all{{}, {3, 2, 2}}, outside{{2, 0, 0}, {2, 1, 1}};
  OK(hsa_ext_image_import(gpu, source.data(), 0, 12, lines, &both_lines));
  float color[] = {1, 0.2, -3, 0};
  OK(hsa_ext_image_clear(gpu, volume, color, &all));
  hsa_dim3_t from{1, 0, 0}, to{2, 0, 1}, range{1, 2, 1};
  OK(hsa_ext_image_copy(gpu, lines, &from, volume, &to, &range));
  CHECK(read(volume, {{1, 0, 1}, {2, 2, 1}}) ==
        Bytes{255, 51, 0, 0, 4, 5, 6, 7, 255, 51, 0, 0, 16, 17, 18, 19});
  FAILS(INVALID_ARGUMENT, hsa_ext_image_clear(gpu, volume, color, &outside));
  OK(hsa_ext_image_destroy(gpu, volume));
  FAILS(INVALID_ARGUMENT, hsa_ext_image_destroy(gpu, volume));
}

TEST_CASE_METHOD(Images, "a copy converts between sRGB and linear colours") {
  hsa_ext_image_t linear = create({HSA_EXT_IMAGE_GEOMETRY_1D, 1, 0, 0, 0, rgba});
  hsa_ext_image_t encoded = create({HSA_EXT_IMAGE_GEOMETRY_1D, 1, 0, 0, 0, srgba});
  hsa_ext_image_region_t one{{}, {1, 1, 1}};
  float color[] = {0, 0.5, 1, 0.2};
  OK(hsa_ext_image_clear(gpu, encoded, color, &one));
  CHECK(read(encoded, one) == Bytes{0, 188, 255, 51});
  OK(hsa_ext_image_copy(gpu, encoded, &one.offset, linear, &one.offset, &one.range));
  CHECK(read(linear, one) == Bytes{0, 128, 255, 51});
}

// The words are put together from the tables of the RDNA 2 instruction set's manual.
TEST_CASE_METHOD(Images, "handles point at the hardware's descriptors", "[.cpu]") {
  hsa_ext_image_t image = create({HSA_EXT_IMAGE_GEOMETRY_2D, 100, 7, 0, 0, rgba});
  auto address = reinterpret_cast<uint64_t>(data);
  CHECK(words_at<11>(image.handle) ==
        std::array<uint32_t, 11>{static_cast<uint32_t>(address >> 8),
                                 static_cast<uint32_t>(address >> 40) | 0xc3800000, 0x80018018, 0x90000fac,
                                 127, 0, 0, 0, 2, 8, 100});
  hsa_ext_sampler_descriptor_t modes{HSA_EXT_SAMPLER_COORDINATE_MODE_UNNORMALIZED,
                                     HSA_EXT_SAMPLER_FILTER_MODE_LINEAR,
                                     HSA_EXT_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE};
  hsa_ext_sampler_t sampler{};
  OK(hsa_ext_sampler_create(gpu, &modes, &sampler));
  CHECK(words_at<4>(sampler.handle) == std::array<uint32_t, 4>{0x10008092, 0x00fff000, 0x00500000, 0});
  OK(hsa_ext_sampler_destroy(gpu, sampler));
}

TEST_CASE_METHOD(Images, "the extension's table refuses what the agent cannot have") {
  hsa_ext_images_1_pfn_t table{};
  OK(hsa_system_get_major_extension_table(HSA_EXTENSION_IMAGES, 1, sizeof table, &table));
  auto side =
      query<std::array<uint32_t, 2>>(hsa_agent_get_info, gpu, HSA_EXT_AGENT_INFO_IMAGE_2D_MAX_ELEMENTS)[0];
  auto status = [&](size_t width, hsa_ext_image_format_t format, size_t pitch) -> int {
    hsa_ext_image_descriptor_t descriptor{HSA_EXT_IMAGE_GEOMETRY_2D, width, 2, 0, 0, format};
    hsa_ext_image_data_info_t info{};
    return table.hsa_ext_image_data_get_info_with_layout(gpu, &descriptor, HSA_ACCESS_PERMISSION_RW,
                                                         HSA_EXT_IMAGE_DATA_LAYOUT_LINEAR, pitch, 0, &info);
  };
  CHECK(status(side, rgba, 0) == HSA_STATUS_SUCCESS);
  CHECK(status(3, rgba, 512) == HSA_STATUS_SUCCESS);
  CHECK(status(side + 1, rgba, 0) == HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED);
  CHECK(status(3, rgba, 12) == HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED);
  CHECK(status(64, srgba, 0) == HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED);
}
