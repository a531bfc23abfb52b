//! AES-128-OCB3 (RFC 7253) with an 8-byte tag. The nonce is a counter, after four zero bytes.
//!
//! The `aes` crate chooses its instructions anew for every block that a mode gives it, which costs
//! far more than the block does. So the `ocb3` crate is run inside one such choice.

use aes::Aes128;
use aes::cipher::{
    BlockCipherDecBackend, BlockCipherDecClosure, BlockCipherDecrypt, BlockCipherEncBackend,
    BlockCipherEncClosure, BlockCipherEncrypt, BlockSizeUser, KeyInit,
};
use ocb3::aead::consts::{U8, U12, U16};
use ocb3::{AeadInOut, Nonce, Ocb3, Tag};

pub(crate) const TAG: usize = 8;
/// Three offsets cover less than this, and ten cover every datagram. They are made for each one.
const SHORT: usize = 128;

type Mode<C, const OFFSETS: usize> = Ocb3<C, U12, U8, OFFSETS>;

pub(super) struct Ocb(Aes128);

impl Ocb {
    pub fn new(key: &[u8; 16]) -> Self {
        Self(Aes128::new(key.into()))
    }

    /// Encrypts `body` in place, and gives the tag.
    pub fn seal(&self, counter: u64, header: &[u8], body: &mut [u8]) -> [u8; TAG] {
        let mut tag = [0; TAG];
        Ocb3::run(&self.0, Seal(self.job(counter, header, body), &mut tag));
        tag
    }

    /// Decrypts `body` in place, and says whether it is authentic. If not, it must not be used.
    pub fn open(&self, counter: u64, header: &[u8], body: &mut [u8], tag: [u8; TAG]) -> bool {
        let (job, mut is_authentic) = (self.job(counter, header, body), false);
        Ocb3::run(&self.0, Open((), job, tag.into(), &mut is_authentic));
        is_authentic
    }

    fn job<'a>(&'a self, counter: u64, header: &'a [u8], body: &'a mut [u8]) -> Job<'a> {
        let mut nonce = Nonce::default();
        nonce[4..].copy_from_slice(&counter.to_be_bytes());
        Job {
            aes: &self.0,
            is_short: header.len().max(body.len()) < SHORT,
            nonce,
            header,
            body,
        }
    }
}

/// rustc puts a method in the codegen unit of its `Self` type. So `work` and the `aes` crate's
/// choice land in the unit of the `ocb3` crate, the only one where the mode can be inlined into them.
trait BesideTheMode {
    #[inline(never)]
    fn run(aes: &Aes128, work: impl BlockCipherEncClosure<BlockSize = U16>) {
        aes.encrypt_with_backend(work);
    }
}

impl BesideTheMode for Ocb3<Aes128> {}

struct Job<'a> {
    aes: &'a Aes128,
    is_short: bool,
    nonce: Nonce<U12>,
    header: &'a [u8],
    body: &'a mut [u8],
}

struct Seal<'a>(Job<'a>, &'a mut [u8; TAG]);

impl BlockSizeUser for Seal<'_> {
    type BlockSize = U16;
}

impl BlockCipherEncClosure for Seal<'_> {
    #[inline(always)]
    fn call<E: BlockCipherEncBackend<BlockSize = U16>>(self, encrypt: &E) {
        let Self(job, tag) = self;
        let cipher = Cipher(encrypt, job.aes);
        let (nonce, header, body) = (&job.nonce, job.header, job.body.into());
        let sealed = match job.is_short {
            true => Mode::<_, 3>::from(cipher).encrypt_inout_detached(nonce, header, body),
            false => Mode::<_, 10>::from(cipher).encrypt_inout_detached(nonce, header, body),
        };
        *tag = sealed.expect("a datagram is under 16 KiB").into();
    }
}

/// It starts with nothing, and then with the choice for encrypting.
struct Open<'a, E>(E, Job<'a>, Tag<U8>, &'a mut bool);

impl<E> BlockSizeUser for Open<'_, E> {
    type BlockSize = U16;
}

impl BlockCipherEncClosure for Open<'_, ()> {
    #[inline(always)]
    fn call<E: BlockCipherEncBackend<BlockSize = U16>>(self, encrypt: &E) {
        (self.1.aes).decrypt_with_backend(Open(encrypt, self.1, self.2, self.3));
    }
}

