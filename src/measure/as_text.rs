//! The values that reports give as they print.

use serde::{Serialize, Serializer};

use crate::codec::{Direction, Mode};
use crate::power::GameState;
use crate::traffic::stats::Layer;
use crate::traffic::{Endpoint, HostAddress, Ports, Protocol, Reason, Server};

macro_rules! as_text {
    ($($kind:ty),*) => {$(
        impl Serialize for $kind {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )*};
}

as_text!(Direction, Mode, GameState, super::power::Scheme);
as_text!(
    Endpoint,
    HostAddress,
    Layer,
    Ports,
    Protocol,
    Reason,
    Server
);
