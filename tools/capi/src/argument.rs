//! Checks what C passes. Each function's `name` is the argument's, for the error.

use std::ffi::{CStr, c_char, c_void};
use std::fmt::Display;
use std::mem::MaybeUninit;
use std::path::Path;
use std::{ptr, slice};

use pgtp::codec::Direction;

use crate::status::{Failure, PgtpStatus, Result};

/// 0 is false, and all else is true. It has the four bytes that C# and JNA give a `bool` by default.
pub type PgtpBool = u32;

/// Bytes that a handle lends. The call that gives them says for how long.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct PgtpBytes {
    data: *const u8,
    length: usize,
}

impl From<&[u8]> for PgtpBytes {
    fn from(bytes: &[u8]) -> Self {
        Self {
            data: bytes.as_ptr(),
            length: bytes.len(),
        }
    }
}

/// Which way a packet travels.
#[repr(i32)]
#[derive(Clone, Copy)]
pub enum PgtpDirection {
    /// Server to client.
    Down,
    /// Client to server.
    Up,
}

impl Choice for PgtpDirection {
    const ALL: &[Self] = &[Self::Down, Self::Up];
}

impl From<Direction> for PgtpDirection {
    fn from(direction: Direction) -> Self {
        Self::ALL[direction as usize]
    }
}

pub unsafe fn direction(value: MaybeUninit<PgtpDirection>) -> Result<Direction> {
    Ok(Direction::ALL[choice(value, "direction")? as usize])
}

/// An enum of 32 bits that counts from 0. C can pass any number for it, so it arrives wrapped in
/// `MaybeUninit`, which the header does not show.
pub trait Choice: Copy + 'static {
    const ALL: &[Self];
}

/// The value must have come from C, or be initialised.
#[inline]
pub unsafe fn choice<T: Choice>(value: MaybeUninit<T>, name: &str) -> Result<T> {
    const { assert!(size_of::<T>() == size_of::<i32>()) };
    // SAFETY: the sizes are equal, and C has passed an integer.
    let number = unsafe { value.as_ptr().cast::<i32>().read() };
    let known = T::ALL.get(number as usize).copied();
    known.ok_or_else(|| invalid(format_args!("there is no {name} {number}")))
}

pub fn invalid(cause: impl Display) -> Failure {
    PgtpStatus::ErrorArgument.because(cause)
}

#[cold]
pub fn null(name: &str) -> Failure {
    PgtpStatus::ErrorNull.because(format_args!("`{name}` is NULL"))
}

/// Clears a place for a result, so that it holds no junk if the call fails.
#[inline]
pub unsafe fn result<'a, T: Default>(place: *mut T, name: &str) -> Result<&'a mut T> {
    optional_result(place).ok_or_else(|| null(name))
}

#[inline]
pub unsafe fn optional_result<'a, T: Default>(place: *mut T) -> Option<&'a mut T> {
    // SAFETY: the caller's pointer is null or has room for a `T`.
    unsafe { place.cast::<MaybeUninit<T>>().as_mut() }.map(|place| place.write(T::default()))
}

#[inline]
pub unsafe fn value<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: the caller's pointer is null or valid.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

/// A pointer that a slice may have.
#[inline]
fn start<T>(data: *const T, count: usize, name: &str) -> Result<*const T> {
    match data.is_null() {
        // Usually a negative result of `recv`.
        _ if count > isize::MAX as usize / size_of::<T>() => Err(negative_length(name)),
        false => Ok(data),
        true if count == 0 => Ok(ptr::dangling()),
        true => Err(null(name)),
    }
}

#[cold]
fn negative_length(name: &str) -> Failure {
    invalid(format_args!("the length of `{name}` is negative"))
}

#[inline]
pub unsafe fn list<'a, T>(data: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    // SAFETY: the caller's pointer is valid for this many.
    Ok(unsafe { slice::from_raw_parts(start(data, count, name)?, count) })
}

pub unsafe fn results<'a, T>(
    data: *mut T,
    count: usize,
    name: &str,
) -> Result<&'a mut [MaybeUninit<T>]> {
    // SAFETY: the caller's pointer has room for this many.
    Ok(unsafe { slice::from_raw_parts_mut(start(data, count, name)? as _, count) })
}

#[inline]
pub unsafe fn bytes<'a>(data: *const c_void, length: usize, name: &str) -> Result<&'a [u8]> {
    list(data.cast(), length, name)
}

#[inline]
fn overlaps(input: &[u8], start: *const u8, length: usize) -> bool {
    let (own, other) = (input.as_ptr().addr(), start.addr());
    own.max(other) < (own + input.len()).min(other.saturating_add(length))
}

/// The buffer that `input` is decoded into.
#[inline]
pub unsafe fn buffer<'a>(data: *mut c_void, capacity: usize, input: &[u8]) -> Result<&'a mut [u8]> {
    let data = start(data.cast::<u8>(), capacity, "buffer")?;
    if overlaps(input, data, capacity) {
        return Err(invalid("`buffer` overlaps the input"));
    }
    // SAFETY: the caller's pointer has room for this many, and nothing else refers to them.
    Ok(unsafe { slice::from_raw_parts_mut(data.cast_mut(), capacity) })
}

pub unsafe fn text<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    let text = terminated(text, name)?.to_str();
    text.map_err(|_| invalid(format_args!("`{name}` is not UTF-8")))
}

pub unsafe fn path<'a>(path: *const c_char, name: &str) -> Result<&'a Path> {
    #[cfg(unix)]
    let path: &std::ffi::OsStr =
        std::os::unix::ffi::OsStrExt::from_bytes(terminated(path, name)?.to_bytes());
    #[cfg(not(unix))]
    let path = text(path, name)?;
    Ok(Path::new(path))
}

unsafe fn terminated<'a>(text: *const c_char, name: &str) -> Result<&'a CStr> {
    // SAFETY: the caller's text ends with a NUL.
    Ok(unsafe { CStr::from_ptr(start(text, 1, name)?) })
}

/// A text in a struct, cut to fit.
pub fn inline_text<const N: usize>(text: impl Display) -> [c_char; N] {
    let mut place = [0; N];
    for (to, from) in place[..N - 1].iter_mut().zip(text.to_string().bytes()) {
        *to = from as c_char;
    }
    place
}

/// Where a handle writes the bytes that it lends.
#[derive(Default)]
pub struct Scratch(Vec<u8>);

impl Scratch {
    /// What one long packet took beyond this is given back at the next short one.
    const KEPT: usize = 16 << 10;

    /// Lends what `write` makes of `input`.
    #[inline]
    pub fn lend<E: Into<Failure>>(
        &mut self,
        input: &[u8],
        write: impl FnOnce(&mut Vec<u8>) -> std::result::Result<(), E>,
    ) -> Result<PgtpBytes> {
        if overlaps(input, self.0.as_ptr(), self.0.capacity()) {
            return Err(invalid("the input is this handle's own last output"));
        }
        self.0.clear();
        if self.0.capacity() > Self::KEPT.max(4 * input.len()) {
            self.0 = Vec::new();
        }
        write(&mut self.0).map_err(Into::into)?;
        Ok(self.0.as_slice().into())
    }
}
