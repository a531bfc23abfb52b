//! Encoders and decoders, in every mode.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;

use pgtp::codec::mix::{Level, Mix};
use pgtp::codec::{AnyDecoder, AnyEncoder, Codec, Mode, Spec};

use crate::argument::{self, Choice, PgtpBytes, PgtpDirection, Scratch, invalid};
use crate::handle;
use crate::model::PgtpModel;
use crate::status::{Failure, PgtpStatus, Result, guard};

/// The longest packet that a codec takes.
pub const PGTP_MAX_PACKET: usize = 1048576;
const _: () = assert!(PGTP_MAX_PACKET == pgtp::codec::MAX_PACKET);

/// What a codec may draw on, besides the packet itself.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum PgtpMode {
    /// Every earlier packet. All must arrive, once and in order.
    Stream,
    /// Only a model. For any lossy path.
    Datagram,
    /// Also the packets that the peer is known to hold. For a lossy path with acks.
    Acked,
}

impl Choice for PgtpMode {
    const ALL: &[Self] = &[Self::Stream, Self::Datagram, Self::Acked];
}

pub unsafe fn mode(value: MaybeUninit<PgtpMode>) -> Result<Mode> {
    Ok(Mode::ALL[argument::choice(value, "mode")? as usize])
}

/// Compresses one direction of one connection. In datagram mode it can serve them all.
pub struct PgtpEncoder {
    end: AnyEncoder,
    wire: Scratch,
}

/// Decodes what an encoder with the same codec, mode, model and direction wrote. It refuses what
/// any other wrote, with PGTP_ERROR_MISMATCH.
pub struct PgtpDecoder(AnyDecoder);

/// Two codecs with the same bytes here decode each other's packets.
#[repr(C)]
#[derive(Default)]
pub struct PgtpFingerprint {
    bytes: [u8; 16],
}

/// The level at which a codec uses a model.
pub fn trained_level(spec: Spec) -> Result<Level> {
    let level = spec.mix_level();
    level.ok_or_else(|| {
        invalid(format_args!(
            "{spec} takes no model; only the mix codecs do"
        ))
    })
}

/// With no trait object, the linker drops the decoders from a game that only encodes.
#[cfg(not(feature = "full"))]
type AnyCodec = Mix;
#[cfg(feature = "full")]
type AnyCodec = dyn Codec;

unsafe fn build(
    codec: *const c_char,
    model: *const PgtpModel,
    direction: MaybeUninit<PgtpDirection>,
) -> Result<Box<AnyCodec>> {
    let spec: Spec = argument::text(codec, "codec")?.parse()?;
    let direction = argument::direction(direction)?;
    Ok(match handle::optional(model, "model")? {
        Some(model) => Box::new(Mix::trained(trained_level(spec)?, &model.model, direction)),
        #[cfg(not(feature = "full"))]
        None => Box::new(Mix::new(trained_level(spec)?)),
        #[cfg(feature = "full")]
        None => spec.build(None),
    })
}

impl From<AnyEncoder> for PgtpEncoder {
    fn from(end: AnyEncoder) -> Self {
        let wire = Scratch::default();
        Self { end, wire }
    }
}

fn is_acked() -> Failure {
    PgtpStatus::ErrorState.because("acked mode needs the calls that take a packet number")
}

fn is_not_acked() -> Failure {
    PgtpStatus::ErrorState.because("only acked mode takes packet numbers")
}

/// Writes the 16 bytes that stand for all that a codec's two ends must share.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_fingerprint(
    codec: *const c_char,
    model: *const PgtpModel,
    direction: MaybeUninit<PgtpDirection>,
    fingerprint: *mut PgtpFingerprint,
) -> PgtpStatus {
    guard(|| {
        let fingerprint = argument::result(fingerprint, "fingerprint")?;
        fingerprint.bytes = build(codec, model, direction)?.fingerprint().0;
        Ok(())
    })
}

/// `codec` is a name such as "mix", "mix-fast" or "deflate:6". `model` may be NULL. A tag of the
/// fingerprint takes 4 bytes once in stream mode, 2 in each datagram, and 2 until the first ack.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_encoder_new(
    codec: *const c_char,
    mode: MaybeUninit<PgtpMode>,
    model: *const PgtpModel,
    direction: MaybeUninit<PgtpDirection>,
    encoder: *mut *mut PgtpEncoder,
) -> PgtpStatus {
    handle::create(encoder, "encoder", || {
        let codec = build(codec, model, direction)?;
        Ok(AnyEncoder::new(&*codec, self::mode(mode)?)?.into())
    })
}

/// The same without the tag, for ends that have compared pgtp_fingerprint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_encoder_new_bare(
    codec: *const c_char,
    mode: MaybeUninit<PgtpMode>,
    model: *const PgtpModel,
    direction: MaybeUninit<PgtpDirection>,
    encoder: *mut *mut PgtpEncoder,
) -> PgtpStatus {
    handle::create(encoder, "encoder", || {
        let codec = build(codec, model, direction)?;
        Ok(codec.bare_encoder(self::mode(mode)?)?.into())
    })
}

