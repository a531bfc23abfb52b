//! Prints `pgtp.h`.

use std::error::Error;
use std::path::Path;

/// The structs whose size a `_sized` export takes.
const GROWABLE: &[&str] = &[
    "PgtpEnetStats",
    "PgtpEvent",
    "PgtpModelInfo",
    "PgtpPeerInfo",
    "PgtpPowerStatus",
    "PgtpRadio",
    "PgtpRecorded",
    "PgtpRecorderConfig",
    "PgtpSendOptions",
];

const HAS_HISTORY: &str = "
// The same for C's own bool.
static inline PgtpStatus pgtp_host_has_history(const PgtpHost *host, PgtpPeer peer,
                                               PgtpDelivery delivery, uint8_t channel, bool *agreed) {
    PgtpBool wide;
    if (!agreed) return PGTP_ERROR_NULL;
    PgtpStatus status = pgtp_host_history(host, peer, delivery, channel, &wide);
    *agreed = wide != 0;
    return status;
}";

fn main() -> Result<(), Box<dyn Error>> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut header = Vec::new();
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file(here.join("cbindgen.toml"))?)
        .with_src(here.join("../src/lib.rs"))
        .generate()?
        .write(&mut header);
    let manifest = std::fs::read_to_string(here.join("../Cargo.toml"))?;
    let header = String::from_utf8(header)?
        .replace("PGTP_STATUS_", "PGTP_")
        .replace("PGTP_EVENT_KIND_", "PGTP_EVENT_")
        .replace("PGTP_API\n", "PGTP_API ")
        .replace("#define PGTP_API #endif", "#define PGTP_API\n#endif")
        .replace("@VERSION@", &version(&manifest).ok_or("no version")?);
    let items = Vec::from_iter(
        header
            .split("\n\n")
            .map(|item| function(item).or(enumeration(item)).unwrap_or(item.into())),
    );
    print!("{}", items.join("\n\n"));
    Ok(())
}

fn version(manifest: &str) -> Option<String> {
    let version = manifest.split_once("\nversion = \"")?.1.split_once('"')?.0;
    let mut parts = version.split(['.', '-']);
    let (major, minor, patch) = (parts.next()?, parts.next()?, parts.next()?);
    Some(format!(
        "#define PGTP_VERSION \"{version}\"
#define PGTP_VERSION_MAJOR {major}
#define PGTP_VERSION_MINOR {minor}
#define PGTP_VERSION_PATCH {patch}
#define PGTP_VERSION_NUMBER \\
    (PGTP_VERSION_MAJOR * 1000000 + PGTP_VERSION_MINOR * 1000 + PGTP_VERSION_PATCH)"
    ))
}

/// Puts one macro in place of cbindgen's ten lines for an enum of a fixed size.
fn enumeration(item: &str) -> Option<String> {
    let (head, rest) = item.split_once("\n#if defined(__cplusplus)")?;
    let (comment, name) = head.rsplit_once("enum ")?;
    let values = rest.split_once(" {\n")?.1.split_once("};")?.0;
    Some(format!("{comment}PGTP_ENUM({name}) {{\n{values}}};"))
}

/// Lays out a declaration, and gives a `_sized` export the inline function that C calls.
fn function(item: &str) -> Option<String> {
    let (comment, declaration) = item.strip_suffix(");")?.split_once("PGTP_API ")?;
    let (head, parameters) = declaration.split_once('(')?;
    let parameters = Vec::from_iter(parameters.split(',').map(str::trim));
    let export = list(&format!("PGTP_API {head}"), &parameters) + ";";
    let Some(short) = head.strip_suffix("_sized") else {
        let is_history = head.ends_with(" pgtp_host_history");
        let more = if is_history { HAS_HISTORY } else { "" };
        return Some(format!("{comment}{export}{more}"));
    };
    let own = parameters.strip_suffix(&["size_t size"])?;
    let name = |parameter: &&str| Some(parameter.rsplit_once([' ', '*'])?.1.to_owned());
    let mut arguments = own.iter().map(name).collect::<Option<Vec<_>>>()?;
    let is_growable = |word: &&str| GROWABLE.contains(word);
    arguments.push(format!(
        "sizeof({})",
        declaration.split([' ', '(']).find(is_growable)?
    ));
    let callee = head.rsplit_once(' ')?.1;
    let signature = list(&format!("static inline {short}"), own);
    let call = list(&format!("    return {callee}"), &arguments);
    Some(format!("{export}\n{comment}{signature} {{\n{call};\n}}"))
}

/// `head(items)`, wrapped at 100 columns.
fn list(head: &str, items: &[impl AsRef<str>]) -> String {
    let mut lines = vec![format!("{head}(")];
    for (index, item) in items.iter().map(AsRef::as_ref).enumerate() {
        match lines.last_mut() {
            Some(line) if index == 0 => *line += item,
            Some(line) if line.len() + item.len() < 96 => *line += &format!(", {item}"),
            _ => lines.push(" ".repeat(head.len() + 1) + item),
        }
    }
    lines.join(",\n") + ")"
}
