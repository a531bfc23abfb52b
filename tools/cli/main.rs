//! The `pgtp` program.

fn main() {}
