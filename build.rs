//! Sets `cfg(unoptimised)`, since Rust has no setting that tells.
//!
//! It also declares two settings that leave out code, and tracing with it. Neither changes a byte.
//!
//! - `pgtp_small`, for the npm package, keeps only the default level of `mix`.
//! - `pgtp_compact`, for the codec-only C library, keeps AVX2 only for the usual kernels.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(unoptimised, pgtp_compact, pgtp_small)");
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "0") {
        println!("cargo::rustc-cfg=unoptimised");
    }
}
