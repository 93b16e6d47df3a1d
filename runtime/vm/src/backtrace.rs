//! The record of a stack that a `Throwable` keeps: an `int[]` with a body and a bytecode index for each frame.
//!
//! If any of those bodies could be freed, the record is an `Object[]` with that array and then an anchor for each cohort.

use std::ops::ControlFlow;

use rjvm_classfile::BasicType;
use smallvec::SmallVec;

use crate::exception::Result;
use crate::interpreter::Body;
use crate::known::{self, KnownField};
use crate::metadata::Pool;
use crate::objects::Handle;
use crate::stack::{self, JavaFrame};
use crate::threads::Thread;

/// HotSpot's `MaxJavaStackTraceDepth`.
pub const MAX_DEPTH: usize = 1024;

/// In place of the first pair, when the frame that threw is hidden: what it was doing must not be described.
const HIDDEN_TOP: [u32; 2] = [0, 0];

pub static BACKTRACE: KnownField = KnownField::new("java/lang/Throwable", "backtrace");
static DEPTH: KnownField = KnownField::new("java/lang/Throwable", "depth");

/// As `Throwable.fillInStackTrace`: the frames that make the throwable are left out.
pub fn fill_in(thread: &mut Thread, throwable: Handle) -> Result<()> {
    let max_depth = crate::vm().options.max_trace_depth;
    if max_depth == 0 {
        return Ok(());
    }
    let class = throwable.class();
    let mut words: Vec<u32> = Vec::with_capacity(64);
    let mut makers = &["fillInStackTrace", "<init>"][..];
    let (mut depth, mut held) = (0, SmallVec::<[Pool; 8]>::new());
    stack::walk(thread, |frame| {
        let method = frame.method();
        while let [maker, rest @ ..] = makers {
            if method.name.is(maker) && class.is_subtype_of(method.class) {
                return ControlFlow::Continue(());
            }
            makers = rest;
        }
        if !method.is_hidden() {
            words.extend([frame.body.id(), frame.bci]);
            depth += 1;
            let cohort = frame.body.pool.cohort();
            if cohort.is_some() && held.iter().rev().all(|other| other.cohort() != cohort) {
                held.push(frame.body.pool);
            }
        } else if words.is_empty() {
            words.extend(HIDDEN_TOP);
        }
        if depth < max_depth { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let mut record = thread.new_primitive_array(BasicType::Int, &words)?;
    if !held.is_empty() {
        let element = |thread: &mut Thread, index: usize| {
            Ok(index.checked_sub(1).map_or(record, |index| held[index].anchor(thread)))
        };
        record = thread.new_object_array(known::OBJECT.loaded(), 0..held.len() + 1, element)?;
    }
    throwable.set_object(thread, BACKTRACE.get(), record);
    throwable.set(DEPTH.get(), depth as i32);
    Ok(())
}

fn entries(thread: &mut Thread, record: Handle) -> impl Iterator<Item = Option<JavaFrame>> {
    let has_anchors = record.class().element_type() == Some(BasicType::Reference);
    let record = has_anchors.then(|| record.element(thread, 0)).flatten().unwrap_or(record);
    // SAFETY: `fill_in` wrote the ids of bodies, and Java code cannot reach the array.
    let frame = |&[id, bci]: &[u32; 2]| Some(JavaFrame { body: unsafe { Body::from_id(id) }?, bci });
    record.elements::<u32>(thread).as_chunks().0.iter().map(frame)
}

/// The frames in a throwable's `backtrace` field, newest first.
pub fn frames(thread: &mut Thread, record: Handle) -> Vec<JavaFrame> {
    entries(thread, record).flatten().collect()
}

/// The frame in which the throwable was made, unless that is hidden.
pub fn origin(thread: &mut Thread, record: Handle) -> Option<JavaFrame> {
    entries(thread, record).next()?
}

pub(crate) fn copy(thread: &mut Thread, from: Handle, to: Handle) {
    let record = from.get_object(thread, BACKTRACE.get());
    to.set_object(thread, BACKTRACE.get(), record);
    to.set(DEPTH.get(), from.get::<i32>(DEPTH.get()));
}
