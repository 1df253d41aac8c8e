cl_sources = files(
  'absent.cpp',
  'amd.cpp',
  'build.cpp',
  'context.cpp',
  'device.cpp',
  'entry.cpp',
  'event.cpp',
  'file.cpp',
  'icd.cpp',
  'image.cpp',
  'image_format.cpp',
  'image_transfer.cpp',
  'kernel.cpp',
  'launch.cpp',
  'memory.cpp',
  'object.cpp',
  'platform.cpp',
  'program.cpp',
  'queue.cpp',
  'sampler.cpp',
  'scheduler.cpp',
  'sub_group.cpp',
  'submission.cpp',
  'svm.cpp',
  'transfer.cpp',
)

install_headers('../../include/tercel/cl_amd.h', subdir: 'tercel')

# Khronos' headers, with every call of every version declared.
cl_header_args = ['-DCL_TARGET_OPENCL_VERSION=300']
foreach version : ['1_0', '1_1', '1_2', '2_0', '2_1', '2_2']
  cl_header_args += '-DCL_USE_DEPRECATED_OPENCL_@0@_APIS'.format(version)
endforeach
cxx.has_header('CL/cl_icd.h', args: cl_header_args, required: true)
cl_headers = declare_dependency(compile_args: cl_header_args)
