//! Sets `cfg(unoptimised)`, since Rust has no setting that tells.
//!
//! It also declares `cfg(pgtp_small)`, which the npm package sets because a page must download the
//! code. That leaves out tracing, and every level of `mix` but the default.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(unoptimised, pgtp_small)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimised");
    }
}
