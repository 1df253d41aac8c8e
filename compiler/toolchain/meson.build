compiler_sources += files('host_code.cpp', 'ir.cpp', 'listing.cpp', 'options.cpp', 'readers.cpp', 'steps.cpp')
