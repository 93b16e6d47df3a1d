//! Address space from Linux: mappings that cost nothing until they are touched.

use std::io;
use std::ops::Range;

pub const PAGE_SIZE: usize = 4096;
pub const HUGE_PAGE_SIZE: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    ReadWrite,
    ReadWriteExecute,
}

impl Protection {
    fn flags(self) -> libc::c_int {
        match self {
            Self::ReadWrite => libc::PROT_READ | libc::PROT_WRITE,
            Self::ReadWriteExecute => libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC,
        }
    }
}

/// Anonymous memory that starts out zero, and is unmapped on drop.
#[derive(Debug)]
#[must_use = "dropping a mapping unmaps it"]
pub struct Mapping {
    start: usize,
    size: usize,
}

/// Maps exactly `range`, which is page-aligned. Fails if any of it is taken.
pub fn reserve(range: Range<usize>, protection: Protection) -> io::Result<Mapping> {
    let mapping = map(range.start, range.len(), protection, libc::MAP_FIXED_NOREPLACE)?;
    // Kernels before 4.17 take the address as a hint.
    if mapping.start == range.start { Ok(mapping) } else { Err(io::ErrorKind::AlreadyExists.into()) }
}

/// Maps `size` bytes, rounded up to whole pages, wherever there is room.
pub fn reserve_anywhere(size: usize, protection: Protection) -> io::Result<Mapping> {
    map(0, size.next_multiple_of(PAGE_SIZE), protection, 0)
}

fn map(address: usize, size: usize, protection: Protection, placement: libc::c_int) -> io::Result<Mapping> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | placement;
    // SAFETY: without MAP_FIXED, mmap replaces nothing.
    let start = unsafe { libc::mmap(address as *mut _, size, protection.flags(), flags, -1, 0) };
    if start == libc::MAP_FAILED {
        Err(io::Error::last_os_error())
    } else {
        Ok(Mapping { start: start as usize, size })
    }
}

impl Mapping {
    #[inline(always)]
    pub fn start(&self) -> usize {
        self.start
    }

    #[inline(always)]
    pub fn end(&self) -> usize {
        self.start + self.size
    }

    pub fn range(&self) -> Range<usize> {
        self.start()..self.end()
    }

    /// Keeps the memory mapped for the rest of the process.
    pub fn leak(self) -> Range<usize> {
        std::mem::ManuallyDrop::new(self).range()
    }

    /// Gives pages back to the system. They read as zero afterwards.
    pub fn release(&self, pages: Range<usize>) {
        crate::page_ahead::withdraw(pages.clone());
        if !self.advise(&pages, libc::MADV_DONTNEED) {
            // SAFETY: the pages belong to this mapping. Locked memory cannot be released, but callers count on zeros.
            unsafe { fill(pages, 0) };
        }
    }

    /// Backs pages with memory now, where the kernel can. Otherwise their first use does.
    pub fn populate(&self, pages: Range<usize>) {
        self.advise(&pages, libc::MADV_POPULATE_WRITE);
    }

    /// Backs the huge page at `start`, which is writable.
    pub(crate) fn back(&self, start: usize) {
        // SAFETY: the pages belong to this mapping.
        unsafe { touch(self.huge_page_at(start)) };
    }

    /// As much of it as belongs to this mapping.
    pub(crate) fn huge_page_at(&self, start: usize) -> Range<usize> {
        let pages = start..self.end().min(start + HUGE_PAGE_SIZE);
        self.check(&pages);
        pages
    }

    /// Asks for huge pages, where the system has them: one fault and one TLB entry instead of 512.
    pub fn prefer_huge_pages(&self, pages: Range<usize>) {
        self.advise(&pages, libc::MADV_HUGEPAGE);
    }

    /// For memory of which little is touched: some systems would otherwise spend a huge page on the first byte.
    pub fn avoid_huge_pages(&self, pages: Range<usize>) {
        self.advise(&pages, libc::MADV_NOHUGEPAGE);
    }

    fn advise(&self, pages: &Range<usize>, advice: libc::c_int) -> bool {
        self.check(pages);
        // SAFETY: the pages belong to this mapping, which hands out addresses and no Rust references.
        pages.is_empty() || unsafe { libc::madvise(pages.start as *mut _, pages.len(), advice) } == 0
    }

    fn check(&self, pages: &Range<usize>) {
        let inside = self.start <= pages.start && pages.end <= self.end();
        assert!(inside && (pages.start | pages.end).is_multiple_of(PAGE_SIZE), "{pages:x?} are not pages of {self:x?}");
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        crate::page_ahead::withdraw(self.range());
        // SAFETY: this value owns the range.
        unsafe { libc::munmap(self.start as *mut _, self.size) };
    }
}

/// Has each page fault, and changes none.
///
/// `MADV_POPULATE_WRITE` would lock the whole address space while the kernel clears a huge page, and so stall any
/// thread that maps memory, as `malloc` often does. A fault locks only its own mapping.
///
/// # Safety
/// The pages are writable.
pub(crate) unsafe fn touch(pages: Range<usize>) {
    for page in pages.step_by(PAGE_SIZE) {
        // SAFETY: other threads' stores are not lost. It is assembly because Rust would make a load of it.
        unsafe { std::arch::asm!("lock or byte ptr [{}], 0", in(reg) page, options(nostack)) };
    }
}

/// Sets every byte of `range`.
///
/// # Safety
/// The range is empty, or writable and used by no one else.
#[inline]
pub(crate) unsafe fn fill(range: Range<usize>, byte: u8) {
    // SAFETY: by the caller's promise.
    unsafe { (range.start as *mut u8).write_bytes(byte, range.len()) };
}

/// Starts loading the cache line of `address`, which need not be mapped.
#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8);
    }
}
