//! The per-peer wrapper.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use pgtp::codec::Compression;
use pgtp::codec::link::{Agreement, Link};

use crate::argument::{self, PgtpBytes, PgtpDirection, Scratch, invalid};
use crate::handle;
use crate::model::PgtpModel;
use crate::status::{PgtpStatus, Result, guard, guard_optional};

/// Acked compression for one peer, both ways, over an unreliable channel that you already have. It
/// numbers packets, carries acks and agrees on a model. See docs/formats/link.md.
pub struct PgtpLink {
    link: Link,
    models: usize,
    datagram: Scratch,
}

/// Do not fall back to untrained mix: with no model in common, compress nothing.
pub const PGTP_LINK_MODELS_ONLY: u32 = 1;
/// Spend about ten bytes a packet, so that no datagram is too old to be told apart.
pub const PGTP_LINK_FULL_HEADERS: u32 = 2;

/// What the ends of a link use.
#[repr(i32)]
#[derive(Default)]
pub enum PgtpAgreement {
    /// No compression until they agree, which takes up to two round trips.
    #[default]
    Pending,
    /// One of the models.
    Model,
    /// Untrained mix.
    Untrained,
    /// No compression: they have nothing in common.
    None,
    /// No compression: both were made with the same direction.
    SameDirection,
}

/// The server `sends` down and the client up. They use the first of the client's models that the
/// server has too. List up to 15, or none. `flags` is 0, or PGTP_LINK_ values joined with `|`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_link_new(
    sends: MaybeUninit<PgtpDirection>,
    models: *const *const PgtpModel,
    count: usize,
    flags: u32,
    link: *mut *mut PgtpLink,
) -> PgtpStatus {
    handle::create(link, "link", || {
        if flags & !(PGTP_LINK_MODELS_ONLY | PGTP_LINK_FULL_HEADERS) != 0 {
            return Err(invalid(format_args!(
                "`flags` has unknown bits: {flags:#x}"
            )));
        }
        let mut offers = argument::list(models, count, "models")?
            .iter()
            .map(|&model| {
                Ok(Compression::model(
                    &handle::shared(model, "models[i]")?.model,
                ))
            })
            .collect::<Result<Vec<_>>>()?;
        if flags & PGTP_LINK_MODELS_ONLY == 0 {
            offers.push(Compression::mix());
        } else if let Some(last) = offers.pop() {
            offers.push(last.without_fallback());
        }
        let mut link = Link::new(argument::direction(sends)?, &offers)?;
        if flags & PGTP_LINK_FULL_HEADERS != 0 {
            link = link.with_full_headers();
        }
        Ok(PgtpLink {
            link,
            models: count,
            datagram: Scratch::default(),
        })
    })
}

/// Gives the datagram to send for a packet. It lasts until the link's next send or ack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_link_send(
    link: *mut PgtpLink,
    packet: *const c_void,
    length: usize,
    datagram: *mut PgtpBytes,
) -> PgtpStatus {
    guard(|| {
        let datagram = argument::result(datagram, "datagram")?;
        let end = &mut *handle::exclusive(link, "link")?;
        let packet = argument::bytes(packet, length, "packet")?;
        *datagram = end
            .datagram
            .lend(packet, |out| end.link.send(packet, out))?;
        Ok(())
    })
}

/// For a tick with nothing to send: gives a datagram if the peer is owed an ack, or PGTP_EMPTY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_link_send_ack(
    link: *mut PgtpLink,
    datagram: *mut PgtpBytes,
) -> PgtpStatus {
    guard_optional(|| {
        let datagram = argument::result(datagram, "datagram")?;
        let end = &mut *handle::exclusive(link, "link")?;
        let mut owed = false;
        *datagram = end.datagram.lend(&[], |out| -> Result {
            owed = end.link.send_ack(out);
            Ok(())
        })?;
        Ok(owed.then_some(()))
    })
}

/// Decodes a datagram into `buffer`. PGTP_EMPTY means that it held no packet. After an error the
/// datagram counts as lost, and the link carries on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_link_receive(
    link: *mut PgtpLink,
    datagram: *const c_void,
    length: usize,
    buffer: *mut c_void,
    capacity: usize,
    decoded: *mut usize,
) -> PgtpStatus {
    guard_optional(|| {
        let decoded = argument::result(decoded, "decoded")?;
        let datagram = argument::bytes(datagram, length, "datagram")?;
        let buffer = argument::buffer(buffer, capacity, datagram)?;
        let length = handle::exclusive(link, "link")?
            .link
            .receive(datagram, buffer)?;
        Ok(length.map(|length| *decoded = length))
    })
}

/// With PGTP_AGREEMENT_MODEL, `model` is its place in this end's list. `model` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_link_agreement(
    link: *const PgtpLink,
    agreement: *mut PgtpAgreement,
    model: *mut usize,
) -> PgtpStatus {
    guard(|| {
        let model = argument::optional_result(model);
        let agreement = argument::result(agreement, "agreement")?;
        let end = handle::shared(link, "link")?;
        *agreement = match end.link.agreement() {
            Agreement::Pending => PgtpAgreement::Pending,
            Agreement::Offer(index) if index < end.models => {
                *model.unwrap_or(&mut 0) = index;
                PgtpAgreement::Model
            }
            Agreement::Offer(_) | Agreement::Fallback => PgtpAgreement::Untrained,
            Agreement::NothingInCommon => PgtpAgreement::None,
            Agreement::SameDirection => PgtpAgreement::SameDirection,
        };
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_link_free(link: *mut PgtpLink) {
    handle::free(link);
}
