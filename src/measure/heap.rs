//! Measures heap memory by what dropping a value gives back.
//!
//! Asking the C allocator takes in liblzma's and zstd's memory, and needs no allocator of our own
//! in the user's program. What connections share is not given back, and so is not counted.

use std::hint::black_box;

/// The bytes that dropping `value` frees, if that can be seen. Another thread that allocates
/// meanwhile spoils the figure, so callers take several.
pub(super) fn freed_by<T>(value: T) -> Option<u64> {
    // A program with its own global allocator hides Rust's share from the C one.
    const PROBE: usize = 100_000;
    let probe = observe(black_box(vec![0_u8; PROBE]))?;
    observe(value).filter(|_| (PROBE..PROBE + (64 << 10)).contains(&(probe as usize)))
}

/// Whether [`freed_by`] works in this program.
pub(super) fn is_visible() -> bool {
    (0..10).any(|_| freed_by(()).is_some())
}

fn observe<T>(value: T) -> Option<u64> {
    fill_thread_cache();
    let before = in_use()?;
    drop(value);
    before.wrapping_sub(in_use()?).try_into().ok()
}

/// glibc keeps a few freed chunks of each small size for the thread, and counts them as in use.
/// Once those places are taken, the next to be freed show.
fn fill_thread_cache() {
    for size in (24..=1032).step_by(16) {
        black_box(std::array::from_fn::<_, 32, _>(|_| {
            Vec::<u8>::with_capacity(size)
        }));
    }
}

/// The count wraps, which spoils no difference under 2 GiB. `mallinfo2` would need glibc 2.33.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn in_use() -> Option<i32> {
    // SAFETY: `mallinfo` takes no argument, and reads the allocator's counters under its locks.
    let info = unsafe { libc::mallinfo() };
    Some(info.uordblks.wrapping_add(info.hblkhd))
}

/// Bionic counts mapped blocks in the same field.
#[cfg(target_os = "android")]
fn in_use() -> Option<i32> {
    // SAFETY: as with glibc.
    Some(unsafe { libc::mallinfo() }.uordblks as i32)
}

#[cfg(target_vendor = "apple")]
fn in_use() -> Option<i32> {
    // SAFETY: `mstats` takes no argument, and sums the counters of every zone.
    Some(unsafe { libc::mstats() }.bytes_used as i32)
}

/// Rust allocates from the process's heap. The C runtime may have one of its own.
#[cfg(windows)]
fn in_use() -> Option<i32> {
    use windows_sys::Win32::Foundation::HANDLE;
    use windows_sys::Win32::System::Memory::{
        GetProcessHeap, HeapLock, HeapUnlock, HeapWalk, PROCESS_HEAP_ENTRY,
    };

    const PROCESS_HEAP_ENTRY_BUSY: u16 = 4;
    unsafe extern "C" {
        safe fn _get_heap_handle() -> HANDLE;
    }

    let mut bytes = 0_i32;
    // SAFETY: both heaps last as long as the process, and each is locked while it is walked.
    unsafe {
        let heaps = [GetProcessHeap(), _get_heap_handle()];
        for &heap in &heaps[usize::from(heaps[0] == heaps[1])..] {
            let mut entry = PROCESS_HEAP_ENTRY::default();
            (HeapLock(heap) != 0).then_some(())?;
            while HeapWalk(heap, &mut entry) != 0 {
                if entry.wFlags & PROCESS_HEAP_ENTRY_BUSY != 0 {
                    bytes = bytes.wrapping_add_unsigned(entry.cbData + u32::from(entry.cbOverhead));
                }
            }
            HeapUnlock(heap);
        }
    }
    Some(bytes)
}

/// musl keeps no count.
#[cfg(not(any(
    all(target_os = "linux", target_env = "gnu"),
    target_os = "android",
    target_vendor = "apple",
    windows
)))]
fn in_use() -> Option<i32> {
    None
}
