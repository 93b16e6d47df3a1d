//! What a crash report says of the compiler and its code, and keeping cached code from crashing the next run too.

use rjvm_heap::layout::CODE_RANGE;

use super::code::Code;
use super::reuse;
use crate::cache;
use crate::metadata::{MetaCell, Method, MethodData};

static BEING_COMPILED: MetaCell<MethodData> = MetaCell::empty();

pub(super) fn while_compiling<T>(method: Method, compile: impl FnOnce() -> T) -> T {
    BEING_COMPILED.set(method);
    let result = compile();
    BEING_COMPILED.clear();
    result
}

pub fn being_compiled() -> Option<Method> {
    BEING_COMPILED.get()
}

/// Says which compiled method `pc` is in, if any.
pub fn describe_code_at(pc: usize) -> Option<String> {
    let code = code_at(pc)?;
    let origin = if is_cached(code) { ", from the cache, which drops it" } else { "" };
    Some(format!("{}, at byte {}{origin}", code.task, pc - code.start as usize))
}

/// The calling thread has faulted at `pc`. If that is in compiled code, it holds none of the locks that this takes.
pub fn drop_cached_code_at(pc: usize) {
    if let Some(code) = code_at(pc).filter(|&code| is_cached(code)) {
        reuse::note_wrong(code, 0);
        cache::close_at_once();
    }
}

fn code_at(pc: usize) -> Option<Code> {
    CODE_RANGE.contains(&pc).then(|| Code::if_containing(pc))?
}

fn is_cached(code: Code) -> bool {
    code.number == 0
}
