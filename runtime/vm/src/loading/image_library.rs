//! Classes that `jlink --compress` has packed. The JDK's `libjimage` knows each of the methods that it may have used.

use std::ffi::{CStr, CString, c_char, c_void};
use std::mem::transmute;
use std::os::unix::ffi::OsStringExt;
use std::sync::LazyLock;

use crate::{fatal, vm};

// The functions of `jimage.hpp`. An image is a pointer, and a location is 0 for a missing resource.
type Open = unsafe extern "C" fn(path: *const c_char, error: *mut i32) -> usize;
type Find =
    unsafe extern "C" fn(usize, module: *const c_char, *const c_char, name: *const c_char, size: *mut i64) -> i64;
type Get = unsafe extern "C" fn(usize, location: i64, buffer: *mut u8, size: i64) -> i64;

struct Reader {
    image: usize,
    find: Find,
    get: Get,
}

static READER: LazyLock<Reader> = LazyLock::new(|| {
    Reader::open().unwrap_or_else(|| fatal(format_args!("the JDK's libjimage cannot open its compressed lib/modules")))
});

impl Reader {
    fn open() -> Option<Self> {
        let in_jdk = |file| CString::new(vm().options.jdk.home.join(file).into_os_string().into_vec()).ok();
        let (library, image) = (in_jdk("lib/libjimage.so")?, in_jdk("lib/modules")?);
        // SAFETY: the library is the JDK's, it stays loaded, and its functions have the types above.
        unsafe {
            let library = libc::dlopen(library.as_ptr(), libc::RTLD_LAZY).as_mut()? as *mut c_void;
            let symbol = |name: &CStr| Some(libc::dlsym(library, name.as_ptr())).filter(|address| !address.is_null());
            let image = transmute::<*mut c_void, Open>(symbol(c"JIMAGE_Open")?)(image.as_ptr(), &mut 0);
            let find = transmute::<*mut c_void, Find>(symbol(c"JIMAGE_FindResource")?);
            let get = transmute::<*mut c_void, Get>(symbol(c"JIMAGE_GetResource")?);
            (image != 0).then_some(Self { image, find, get })
        }
    }
}

/// The class file of the class `name` in `module`.
#[cold]
pub(super) fn class(module: &[u8], name: &[u8]) -> Option<Vec<u8>> {
    /// The library asks for a version and ignores it.
    const VERSION: &CStr = c"9.0";
    let Reader { image, find, get } = *READER;
    let (module, file) = (CString::new(module).ok()?, CString::new([name, b".class"].concat()).ok()?);
    let mut size = 0;
    // SAFETY: the image is open, and the strings end in a zero.
    let location = unsafe { find(image, module.as_ptr(), VERSION.as_ptr(), file.as_ptr(), &mut size) };
    if location == 0 {
        return None;
    }
    let mut bytes = vec![0; usize::try_from(size).ok()?];
    // SAFETY: the buffer has the size that the library gave for this location.
    unsafe { get(image, location, bytes.as_mut_ptr(), size) };
    Some(bytes)
}
