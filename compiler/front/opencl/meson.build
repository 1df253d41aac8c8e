compiler_sources += files('assembler.cpp', 'build.cpp', 'front_end.cpp', 'options.cpp')
compiler_args += '-DTERCEL_OPENCL_HEADER="@0@"'.format(clang_resources / 'include/opencl-c-base.h')
