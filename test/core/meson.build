suites += {'core': executable('core-tests', 'address_index_test.cpp', 'cache_test.cpp', 'container_test.cpp',
  'hostcall_test.cpp', 'queue_test.cpp',
  dependencies: [catch, core],
  kwargs: suite_options,
)}
