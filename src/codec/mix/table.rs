//! The kernel's tables, without bounds checks. With them the hot loops run out of registers.
//! All of `mix`'s unsafe code is here.

use std::cell::Cell;

use fearless_simd::{prelude::*, u32x8};

use super::group::LANES;

/// A table whose length is a power of two, so that the top bits of any hash lie within it.
pub(super) struct Table<'a, T> {
    entries: &'a [T],
    shift: u32,
}

impl<'a, T> Table<'a, T> {
    #[inline(always)]
    pub fn new(entries: &'a [T]) -> Self {
        assert!(entries.len().is_power_of_two() && (2..1 << 27).contains(&entries.len()));
        const { assert!(size_of::<T>().is_power_of_two() && size_of::<T>() <= 16) };
        Self {
            entries,
            shift: 32 - entries.len().trailing_zeros(),
        }
    }

    /// The entries that eight hashes choose.
    #[inline(always)]
    pub fn find<S: Simd>(&self, hashes: u32x8<S>) -> Found<'a, T> {
        let offsets = ((hashes >> self.shift) << Found::<T>::SCALE).to_array();
        Found {
            entries: self.entries,
            offsets,
        }
    }
}

impl<'a, T> Table<'a, Cell<T>> {
    #[inline(always)]
    pub fn writable(entries: &'a mut [T]) -> Self {
        Self::new(Cell::from_mut(entries).as_slice_of_cells())
    }
}

/// Eight entries of a [`Table`].
pub(super) struct Found<'a, T> {
    entries: &'a [T],
    /// Each entry's place, shifted up by `SCALE`.
    offsets: [u32; LANES],
}

impl<T> Copy for Found<'_, T> {}

impl<T> Clone for Found<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T> Found<'a, T> {
    /// An address can scale an index by at most 8.
    const SCALE: u32 = (size_of::<T>() > 8) as u32;

    #[inline(always)]
    pub fn get(&self, lane: usize) -> &'a T {
        let offset = match size_of::<T>() {
            ..=8 => self.offsets[lane],
            _ => spilled(&self.offsets[lane]),
        };
        // SAFETY: `Table::find` made each offset from a place below the length of `entries`.
        unsafe {
            &*self
                .entries
                .as_ptr()
                .byte_add(offset as usize * (size_of::<T>() >> Self::SCALE))
        }
    }
}

/// Whether [`prefetch`] does anything.
pub(super) const HAS_PREFETCH: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// Starts to bring an entry into the cache.
#[inline(always)]
pub(super) fn prefetch<T>(entry: &T) {
    let address = std::ptr::from_ref(entry).cast::<i8>();
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch cannot fault, and every x86-64 CPU has SSE.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address);
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a prefetch cannot fault, and changes no state that the program sees.
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    _ = address;
}

/// Reads a lane of a vector through memory, which is cheaper than moving each to a register.
#[inline(always)]
pub(super) fn spilled<T: Copy>(lane: &T) -> T {
    // SAFETY: a reference is valid to read.
    unsafe { std::ptr::read_volatile(lane) }
}

/// A table that wraps around, with `SPARE` more entries after its end.
pub(super) struct Ring<'a, T, const SPARE: usize> {
    entries: &'a mut [T],
    mask: usize,
}

impl<'a, T: Copy, const SPARE: usize> Ring<'a, T, SPARE> {
    #[inline(always)]
    pub fn new(entries: &'a mut [T], bits: u8) -> Self {
        let mask = (1 << bits) - 1;
        assert!(mask + SPARE < entries.len());
        Self { entries, mask }
    }

