//! A new file that other users cannot read.

use std::fs::File;
use std::io;
use std::path::Path;

/// Makes a file that only its owner and the machine's administrators can open. An existing file is an
/// error.
#[cfg(not(windows))]
pub fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true).open(path)
}

/// Windows would give the file its folder's access list, and `std` has no way to name another.
#[cfg(windows)]
pub fn create_private(path: &Path) -> io::Result<File> {
    use std::os::windows::ffi::OsStrExt;
    use std::os::windows::io::{HandleOrInvalid, OwnedHandle};
    use std::ptr::null_mut;

    use windows_sys::Win32::Foundation::{GENERIC_WRITE, LocalFree};
    use windows_sys::Win32::Security::Authorization::{
        ConvertStringSecurityDescriptorToSecurityDescriptorW as parse_descriptor, SDDL_REVISION_1,
    };
    use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
    use windows_sys::Win32::Storage::FileSystem::{
        CREATE_NEW, CreateFileW, FILE_FLAG_OPEN_REPARSE_POINT, FILE_SHARE_DELETE, FILE_SHARE_READ,
    };

    // Nothing is inherited. The system, administrators and the owner have full access.
    let access = windows_sys::w!("D:P(A;;FA;;;SY)(A;;FA;;;BA)(A;;FA;;;OW)");
    // This refuses a path with a zero in it.
    let path = std::path::absolute(path)?;
    let path = Vec::from_iter(path.as_os_str().encode_wide().chain([0]));
    let mut security = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        ..Default::default()
    };
    let descriptor = &raw mut security.lpSecurityDescriptor;
    // SAFETY: both texts end in a zero, the descriptor is freed after its last use, and the handle is new.
    unsafe {
        if parse_descriptor(access, SDDL_REVISION_1, descriptor, null_mut()) == 0 {
            return Err(io::Error::last_os_error());
        }
        let handle = HandleOrInvalid::from_raw_handle(CreateFileW(
            path.as_ptr(),
            GENERIC_WRITE,
            FILE_SHARE_READ | FILE_SHARE_DELETE,
            &security,
            CREATE_NEW,
            FILE_FLAG_OPEN_REPARSE_POINT,
            null_mut(),
        ));
        let handle = OwnedHandle::try_from(handle).map_err(|_| io::Error::last_os_error());
        LocalFree(security.lpSecurityDescriptor);
        handle.map(File::from)
    }
}
