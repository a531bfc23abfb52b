//! The buffers through which all calls take and give bytes.

use std::fmt::Display;
use std::ops::Range;

use pgtp::codec::MAX_PACKET;

/// A buffer that a long message made larger than this is given back.
const KEPT: usize = 2 * MAX_PACKET;

/// Where the last call's bytes are. They last until the next call.
#[repr(C)]
pub struct Reply {
    start: *const u8,
    end: *const u8,
}

impl Reply {
    pub fn set(&mut self, bytes: &[u8]) {
        Range {
            start: self.start,
            end: self.end,
        } = bytes.as_ptr_range();
    }
}

/// JavaScript reads the first field straight from memory.
#[repr(C)]
pub struct Exchange {
    pub reply: Reply,
    pub input: Vec<u8>,
    pub output: Vec<u8>,
    /// Decoders keep its length, so that it is not filled with zeros for each packet.
    pub decoded: Vec<u8>,
}

impl Exchange {
    pub fn reply_with(&mut self, text: &dyn Display) {
        self.output = text.to_string().into_bytes();
        self.reply.set(&self.output);
    }

    /// The value, or `failed` with the error as the reply.
    pub fn or_reply<T>(&mut self, result: Result<T, impl Display>, failed: T) -> T {
        result.unwrap_or_else(|error| {
            self.reply_with(&error);
            failed
        })
    }
}

/// The first `cap` bytes of a decoders' buffer.
pub fn room(decoded: &mut Vec<u8>, cap: usize) -> &mut [u8] {
    let cap = cap.min(MAX_PACKET);
    decoded.resize(decoded.len().max(cap), 0);
    &mut decoded[..cap]
}

#[unsafe(no_mangle)]
extern "C" fn exchange_new() -> Box<Exchange> {
    Box::new(Exchange {
        reply: Reply {
            start: std::ptr::null(),
            end: std::ptr::null(),
        },
        input: Vec::new(),
        output: Vec::new(),
        decoded: Vec::new(),
    })
}

/// Where to write the next call's input, or null if there is no memory for it and a copy.
#[unsafe(no_mangle)]
extern "C" fn exchange_input(exchange: &mut Exchange, length: usize) -> *mut u8 {
    let Exchange { input, output, .. } = exchange;
    if input.capacity() > KEPT {
        (*input, *output) = (Vec::new(), Vec::new());
    }
    output.clear();
    if input
        .try_reserve(length.saturating_sub(input.len()))
        .is_err()
        || output.try_reserve(length.saturating_add(1)).is_err()
    {
        return std::ptr::null_mut();
    }
    input.resize(length, 0);
    input.as_mut_ptr()
}