/// Compresses a packet in stream or datagram mode. `wire` lasts until the encoder's next packet.
/// It may be empty, and must be delivered even then.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_encode(
    encoder: *mut PgtpEncoder,
    packet: *const c_void,
    length: usize,
    wire: *mut PgtpBytes,
) -> PgtpStatus {
    guard(|| {
        let wire = argument::result(wire, "wire")?;
        let encoder = &mut *handle::exclusive(encoder, "encoder")?;
        let packet = argument::bytes(packet, length, "packet")?;
        *wire = encoder.wire.lend(packet, |out| match &mut encoder.end {
            AnyEncoder::Acked(_) => Err(is_acked()),
            end => Ok(end.encode(0, packet, out)?),
        })?;
        Ok(())
    })
}

/// The same in acked mode. Numbers must increase; consecutive ones cost the least.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_encode_acked(
    encoder: *mut PgtpEncoder,
    number: u64,
    packet: *const c_void,
    length: usize,
    wire: *mut PgtpBytes,
) -> PgtpStatus {
    guard(|| {
        let wire = argument::result(wire, "wire")?;
        let encoder = &mut *handle::exclusive(encoder, "encoder")?;
        let packet = argument::bytes(packet, length, "packet")?;
        let AnyEncoder::Acked(end) = &mut encoder.end else {
            return Err(is_not_acked());
        };
        *wire = encoder
            .wire
            .lend(packet, |out| end.encode(number, packet, out))?;
        Ok(())
    })
}

/// Says that the peer decoded this packet with PGTP_OK. Acks may be lost, late or repeated.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_acknowledge(encoder: *mut PgtpEncoder, number: u64) -> PgtpStatus {
    guard(|| {
        let AnyEncoder::Acked(end) = &mut handle::exclusive(encoder, "encoder")?.end else {
            return Err(is_not_acked());
        };
        end.acknowledge(number);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_encoder_free(encoder: *mut PgtpEncoder) {
    handle::free(encoder);
}

/// Takes the same arguments as the encoder did. `direction` is the way that the packets travel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_decoder_new(
    codec: *const c_char,
    mode: MaybeUninit<PgtpMode>,
    model: *const PgtpModel,
    direction: MaybeUninit<PgtpDirection>,
    decoder: *mut *mut PgtpDecoder,
) -> PgtpStatus {
    handle::create(decoder, "decoder", || {
        let codec = build(codec, model, direction)?;
        Ok(PgtpDecoder(AnyDecoder::new(&*codec, self::mode(mode)?)?))
    })
}

/// For a bare encoder. With another fingerprint it decodes to wrong bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_decoder_new_bare(
    codec: *const c_char,
    mode: MaybeUninit<PgtpMode>,
    model: *const PgtpModel,
    direction: MaybeUninit<PgtpDirection>,
    decoder: *mut *mut PgtpDecoder,
) -> PgtpStatus {
    handle::create(decoder, "decoder", || {
        let codec = build(codec, model, direction)?;
        Ok(PgtpDecoder(codec.bare_decoder(self::mode(mode)?)?))
    })
}

/// Decodes a packet into `buffer`, in stream or datagram mode. A byte of hostile input can decode
/// to all of `capacity`, so keep that tight.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_decode(
    decoder: *mut PgtpDecoder,
    wire: *const c_void,
    length: usize,
    buffer: *mut c_void,
    capacity: usize,
    decoded: *mut usize,
) -> PgtpStatus {
    guard(|| {
        let decoded = argument::result(decoded, "decoded")?;
        let wire = argument::bytes(wire, length, "wire")?;
        let buffer = argument::buffer(buffer, capacity, wire)?;
        *decoded = match &mut handle::exclusive(decoder, "decoder")?.0 {
            AnyDecoder::Acked(_) => return Err(is_acked()),
            end => end.decode(0, wire, buffer)?,
        };
        Ok(())
    })
}

/// The same in acked mode. Acknowledge the packet only on PGTP_OK; a refused one counts as lost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_decode_acked(
    decoder: *mut PgtpDecoder,
    number: u64,
    wire: *const c_void,
    length: usize,
    buffer: *mut c_void,
    capacity: usize,
    decoded: *mut usize,
) -> PgtpStatus {
    guard(|| {
        let decoded = argument::result(decoded, "decoded")?;
        let wire = argument::bytes(wire, length, "wire")?;
        let buffer = argument::buffer(buffer, capacity, wire)?;
        let AnyDecoder::Acked(end) = &mut handle::exclusive(decoder, "decoder")?.0 else {
            return Err(is_not_acked());
        };
        *decoded = end.decode(number, wire, buffer)?;
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn pgtp_decoder_free(decoder: *mut PgtpDecoder) {
    handle::free(decoder);
}
