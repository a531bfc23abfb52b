//! Reading and recording captures. Every file is built here, byte by byte.

#![cfg(feature = "capture")]

mod build;
mod files;
mod hostile;
mod ip;
mod links;
mod recorder;
mod servers;
mod tcp;
