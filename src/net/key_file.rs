//! A server's key, or a shared secret, on disk.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::str::FromStr;

use zeroize::Zeroizing;

use crate::common::create_private;
use crate::transport::{Error, SecretKey, SharedSecret};

/// Writes a key to a new file, which only its owner can read. An existing file is an error.
pub fn write_key(path: impl AsRef<Path>, key: &SecretKey) -> io::Result<()> {
    write(path.as_ref(), key.reveal().into())
}

/// Reads a key that [`write_key`] or `pgtp keygen` wrote.
pub fn read_key(path: impl AsRef<Path>) -> io::Result<SecretKey> {
    read(path.as_ref())
}

/// As [`write_key`], for a shared secret.
pub fn write_secret(path: impl AsRef<Path>, secret: &SharedSecret) -> io::Result<()> {
    write(path.as_ref(), secret.reveal().into())
}

/// Reads a secret that [`write_secret`] wrote.
pub fn read_secret(path: impl AsRef<Path>) -> io::Result<SharedSecret> {
    read(path.as_ref())
}

fn write(path: &Path, text: Zeroizing<String>) -> io::Result<()> {
    let mut file = create_private(path)?;
    writeln!(file, "{}", *text)
        .and_then(|()| file.sync_all())
        .inspect_err(|_| {
            // Half a key would only block the next try.
            _ = fs::remove_file(path);
        })
}

fn read<T: FromStr<Err = Error>>(path: &Path) -> io::Result<T> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(1024));
    File::open(path)?.take(1024).read_to_end(&mut bytes)?;
    String::from_utf8_lossy(&bytes)
        .parse()
        .map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
}
