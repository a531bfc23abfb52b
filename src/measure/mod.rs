//! Benchmarks, as plain data.