    #[inline(always)]
    pub fn reborrow(&mut self) -> Ring<'_, T, SPARE> {
        Ring {
            entries: self.entries,
            mask: self.mask,
        }
    }

    #[inline(always)]
    pub fn mask(&self) -> usize {
        self.mask
    }

    pub fn entries(&self) -> &[T] {
        self.entries
    }

    /// `N` entries, from `SKIP` after `position`.
    #[inline(always)]
    pub fn read<const SKIP: usize, const N: usize>(&self, position: usize) -> [T; N] {
        const { assert!(SKIP + N <= SPARE + 1) };
        // SAFETY: the last entry read is at most at `mask + SPARE`, which `new` checked.
        unsafe {
            *self
                .entries
                .as_ptr()
                .add((position & self.mask) + SKIP)
                .cast()
        }
    }

    /// Sets `N` entries, from `SKIP` after `position`.
    #[inline(always)]
    pub fn write<const SKIP: usize, const N: usize>(&mut self, position: usize, entries: [T; N]) {
        const { assert!(SKIP + N <= SPARE + 1) };
        // SAFETY: the last entry written is at most at `mask + SPARE`, which `new` checked.
        unsafe {
            *self
                .entries
                .as_mut_ptr()
                .add((position & self.mask) + SKIP)
                .cast() = entries
        };
    }

    /// Appends the `count` entries from `skip` after `position`, around the end.
    pub fn copy_out(&self, skip: usize, mut position: usize, mut count: usize, out: &mut Vec<T>) {
        while count > 0 {
            let start = position & self.mask;
            let length = count.min(self.mask + 1 - start);
            out.extend_from_slice(&self.entries[skip + start..][..length]);
            (position, count) = (start + length, count - length);
        }
    }

    /// The reverse of [`Self::copy_out`].
    pub fn copy_in(&mut self, skip: usize, mut position: usize, mut entries: &[T]) {
        while !entries.is_empty() {
            let start = position & self.mask;
            let (now, later) = entries.split_at(entries.len().min(self.mask + 1 - start));
            self.entries[skip + start..][..now.len()].copy_from_slice(now);
            (position, entries) = (start + now.len(), later);
        }
    }
}

/// Three rings of bytes that are read and written together. With a stride of 0 they are all one.
pub(super) struct Rings<'a, const SPARE: usize> {
    entries: &'a mut [u8],
    mask: usize,
    stride: usize,
}

impl<'a, const SPARE: usize> Rings<'a, SPARE> {
    /// Takes `count` rings, which is 1 or 3, from the start of `entries`.
    #[inline(always)]
    pub fn new(entries: &'a mut [u8], bits: u8, count: usize) -> Self {
        let length = (1 << bits) + SPARE;
        let stride = if count == 1 { 0 } else { length };
        Self {
            entries: &mut entries[..length + 2 * stride],
            mask: (1 << bits) - 1,
            stride,
        }
    }

    #[inline(always)]
    pub fn reborrow(&mut self) -> Rings<'_, SPARE> {
        Rings {
            entries: self.entries,
            ..*self
        }
    }

    #[inline(always)]
    pub fn mask(&self) -> usize {
        self.mask
    }

    #[inline(always)]
    pub fn each(&mut self) -> impl Iterator<Item = Ring<'_, u8, SPARE>> {
        let mask = self.mask;
        let rings = self.entries.chunks_mut(mask + 1 + SPARE);
        rings.map(move |entries| Ring { entries, mask })
    }

    /// `N` bytes of each, from `SKIP` after `position`.
    #[inline(always)]
    pub fn read<const SKIP: usize, const N: usize>(&self, position: usize) -> [[u8; N]; 3] {
        const { assert!(SKIP + N <= SPARE + 1) };
        // SAFETY: the last byte read is at most at `mask + SPARE + 2 * stride`, which `new` checked.
        unsafe {
            let first = self.entries.as_ptr().add((position & self.mask) + SKIP);
            let (second, third) = (first.add(self.stride), first.add(2 * self.stride));
            [*first.cast(), *second.cast(), *third.cast()]
        }
    }

    /// Sets `N` bytes of each, from `SKIP` after `position`.
    #[inline(always)]
    pub fn write<const SKIP: usize, const N: usize>(&mut self, position: usize, new: [[u8; N]; 3]) {
        const { assert!(SKIP + N <= SPARE + 1) };
        // SAFETY: as in `read`.
        unsafe {
            let first = self.entries.as_mut_ptr().add((position & self.mask) + SKIP);
            *first.cast() = new[0];
            *first.add(self.stride).cast() = new[1];
            *first.add(2 * self.stride).cast() = new[2];
        }
    }
}

/// A table that the top bits of a hash choose from, at another size.
pub(super) fn resampled<T: Copy>(table: &[T], bits: u8) -> Box<[T]> {
    let place = |place: u64| ((place * table.len() as u64) >> bits) as usize;
    (0..1 << bits).map(|new| table[place(new)]).collect()
}
