//! The objects that C holds. A `*mut T` that C is given points to a [`Slot<T>`].

use std::any::{TypeId, type_name};
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use crate::argument::{self, invalid, null};
use crate::status::{Failure, PgtpStatus, Result, guard};

const IDLE: u8 = 0;
const BUSY: u8 = 1;
const BROKEN: u8 = 2;

#[repr(C)]
struct Slot<T> {
    label: Label,
    value: T,
}

struct Label {
    kind: TypeId,
    /// Catches a callback that calls back in, and use after a panic. It is no lock.
    state: AtomicU8,
}

pub fn new<T: 'static>(value: T) -> *mut T {
    let label = Label {
        kind: TypeId::of::<T>(),
        state: IDLE.into(),
    };
    Box::into_raw(Box::new(Slot { label, value })).cast()
}

/// The body of a call that makes a handle.
pub unsafe fn create<T: 'static>(
    place: *mut *mut T,
    name: &str,
    make: impl FnOnce() -> Result<T>,
) -> PgtpStatus {
    guard(|| {
        let place = argument::result(place, name)?;
        *place = new(make()?);
        Ok(())
    })
}

#[inline]
unsafe fn state<'a, T: 'static>(handle: *const T, name: &str) -> Result<&'a AtomicU8> {
    // SAFETY: a live handle of any type starts with a label.
    match unsafe { handle.cast::<Label>().as_ref() } {
        Some(label) if label.kind == TypeId::of::<T>() => Ok(&label.state),
        Some(_) => Err(wrong_type(name, type_name::<T>())),
        None => Err(null(name)),
    }
}

#[inline]
unsafe fn idle<'a, T: 'static>(handle: *const T, name: &str) -> Result<&'a AtomicU8> {
    let state = state(handle, name)?;
    match state.load(Relaxed) {
        IDLE => Ok(state),
        other => Err(unusable(name, other)),
    }
}

#[cold]
fn wrong_type(name: &str, path: &str) -> Failure {
    let wanted = path.rsplit(':').next().unwrap_or(path);
    invalid(format_args!("`{name}` is not a {wanted}"))
}

#[cold]
fn unusable(name: &str, state: u8) -> Failure {
    match state {
        BUSY => PgtpStatus::ErrorState.because(format_args!("another call is using `{name}`")),
        _ => PgtpStatus::ErrorInternal.because(format_args!("an earlier fault broke `{name}`")),
    }
}

#[inline]
pub unsafe fn shared<'a, T: 'static>(handle: *const T, name: &str) -> Result<&'a T> {
    idle(handle, name)?;
    // SAFETY: the label shows a `Slot<T>` that no call is changing.
    Ok(unsafe { &(*handle.cast::<Slot<T>>()).value })
}

pub unsafe fn optional<'a, T: 'static>(handle: *const T, name: &str) -> Result<Option<&'a T>> {
    let given = !handle.is_null();
    given.then(|| shared(handle, name)).transpose()
}

#[inline]
pub unsafe fn exclusive<'a, T: 'static>(handle: *mut T, name: &str) -> Result<Exclusive<'a, T>> {
    let state = idle(handle, name)?;
    state.store(BUSY, Relaxed);
    // SAFETY: the label shows a `Slot<T>`, and keeps other calls out until the loan ends.
    let value = unsafe { &mut (*handle.cast::<Slot<T>>()).value };
    Ok(Exclusive { state, value })
}

/// Does nothing to a handle of another type, or one in use.
pub unsafe fn free<T: 'static>(handle: *mut T) {
    guard(|| {
        if !handle.is_null() && state(handle, "handle")?.load(Relaxed) != BUSY {
            // SAFETY: `new` made this box, and the caller gives it up.
            drop(unsafe { Box::from_raw(handle.cast::<Slot<T>>()) });
        }
        Ok(())
    });
}

/// The loan of a handle to one call. A panic may leave the value half changed, so it breaks it.
pub struct Exclusive<'a, T> {
    state: &'a AtomicU8,
    value: &'a mut T,
}

impl<T> Drop for Exclusive<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let state = if std::thread::panicking() {
            BROKEN
        } else {
            IDLE
        };
        self.state.store(state, Relaxed);
    }
}

impl<T> Deref for Exclusive<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value
    }
}

impl<T> DerefMut for Exclusive<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.value
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;
    use std::rc::Rc;

    use super::*;
    use crate::status::pgtp_last_error;

    #[test]
    fn a_panic_is_an_error_and_leaves_the_handle_fit_only_to_free() {
        let witness = Rc::new(());
        let handle = new(witness.clone());
        // SAFETY: the handle is live until the last line, and no error replaces a text being read.
        unsafe {
            let status = guard(|| {
                let _loan = exclusive(handle, "it")?;
                panic!("index {} is out of range", Rc::strong_count(&witness));
            });
            assert_eq!(status, PgtpStatus::ErrorInternal);
            let text = CStr::from_ptr(pgtp_last_error());
            assert_eq!(text, c"a fault in pgtp: index 2 is out of range");

            let status = guard(|| exclusive(handle, "it").map(drop));
            assert_eq!(status, PgtpStatus::ErrorInternal);
            let text = CStr::from_ptr(pgtp_last_error());
            assert_eq!(text, c"an earlier fault broke `it`");
            free(handle);
        }
        assert_eq!(Rc::strong_count(&witness), 1);
    }
}
