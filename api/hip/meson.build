hip_sources = files()
