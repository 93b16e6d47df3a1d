//! A note that a VM is making an image. While it lasts, others do not try, so an image that cannot be kept is not made
//! again on every run.

use std::io::{Read, Write};
use std::time::{SystemTime, UNIX_EPOCH};

use super::errand::Errand;
use crate::{cache, vm};

const LIFE_SECONDS: u64 = 600;

fn note_for(image: &str) -> String {
    format!("{image}.attempt")
}

fn noted_time(note: &str) -> Option<u64> {
    let mut bytes = [0; size_of::<u64>()];
    cache::open_file(note)?.read_exact(&mut bytes).ok().map(|()| u64::from_le_bytes(bytes))
}

/// Says whether to go on. Where not even the note can be kept, no image can.
pub(super) fn begin(image: &str) -> bool {
    let (note, now) = (note_for(image), SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs());
    let is_asked_for = vm().options.cache.fill || Errand::current().is_some();
    if !is_asked_for && noted_time(&note).is_some_and(|time| now.abs_diff(time) < LIFE_SECONDS) {
        return false;
    }
    cache::write_file(&note, |file| file.write_all(&now.to_le_bytes()));
    noted_time(&note).is_some()
}

pub(super) fn end(image: &str) {
    if cache::open_file(image).is_some() {
        cache::remove_file(&note_for(image));
    }
}
