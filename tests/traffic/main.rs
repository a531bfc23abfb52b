//! Reading, recording, generating and analysing captures. Every file is built here.

#![cfg(feature = "capture")]

mod build;
mod consoles;
mod files;
mod generate;
mod hostile;
mod ip;
mod links;
mod recorder;
mod servers;
mod stats;
mod tcp;
