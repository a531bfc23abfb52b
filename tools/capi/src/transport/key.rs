//! A server's keys and shared secrets, as text.

use std::ffi::c_char;

use pgtp::net::{read_key, read_secret, write_key, write_secret};
use pgtp::transport::{SecretKey, SharedSecret};

use crate::argument::{self, inline_text};
use crate::status::{Failure, PgtpStatus, guard};

#[repr(C)]
pub struct PgtpKeyPair {
    /// For the server alone: "pgtp-secret-" and 64 hexadecimal digits.
    secret_key: [c_char; 80],
    /// For its clients: "pgtp-public-" and 64 hexadecimal digits.
    public_key: [c_char; 80],
}

impl Default for PgtpKeyPair {
    fn default() -> Self {
        Self {
            secret_key: [0; 80],
            public_key: [0; 80],
        }
    }
}

impl From<SecretKey> for PgtpKeyPair {
    fn from(key: SecretKey) -> Self {
        Self {
            secret_key: inline_text(key.reveal()),
            public_key: inline_text(key.public()),
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_key_generate(keys: *mut PgtpKeyPair) -> PgtpStatus {
    guard(|| {
        *argument::result(keys, "keys")? = SecretKey::generate().into();
        Ok(())
    })
}

/// Reads a key file, such as `pgtp keygen` writes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_key_open(path: *const c_char, keys: *mut PgtpKeyPair) -> PgtpStatus {
    guard(|| {
        let keys = argument::result(keys, "keys")?;
        let path = argument::path(path, "path")?;
        let key = read_key(path).map_err(|error| Failure::from(error).at(path))?;
        *keys = key.into();
        Ok(())
    })
}

/// Writes a new key file, which only its owner can read. An existing file is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_key_save(
    secret_key: *const c_char,
    path: *const c_char,
) -> PgtpStatus {
    guard(|| {
        let key = argument::text(secret_key, "secret_key")?.parse()?;
        let path = argument::path(path, "path")?;
        write_key(path, &key).map_err(|error| Failure::from(error).at(path))
    })
}

/// A secret that a server and all its clients hold: "pgtp-shared-" and 64 hexadecimal digits.
#[repr(C)]
pub struct PgtpSecret {
    text: [c_char; 80],
}

impl Default for PgtpSecret {
    fn default() -> Self {
        Self { text: [0; 80] }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_secret_generate(secret: *mut PgtpSecret) -> PgtpStatus {
    guard(|| {
        argument::result(secret, "secret")?.text = inline_text(SharedSecret::generate().reveal());
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_secret_open(
    path: *const c_char,
    secret: *mut PgtpSecret,
) -> PgtpStatus {
    guard(|| {
        let secret = argument::result(secret, "secret")?;
        let path = argument::path(path, "path")?;
        let read = read_secret(path).map_err(|error| Failure::from(error).at(path))?;
        secret.text = inline_text(read.reveal());
        Ok(())
    })
}

/// As `pgtp_key_save`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_secret_save(
    secret: *const c_char,
    path: *const c_char,
) -> PgtpStatus {
    guard(|| {
        let secret = argument::text(secret, "secret")?.parse()?;
        let path = argument::path(path, "path")?;
        write_secret(path, &secret).map_err(|error| Failure::from(error).at(path))
    })
}
