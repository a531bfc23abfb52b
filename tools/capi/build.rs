//! Names the shared library for the loader. The number rises only if built games would break.

fn main() {
    let flag = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux" | "freebsd") => "-soname,libpgtp.so.1",
        // A package for Android takes no other name.
        Ok("android") => "-soname,libpgtp.so",
        Ok("macos" | "ios") => "-install_name,@rpath/libpgtp.dylib",
        _ => return,
    };
    println!("cargo::rustc-link-arg-cdylib=-Wl,{flag}");
    println!("cargo::rerun-if-changed=build.rs");
}
