// Stands in for libcuda.so.1 on a host without one. See EnsureDriverIsLoadable.
