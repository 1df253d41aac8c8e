cl_sources = files(
  'absent.cpp',
  'entry.cpp',
  'icd.cpp',
  'image/format.cpp',
  'image/image.cpp',
  'image/sampler.cpp',
  'image/transfer.cpp',
  'memory/file.cpp',
  'memory/memory.cpp',
  'memory/svm.cpp',
  'memory/svm_blocks.cpp',
  'memory/transfer.cpp',
  'object.cpp',
  'platform/context.cpp',
  'platform/device.cpp',
  'platform/device_info.cpp',
  'platform/extension.cpp',
  'platform/platform.cpp',
  'program/build.cpp',
  'program/kernel.cpp',
  'program/launch.cpp',
  'program/program.cpp',
  'program/sub_group.cpp',
  'queue/event.cpp',
  'queue/marker.cpp',
  'queue/queue.cpp',
  'queue/scheduler.cpp',
  'queue/submission.cpp',
)

install_headers('../../include/tercel/cl_amd.h', subdir: 'tercel')

# Khronos' headers, with every call of every version declared.
cl_header_args = ['-DCL_TARGET_OPENCL_VERSION=300']
foreach version : ['1_0', '1_1', '1_2', '2_0', '2_1', '2_2']
  cl_header_args += '-DCL_USE_DEPRECATED_OPENCL_@0@_APIS'.format(version)
endforeach
cxx.has_header('CL/cl_icd.h', args: cl_header_args, required: true)
cl_headers = declare_dependency(compile_args: cl_header_args)
