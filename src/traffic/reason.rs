//! Kinds of traffic that are not the game's.

use crate::common::named;

named! {
    /// Why connections were not taken for the game's.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    #[non_exhaustive]
    pub enum Reason {
        /// They behave like the game, at another port of the same server.
        OtherMatch = "similar traffic of the same server",
        /// They behave like a game too.
        Close = "other traffic that looks like a game",
        /// HTTP, TLS or QUIC.
        Web = "web traffic",
        /// Nearly all their packets are full.
        Download = "downloads or video",
        /// RTP or MPEG.
        Media = "audio or video",
        /// DNS, SSDP, STUN and the like.
        Discovery = "discovery",
        /// They go to a group or to everyone.
        Multicast = "multicast",
        /// SSH.
        Shell = "SSH",
        /// They are far less like a game.
        Unlike = "other traffic",
    }
}
