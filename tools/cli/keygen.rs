//! `pgtp keygen`.

use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use pgtp::net::{read_key, write_key};
use pgtp::transport::SecretKey;
use serde_json::json;

use crate::output::note;
use crate::{interrupt, output};

/// Make a server's key, and print the public half for its clients
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  pgtp keygen -o server.key
  pgtp keygen --public server.key")]
pub struct Args {
    /// The new file, which only its owner can read; an existing one is never overwritten
    #[arg(short, long, value_name = "FILE", default_value = "server.key")]
    output: PathBuf,
    /// Make nothing, and print the public half of this key
    #[arg(long, value_name = "FILE", conflicts_with = "output")]
    public: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let path = args.public.as_ref().unwrap_or(&args.output);
    let name = path.display();
    let key = if args.public.is_some() {
        read_key(path).with_context(|| format!("cannot read {name}"))?
    } else {
        let key = SecretKey::generate();
        let uninterrupted = interrupt::unfinished();
        let written = write_key(path, &key);
        drop(uninterrupted);
        match written {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{name} exists, and a key is never overwritten; name another file with -o")
            }
            written => written.with_context(|| format!("cannot write {name}"))?,
        }
        note!("wrote the secret key to {name}; give clients the public key");
        key
    };
    if args.json {
        output::print_json(
            &json!({ "file": name.to_string(), "public_key": key.public().to_string() }),
        )
    } else {
        output::print(|out| writeln!(out, "{}", key.public()))
    }
}
