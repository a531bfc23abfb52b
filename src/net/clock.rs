//! A monotonic clock that counts through a system suspend, as the peer's does.

use std::time::Duration;

/// The time since it was started. While one exists, a wait on Windows ends within a millisecond of its
/// time, and not within 15.6.
pub(super) struct Clock(Duration);

impl Clock {
    pub fn start() -> Self {
        // SAFETY: the call takes no memory, and `drop` undoes it.
        #[cfg(windows)]
        unsafe {
            windows_sys::Win32::Media::timeBeginPeriod(1)
        };
        Self(read())
    }

    pub fn now(&self) -> Duration {
        read().saturating_sub(self.0)
    }
}

#[cfg(windows)]
impl Drop for Clock {
    fn drop(&mut self) {
        // SAFETY: the call takes no memory.
        unsafe { windows_sys::Win32::Media::timeEndPeriod(1) };
    }
}

/// On these systems, `Instant` stands still during a suspend.
#[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
pub(super) fn read() -> Duration {
    #[cfg(not(target_vendor = "apple"))]
    const CLOCK: libc::clockid_t = libc::CLOCK_BOOTTIME;
    #[cfg(target_vendor = "apple")]
    const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC_RAW;

    let mut time = std::mem::MaybeUninit::uninit();
    // SAFETY: the call writes one `timespec`, which is read only if it succeeded.
    let time: libc::timespec = unsafe {
        assert_eq!(libc::clock_gettime(CLOCK, time.as_mut_ptr()), 0);
        time.assume_init()
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// On Windows, `Instant` is the performance counter, which goes on.
#[cfg(not(any(target_os = "linux", target_os = "android", target_vendor = "apple")))]
pub(super) fn read() -> Duration {
    use std::sync::LazyLock;
    use std::time::Instant;

    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}
