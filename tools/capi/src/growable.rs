//! Structs that gain fields at their end. C passes the size that it was built with.

use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use crate::argument::{self, invalid, null};
use crate::status::{PgtpStatus, Result};

/// Refuses what no release's `sizeof` can be, such as an argument that a binding left out.
fn check(size: usize, name: &str) -> Result {
    match size {
        8..=4096 if size.is_multiple_of(8) => Ok(()),
        _ => Err(invalid(format_args!("`{name}` cannot have {size} bytes"))),
    }
}

/// Reads a struct for which any bytes are valid, or none for null. Fields that C lacks are zero.
#[inline]
pub unsafe fn value<T>(pointer: *const T, size: usize, name: &str) -> Result<Option<T>> {
    match pointer.is_null() {
        true => Ok(None),
        // SAFETY: the caller's pointer is valid for `size` bytes.
        false if size == size_of::<T>() => Ok(Some(unsafe { pointer.read() })),
        false => resized(pointer, size, name).map(Some),
    }
}

#[cold]
unsafe fn resized<T>(pointer: *const T, size: usize, name: &str) -> Result<T> {
    check(size, name)?;
    let given = argument::bytes(pointer.cast(), size, name)?;
    let (known, unknown) = given.split_at(size.min(size_of::<T>()));
    // To ignore a field such as `secret` would do harm in silence.
    if unknown.iter().any(|&byte| byte != 0) {
        return Err(PgtpStatus::ErrorUnsupported.because(format_args!(
            "`{name}` sets a field that pgtp {} does not have",
            env!("CARGO_PKG_VERSION")
        )));
    }
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: `known` fits in a `T`, for which any bytes are valid.
    unsafe {
        (value.as_mut_ptr().cast::<u8>()).copy_from(known.as_ptr(), known.len());
        Ok(value.assume_init())
    }
}

/// A result that is being written.
pub enum Output<'a, T> {
    InPlace(&'a mut T),
    /// C's struct has another size, and gets as much as fits when this is dropped.
    Resized(Box<T>, &'a mut [MaybeUninit<u8>]),
}

/// Clears a place for a result, along with any fields that only C knows.
#[inline]
pub unsafe fn result<'a, T: Default>(
    place: *mut T,
    size: usize,
    name: &str,
) -> Result<Output<'a, T>> {
    if size == size_of::<T>() {
        return argument::result(place, name).map(Output::InPlace);
    }
    if place.is_null() {
        return Err(null(name));
    }
    check(size, name)?;
    // SAFETY: the caller's pointer has room for `size` bytes.
    let place = unsafe { std::slice::from_raw_parts_mut(place.cast(), size) };
    place.fill(MaybeUninit::new(0));
    Ok(Output::Resized(Box::default(), place))
}

impl<T> Drop for Output<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Self::Resized(value, place) = self {
            let common = place.len().min(size_of::<T>());
            // SAFETY: both have at least this many bytes.
            unsafe { (place.as_mut_ptr()).copy_from((&raw const **value).cast(), common) };
        }
    }
}

impl<T> Deref for Output<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::InPlace(value) => value,
            Self::Resized(value, _) => value,
        }
    }
}

impl<T> DerefMut for Output<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        match self {
            Self::InPlace(value) => value,
            Self::Resized(value, _) => value,
        }
    }
}
