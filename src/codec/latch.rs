use super::{Error, StreamDecoder};

/// Makes a `stream` decoder refuse every packet after its first error.
pub(crate) struct Latched<D>(Option<D>);

impl<D: StreamDecoder + 'static> Latched<D> {
    pub(crate) fn boxed(decoder: D) -> Box<dyn StreamDecoder> {
        Box::new(Self(Some(decoder)))
    }
}

impl<D: StreamDecoder> StreamDecoder for Latched<D> {
    fn decode(&mut self, input: &[u8], out: &mut [u8]) -> Result<usize, Error> {
        let decoder = self.0.as_mut().ok_or(Error::StreamBroken)?;
        decoder.decode(input, out).inspect_err(|_| self.0 = None)
    }
}
