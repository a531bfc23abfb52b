//! What every codec must do, checked for each one that `Spec` offers, in each of its modes.

mod acked;
mod contract;
mod delta;
mod fingerprints;
mod link;
mod network;
mod spec;
mod support;
mod vectors;
mod websocket;
