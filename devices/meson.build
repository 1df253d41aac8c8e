device_sources = files()
codegen_sources = files()