impl<E: BlockCipherEncBackend<BlockSize = U16>> BlockCipherDecClosure for Open<'_, &E> {
    #[inline(always)]
    fn call<D: BlockCipherDecBackend<BlockSize = U16>>(self, decrypt: &D) {
        let Self(encrypt, job, tag, is_authentic) = self;
        let cipher = Cipher(encrypt, &Decryptor(decrypt));
        let (nonce, header, body) = (&job.nonce, job.header, job.body.into());
        // The two choices are alike, so the other pairs need no code of their own.
        let opened = if const { size_of::<E>() != size_of::<D>() } {
            Mode::<_, 10>::from(job.aes).decrypt_inout_detached(nonce, header, body, &tag)
        } else if job.is_short {
            Mode::<_, 3>::from(cipher).decrypt_inout_detached(nonce, header, body, &tag)
        } else {
            Mode::<_, 10>::from(cipher).decrypt_inout_detached(nonce, header, body, &tag)
        };
        *is_authentic = opened.is_ok();
    }
}

/// The chosen instructions for encrypting, and something that can decrypt.
struct Cipher<'a, E, D>(&'a E, &'a D);

impl<E, D> BlockSizeUser for Cipher<'_, E, D> {
    type BlockSize = U16;
}

impl<E: BlockCipherEncBackend<BlockSize = U16>, D> BlockCipherEncrypt for Cipher<'_, E, D> {
    #[inline(always)]
    fn encrypt_with_backend(&self, work: impl BlockCipherEncClosure<BlockSize = U16>) {
        work.call(self.0);
    }
}

impl<E, D: BlockCipherDecrypt<BlockSize = U16>> BlockCipherDecrypt for Cipher<'_, E, D> {
    #[inline(always)]
    fn decrypt_with_backend(&self, work: impl BlockCipherDecClosure<BlockSize = U16>) {
        self.1.decrypt_with_backend(work);
    }
}

/// The chosen instructions for decrypting.
struct Decryptor<'a, D>(&'a D);

impl<D> BlockSizeUser for Decryptor<'_, D> {
    type BlockSize = U16;
}

impl<D: BlockCipherDecBackend<BlockSize = U16>> BlockCipherDecrypt for Decryptor<'_, D> {
    #[inline(always)]
    fn decrypt_with_backend(&self, work: impl BlockCipherDecClosure<BlockSize = U16>) {
        work.call(self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nonce(counter: u64) -> [u8; 12] {
        *u128::from(counter).to_be_bytes().last_chunk().unwrap()
    }

    #[test]
    fn agrees_with_a_plain_call_and_refuses_any_changed_bit() {
        let mut rng = fastrand::Rng::with_seed(1);
        for length in (0..300).chain([1232, 8192, 9000]) {
            let (key, counter) = (rng.u128(..).to_be_bytes(), rng.u64(..));
            let clear = rng.usize(..50);
            let plain: Vec<_> = (0..clear + length).map(|_| rng.u8(..)).collect();
            let (mut sealed, mut expected) = (plain.clone(), plain[clear..].to_vec());
            let (ocb, (header, body)) = (Ocb::new(&key), sealed.split_at_mut(clear));
            let tag = ocb.seal(counter, header, body);
            let reference = Ocb3::<Aes128, U12, U8>::new(&key.into()).encrypt_inout_detached(
                &nonce(counter).into(),
                header,
                (&mut *expected).into(),
            );
            assert_eq!((&*body, tag), (&*expected, reference.unwrap().into()));

            sealed.extend(tag);
            let open = |mut bytes: Vec<u8>| {
                let (rest, tag) = bytes.split_last_chunk_mut().unwrap();
                let (header, body) = rest.split_at_mut(clear);
                ocb.open(counter, header, body, *tag).then(|| rest.to_vec())
            };
            assert_eq!(open(sealed.clone()), Some(plain));
            let bit = rng.usize(..8 * sealed.len());
            sealed[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(open(sealed), None);
        }
        assert!(!Ocb::new(&[0; 16]).open(0, &[], &mut [0; 20_000], [0; TAG]));
    }
}
