//! Drives a library's streaming decoder through one packet, within the caller's cap.

use crate::codec::Error;

/// What one call of a library's decoder did.
#[derive(Default)]
pub(super) struct Step {
    pub(super) read: usize,
    pub(super) written: usize,
    /// The library saw its end-of-stream mark.
    pub(super) ended: bool,
}

/// A library's streaming decoder.
pub(super) trait Pump {
    fn step(&mut self, input: &[u8], out: &mut [u8]) -> Result<Step, Error>;

    /// Decodes `parts`, one after the other, as a piece of a stream that goes on.
    fn decode_flushed(&mut self, parts: &[&[u8]], out: &mut [u8]) -> Result<usize, Error> {
        match self.run(parts, out)? {
            Step { ended: true, .. } => Err(Error::Corrupt("an end mark inside the stream")),
            Step { written, .. } => Ok(written),
        }
    }

    /// Decodes until `parts` are used up or the stream ends, and sums the steps.
    fn run(&mut self, parts: &[&[u8]], out: &mut [u8]) -> Result<Step, Error> {
        let mut total = Step::default();
        for mut input in parts.iter().copied().filter(|part| !part.is_empty()) {
            while !total.ended {
                // One byte past the cap tells a packet that just fits from one that does not.
                let mut spare = [0];
                let room = match &mut out[total.written..] {
                    [] => &mut spare,
                    room => room,
                };
                let step = self.step(input, room)?;
                let drained = step.written < room.len();
                input = &input[step.read..];
                total.read += step.read;
                total.written += step.written;
                total.ended = step.ended;
                if total.written > out.len() {
                    return Err(Error::OverCap(out.len()));
                }
                if input.is_empty() && drained {
                    break;
                }
                if step.read + step.written == 0 && !step.ended {
                    return Err(Error::Corrupt("input that the decoder cannot use"));
                }
            }
        }
        Ok(total)
    }
}
