compiler_sources += files('host_code.cpp', 'ir.cpp', 'listing.cpp', 'readers.cpp', 'steps.cpp')
