//! Codecs by name, as users write them.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::mix::{Level, Mix};
use super::{Codec, Dictionary, Fingerprint, Mode, peers};

/// A built-in codec and its level, such as `zlib`, `zlib:6`, `lzma:9e` or `zstd:3`.
///
/// | Name | Levels | Default | What it is |
/// |---|---|---|---|
/// | `zlib` | 0-9 | 9 | A sync flush per packet, as the library emits it; needs the feature `zlib` |
/// | `lzma` | 0-9, 0e-9e | 3 | The same with `.xz`; needs the feature `lzma` |
/// | `deflate` | 0-9 | 9 | `zlib` without its framing, with a [`Dictionary`] if given; needs the feature `zlib` |
/// | `zstd` | 1-22 | 19 | Likewise without its framing; needs the feature `zstd` |
/// | `lzh` | | | Suffix trees and adaptive Huffman codes, after Hirki's paper; needs the feature `lzh` |
/// | `mix-fast`, `mix`, `mix-max` | | | Our own [`Mix`], and the only ones with `acked` |
///
/// In `datagram` mode each of these sends a packet raw when that is shorter, and so adds at most
/// one byte to the tag of its fingerprint.
///
/// ```
/// let codec = "mix-fast".parse::<pgtp::codec::Spec>()?.build(None);
/// let (mut wire, mut packet) = (Vec::new(), [0; 64]);
/// codec.stream_encoder()?.encode(b"north north north", &mut wire)?;
/// let length = codec.stream_decoder()?.decode(&wire, &mut packet)?;
/// assert_eq!(&packet[..length], b"north north north");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Spec {
    family: Family,
    level: u8,
    extreme: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Family {
    Zlib,
    Lzma,
    Deflate,
    Zstd,
    Lzh,
    Mix(Level),
}

/// What can follow a family's name.
struct Levels {
    range: RangeInclusive<u8>,
    default: u8,
}

impl Family {
    /// Those that are built in. No `Spec` has another.
    const ALL: &[Self] = &[
        #[cfg(feature = "zlib")]
        Self::Zlib,
        #[cfg(feature = "lzma")]
        Self::Lzma,
        #[cfg(feature = "zlib")]
        Self::Deflate,
        #[cfg(feature = "zstd")]
        Self::Zstd,
        #[cfg(feature = "lzh")]
        Self::Lzh,
        Self::Mix(Level::Fast),
        Self::Mix(Level::Default),
        Self::Mix(Level::Max),
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Zlib => "zlib",
            Self::Lzma => "lzma",
            Self::Deflate => "deflate",
            Self::Zstd => "zstd",
            Self::Lzh => "lzh",
            Self::Mix(level) => level.name(),
        }
    }

    fn levels(self) -> Option<Levels> {
        let (range, default) = match self {
            Self::Zlib | Self::Deflate => (0..=9, 9),
            Self::Lzma => (0..=9, 3),
            Self::Zstd => (1..=22, 19),
            Self::Lzh | Self::Mix(_) => return None,
        };
        Some(Levels { range, default })
    }

    fn default_spec(self) -> Spec {
        Spec {
            family: self,
            level: self.levels().map_or(0, |levels| levels.default),
            extreme: false,
        }
    }

    fn with_level(self, text: &str) -> Option<Spec> {
        let levels = self.levels()?;
        let digits = text.strip_suffix('e').filter(|_| self == Self::Lzma);
        let level = digits.unwrap_or(text).parse().ok()?;
        levels.range.contains(&level).then_some(Spec {
            family: self,
            level,
            extreme: digits.is_some(),
        })
    }

    /// The name with its levels, for error messages.
    fn usage(self) -> String {
        let Some(levels) = self.levels() else {
            return self.name().to_owned();
        };
        let (low, high) = levels.range.into_inner();
        let extreme = if self == Self::Lzma { "[e]" } else { "" };
        format!("{}[:{low}-{high}{extreme}]", self.name())
    }
}

