//! The process's resident memory outside the Java heap: giving back what is not in use, and reporting it by part.

pub(crate) mod file_pages;
mod parts;

pub(crate) use self::parts::statistics;

/// Gives the system the pages that `malloc` holds and nothing uses.
pub(crate) fn trim_malloc() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only free memory.
    unsafe {
        libc::malloc_trim(0);
    }
}
