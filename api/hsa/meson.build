hsa_sources = files(
  'agent.cpp',
  'code_object.cpp',
  'entry.cpp',
  'executable.cpp',
  'isa.cpp',
  'memory.cpp',
  'queue.cpp',
  'region.cpp',
  'runtime.cpp',
  'signal.cpp',
  'status.cpp',
  'symbol.cpp',
  'transfer.cpp',
  'watcher.cpp',
)

install_headers('../../include/tercel/hsa.h', '../../include/tercel/hsa_amd.h',
  '../../include/tercel/hsa_executable.h', subdir: 'tercel')