impl Spec {
    /// Every built-in codec, at its default level.
    pub fn all() -> impl Iterator<Item = Self> {
        Family::ALL.iter().map(|family| family.default_spec())
    }

    /// Whether the codec has this mode.
    pub fn supports(self, mode: Mode) -> bool {
        mode != Mode::Acked || self.mix_level().is_some()
    }

    /// The level, if this is one of the `mix` codecs: what [`Mix::trained`] needs.
    pub fn mix_level(self) -> Option<Level> {
        match self.family {
            Family::Mix(level) => Some(level),
            _ => None,
        }
    }

    /// Whether [`build`](Self::build) makes use of a dictionary.
    pub fn uses_dictionary(self) -> bool {
        matches!(self.family, Family::Deflate | Family::Zstd)
    }

    /// Makes the codec. Those that use no dictionary ignore it, and `mix` is untrained.
    pub fn build(self, dictionary: Option<&Dictionary>) -> Box<dyn Codec> {
        let (name, level) = (self.to_string(), self.level);
        let dictionary = dictionary.filter(|_| self.uses_dictionary()).cloned();
        let trained_on = dictionary.as_ref().map_or(&[][..], Dictionary::as_bytes);
        let fingerprint = Fingerprint::of(&[name.as_bytes(), trained_on]);
        match self.family {
            #[cfg(feature = "zlib")]
            Family::Zlib | Family::Deflate => Box::new(peers::Deflate {
                name,
                fingerprint,
                level,
                framed: self.family == Family::Zlib,
                dictionary,
            }),
            #[cfg(feature = "lzma")]
            Family::Lzma => Box::new(peers::Lzma {
                name,
                preset: level,
                extreme: self.extreme,
            }),
            #[cfg(feature = "zstd")]
            Family::Zstd => Box::new(peers::Zstd {
                name,
                fingerprint,
                level,
                dictionary,
            }),
            #[cfg(feature = "lzh")]
            Family::Lzh => Box::new(super::lzh::Lzh),
            Family::Mix(level) => Box::new(Mix::new(level)),
            #[allow(unreachable_patterns)]
            _ => unreachable!("it is not built in"),
        }
    }
}

impl From<Level> for Spec {
    fn from(level: Level) -> Self {
        Family::Mix(level).default_spec()
    }
}

/// The shortest text that parses to this: a default level is left out.
impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.family.name();
        if *self == self.family.default_spec() {
            return f.pad(name);
        }
        let extreme = if self.extreme { "e" } else { "" };
        f.pad(&format!("{name}:{}{extreme}", self.level))
    }
}

impl FromStr for Spec {
    type Err = SpecError;

    fn from_str(text: &str) -> Result<Self, SpecError> {
        let lowercase = text.trim().to_ascii_lowercase();
        let (name, level) = match lowercase.split_once(':') {
            Some((name, level)) => (name, Some(level)),
            None => (lowercase.as_str(), None),
        };
        let Some(family) = Family::ALL.iter().find(|family| family.name() == name) else {
            return Err(SpecError::UnknownName(name.to_owned()));
        };
        let Some(level) = level else {
            return Ok(family.default_spec());
        };
        family.with_level(level).ok_or_else(|| SpecError::BadLevel {
            level: level.to_owned(),
            usage: family.usage(),
        })
    }
}

/// Why a text is not a [`Spec`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SpecError {
    /// No built-in codec has this name.
    UnknownName(String),
    /// The codec does not have this level.
    BadLevel {
        /// What followed the colon.
        level: String,
        /// The codec's name with the levels that it has.
        usage: String,
    },
}

impl fmt::Display for SpecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownName(name) => {
                let all = Vec::from_iter(Family::ALL.iter().map(|it| it.usage())).join(", ");
                write!(f, "no codec is named {name:?}; choose from {all}")
            }
            Self::BadLevel { level, usage } => {
                write!(f, "there is no level {level:?}; write {usage}")
            }
        }
    }
}

impl std::error::Error for SpecError {}
