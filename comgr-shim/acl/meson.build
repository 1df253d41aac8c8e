acl_sources = files(
  'binary.cpp',
  'compile.cpp',
  'contents.cpp',
  'entry.cpp',
  'file.cpp',
  'jit.cpp',
  'metadata.cpp',
  'record.cpp',
  'sections.cpp',
)

install_headers('../../include/tercel/acl.h', '../../include/tercel/acl_types.h', subdir: 'tercel')
