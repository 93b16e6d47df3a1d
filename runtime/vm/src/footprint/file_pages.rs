//! Unmapping the pages of the JDK's image and of the cache's packs, most of which are read once.
//!
//! The kernel maps 64 KiB around each byte that is read, and leaves it mapped. The pages stay in its page cache, so one that
//! is needed again costs only a minor fault.

use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread::Thread;
use std::time::{Duration, Instant};

use memmap2::Mmap;
use parking_lot::Mutex;
use rjvm_heap::layout::{KIB, MIB, PAGE_SIZE};

/// Less is not worth a round.
const LEAST_GROWTH: usize = 3 * MIB;

/// Mapping a MiB again takes about 65 µs, so this pause after unmapping it bounds the cost to a sixtieth of the time.
const PAUSE_PER_MIB: Duration = Duration::from_millis(4);
/// While a large process grows, these pages add to its peak. That cannot go on for long, so it may cost a twelfth.
const PAUSE_PER_MIB_AT_PEAK: Duration = Duration::from_micros(700);
const LARGE_PROCESS: usize = 128 * MIB;
/// It counts as growing for this long after its other memory has passed its peak by a MiB.
const GROWTH_TIME: Duration = Duration::from_millis(150);
/// Quiet time counts towards later pauses, up to this much.
const MOST_CREDIT: Duration = Duration::from_secs(2);

/// While there is no growth, it looks less often as the run gets older.
const SHORTEST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// So many reads in different places can map a MiB.
const READS_PER_WAKE_UP: u32 = 16;

static RELEASER: OnceLock<Thread> = OnceLock::new();
static READS: AtomicU32 = AtomicU32::new(0);
static KEPT: Mutex<Vec<FilePages<'static>>> = Mutex::new(Vec::new());

/// The whole of a shared mapping of a file.
#[derive(Clone, Copy)]
pub(crate) struct FilePages<'a> {
    start: usize,
    size: usize,
    mapping: PhantomData<&'a [u8]>,
}

impl<'a> FilePages<'a> {
    pub fn of(map: &'a Mmap) -> Self {
        Self { start: map.as_ptr().addr(), size: map.len(), mapping: PhantomData }
    }

    pub fn release(self) {
        // SAFETY: the next read of a page gets the same bytes from the file.
        unsafe { libc::madvise(self.start as *mut _, self.size, libc::MADV_DONTNEED) };
    }
}

impl FilePages<'static> {
    /// Keeps the file mapped for good, and has its pages released now and then.
    pub fn keep(map: Mmap) -> &'static [u8] {
        // SAFETY: it is such a mapping.
        unsafe { Self::keep_raw(Box::leak(Box::new(map))) }
    }

    /// # Safety
    /// The bytes are a shared mapping of a file.
    pub unsafe fn keep_raw(bytes: &'static [u8]) -> &'static [u8] {
        KEPT.lock().push(Self { start: bytes.as_ptr().addr(), size: bytes.len(), mapping: PhantomData });
        bytes
    }
}

struct Resident {
    of_files: usize,
    other: usize,
}

fn resident() -> Option<Resident> {
    let counts = std::fs::read_to_string("/proc/self/statm").ok()?;
    let size = |column: usize| Some(counts.split(' ').nth(column)?.parse::<usize>().ok()? * PAGE_SIZE);
    Some(Resident { of_files: size(2)?, other: size(1)?.saturating_sub(size(2)?) })
}

/// Once a program has shown that it does some work.
pub(crate) fn start_releasing() {
    let started = std::thread::Builder::new().name("file pages".into()).stack_size(64 * KIB).spawn(release_for_ever);
    let _ = started.map(|started| RELEASER.set(started.thread().clone()));
}

/// A burst of reads after a quiet time, such as a server's first requests, must not wait for the next look.
pub(crate) fn note_read() {
    if READS.fetch_add(1, Relaxed).is_multiple_of(READS_PER_WAKE_UP) {
        RELEASER.get().inspect(|releaser| releaser.unpark());
    }
}

fn release_for_ever() -> Option<()> {
    let (mut least, mut quiet_pause, mut paid_until) = (0, SHORTEST_PAUSE, Instant::now());
    let (mut peak, mut grows_until) = (LARGE_PROCESS, Instant::now());
    loop {
        let Resident { of_files: before, other } = resident()?;
        if other >= peak + MIB {
            (peak, grows_until) = (other, Instant::now() + GROWTH_TIME);
        }
        if before < least + LEAST_GROWTH {
            quiet_pause =
                (quiet_pause * 2).min(crate::vm().started.elapsed() / 16).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            std::thread::sleep(SHORTEST_PAUSE);
            std::thread::park_timeout(quiet_pause - SHORTEST_PAUSE);
        } else {
            KEPT.lock().clone().into_iter().for_each(FilePages::release);
            (least, quiet_pause) = (resident()?.of_files, SHORTEST_PAUSE);
            let pause_per_mib = if Instant::now() < grows_until { PAUSE_PER_MIB_AT_PEAK } else { PAUSE_PER_MIB };
            paid_until += paid_until.elapsed().saturating_sub(MOST_CREDIT);
            paid_until += pause_per_mib * (before.saturating_sub(least) / MIB) as u32;
            std::thread::sleep(SHORTEST_PAUSE.max(paid_until.duration_since(Instant::now())));
        }
    }
}
