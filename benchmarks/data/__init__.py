"""The data that the benchmarks run on. Whatever takes time to build is kept in a cache folder."""
