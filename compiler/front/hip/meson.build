compiler_sources += files('build.cpp', 'options.cpp')
compiler_args += [
  '-DTERCEL_CLANG="@0@"'.format(clang.full_path()),
  '-DTERCEL_CLANG_RESOURCES="@0@"'.format(clang_resources),
  '-DTERCEL_HIP_HEADERS="@0@"'.format(hip_headers),
]
