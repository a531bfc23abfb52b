//! The `pgtp` program, and the measuring behind it.

#![cfg(feature = "cli")]

mod bench;
mod flows;
mod measure;
mod support;
mod train;
