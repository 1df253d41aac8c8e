cl_sources = files()
