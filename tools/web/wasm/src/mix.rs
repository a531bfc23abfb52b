//! `mix` with its model, lists of those, and encoders and decoders.

use pgtp::codec::mix::{Level, Mix, Model};
use pgtp::codec::{AnyDecoder, AnyEncoder, Codec, Compression, Direction, Mode};

use crate::exchange::{Exchange, room};

pub struct Choice {
    model: Option<Model>,
    compression: Compression,
}

impl Choice {
    fn codec(&self, direction: usize) -> Mix {
        match &self.model {
            Some(model) => Mix::trained(Level::Default, model, Direction::ALL[direction]),
            None => Mix::new(Level::Default),
        }
    }
}

/// The input is the model's file. The reply is the name.
#[unsafe(no_mangle)]
extern "C" fn mix_new(exchange: &mut Exchange, has_model: bool) -> Option<Box<Choice>> {
    let model = has_model.then(|| Model::from_bytes(&exchange.input));
    let model = exchange.or_reply(model.transpose().map(Some), None)?;
    let compression = match &model {
        Some(model) => Compression::model(model),
        None => Compression::mix(),
    };
    exchange.reply_with(&compression.name());
    Some(Box::new(Choice { model, compression }))
}

#[unsafe(no_mangle)]
extern "C" fn mix_free(_: Box<Choice>) {}

#[derive(Default)]
pub struct Offers(pub Vec<Compression>);

#[unsafe(no_mangle)]
extern "C" fn offers_new() -> Box<Offers> {
    Box::default()
}

#[unsafe(no_mangle)]
extern "C" fn offers_add(offers: &mut Offers, choice: &Choice) {
    offers.0.push(choice.compression.clone());
}

#[unsafe(no_mangle)]
extern "C" fn offers_free(_: Box<Offers>) {}

#[unsafe(no_mangle)]
extern "C" fn encoder_new(
    exchange: &mut Exchange,
    choice: &Choice,
    mode: usize,
    direction: usize,
    bare: bool,
) -> Option<Box<AnyEncoder>> {
    let (codec, mode) = (choice.codec(direction), Mode::ALL[mode]);
    let encoder = match bare {
        true => codec.bare_encoder(mode),
        false => AnyEncoder::new(&codec, mode),
    };
    exchange.or_reply(encoder.map(Box::new).map(Some), None)
}

#[unsafe(no_mangle)]
extern "C" fn encoder_encode(
    exchange: &mut Exchange,
    encoder: &mut AnyEncoder,
    number: f64,
) -> i32 {
    let encoded = encoder.encode(number as u64, &exchange.input, &mut exchange.output);
    exchange.reply.set(&exchange.output);
    exchange.or_reply(encoded.map(|()| 0), -1)
}

#[unsafe(no_mangle)]
extern "C" fn encoder_acknowledge(encoder: &mut AnyEncoder, number: f64) {
    encoder.acknowledge(number as u64);
}

#[unsafe(no_mangle)]
extern "C" fn encoder_free(_: Box<AnyEncoder>) {}

#[unsafe(no_mangle)]
extern "C" fn decoder_new(
    exchange: &mut Exchange,
    choice: &Choice,
    mode: usize,
    direction: usize,
    bare: bool,
) -> Option<Box<AnyDecoder>> {
    let (codec, mode) = (choice.codec(direction), Mode::ALL[mode]);
    let decoder = match bare {
        true => codec.bare_decoder(mode),
        false => AnyDecoder::new(&codec, mode),
    };
    exchange.or_reply(decoder.map(Box::new).map(Some), None)
}

#[unsafe(no_mangle)]
extern "C" fn decoder_decode(
    exchange: &mut Exchange,
    decoder: &mut AnyDecoder,
    number: f64,
    cap: usize,
) -> i32 {
    let out = room(&mut exchange.decoded, cap);
    let decoded = decoder.decode(number as u64, &exchange.input, out);
    let decoded = decoded.map(|length| exchange.reply.set(&out[..length]));
    exchange.or_reply(decoded.map(|()| 0), -1)
}

#[unsafe(no_mangle)]
extern "C" fn decoder_free(_: Box<AnyDecoder>) {}
