use std::fmt;

/// How much time and memory the codec spends. `datagram` mode has one level, and in `acked` mode
/// `mix-max` is `mix`. Packets that average over 384 bytes take more memory than is given here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Level {
    /// `mix-fast`: under 32 KiB a connection, or 64 KiB in `acked` mode. Packets that average
    /// 96 to 384 bytes take 50 to 175 KiB.
    Fast,
    /// `mix`: under 128 KiB a connection. In `acked` mode the packets in flight add up to 40 KiB.
    #[default]
    Default,
    /// `mix-max`: under 2 MiB a connection.
    Max,
}

impl Level {
    /// Every level.
    pub const ALL: [Self; 3] = [Self::Fast, Self::Default, Self::Max];

    /// The codec's name at this level.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fast => "mix-fast",
            Self::Default => "mix",
            Self::Max => "mix-max",
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
