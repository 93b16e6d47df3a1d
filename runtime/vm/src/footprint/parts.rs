//! What `--stats` says of memory.

use std::fs;

use rjvm_heap::layout::{CODE_RANGE, HEAP_END, METADATA_RANGE, MIB};

use crate::metadata::{Arena, Class, ClassData, Method};
use crate::vm;

/// glibc's arenas begin at multiples of this.
const MALLOC_ARENA_SIZE: usize = 64 * MIB;

const PARTS: [&str; 8] = [
    "resident: Java heap",
    "resident: metadata",
    "resident: code",
    "resident: JDK's image",
    "resident: cache",
    "resident: other files",
    "resident: malloc",
    "resident: stacks and other",
];

fn part_of(start: usize, path: &str) -> usize {
    let tests = [
        (CODE_RANGE.end..HEAP_END).contains(&start),
        METADATA_RANGE.contains(&start),
        CODE_RANGE.contains(&start),
        start == vm().image.bytes.as_ptr().addr(),
        path.contains(".pack"),
        path.starts_with('/'),
        path == "[heap]" || start.is_multiple_of(MALLOC_ARENA_SIZE),
    ];
    tests.iter().position(|&holds| holds).unwrap_or(tests.len())
}

/// Of a line of `/proc`, in bytes.
fn amount(line: &str, label: &str) -> Option<usize> {
    Some(line.strip_prefix(label)?.trim().strip_suffix(" kB")?.parse::<usize>().ok()? << 10)
}

fn resident() -> Option<Vec<(&'static str, usize)>> {
    let read = |path| Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned());
    let peak = read("/proc/self/status")?.lines().find_map(|line| amount(line, "VmHWM:"))?;
    let (mut sizes, mut part) = ([0; PARTS.len()], 0);
    for line in read("/proc/self/smaps")?.lines() {
        if let Some(start) = line.split_once('-').and_then(|(start, _)| usize::from_str_radix(start, 16).ok()) {
            part = part_of(start, line.splitn(6, ' ').nth(5).unwrap_or_default().trim_start());
        }
        sizes[part] += amount(line, "Rss:").unwrap_or(0);
    }
    let totals = [("resident at the peak", peak), ("resident now", sizes.iter().sum())];
    Some(totals.into_iter().chain(PARTS.into_iter().zip(sizes)).collect())
}

fn metadata() -> [(&'static str, usize); 4] {
    let classes = crate::loading::all_classes();
    let sum = |size: fn(Class) -> usize| classes.iter().copied().map(size).sum();
    let declarations = |class: Class| {
        size_of::<ClassData>()
            + size_of_val(class.vtable())
            + size_of_val(&*class.methods)
            + size_of_val(&*class.fields)
    };
    let pool = |class: Class| class.pool().map_or(0, |pool| size_of_val(&*pool.cells) + size_of_val(&*pool.offsets));
    let bodies = |class: Class| class.methods.ids().filter_map(Method::existing_body).map(|body| body.size()).sum();
    [
        ("metadata", Arena::total_size()),
        ("metadata: declarations", sum(declarations)),
        ("metadata: constant pools", sum(pool)),
        ("metadata: interpreter code", sum(bodies)),
    ]
}

pub(crate) fn statistics() -> impl Iterator<Item = (&'static str, usize)> {
    metadata().into_iter().chain([("code heap", crate::code_heap::used())]).chain(resident().into_iter().flatten())
}
