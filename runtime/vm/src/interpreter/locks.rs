//! Structured locking (JVMS 2.11.10): a method releases the locks that it takes, and no others.
//!
//! Compilers' output is seen to obey when it is translated, and pays nothing. Any other method keeps the objects that it
//! has locked in a list in its last register, and is never compiled.

use rjvm_classfile::{BinaryOp, Flow, Instruction as Bytecode, Kind, MethodBody};

use super::frame::{Frame, HEADER_SLOTS};
use crate::exception::{Exception, Result, Thrown};
use crate::known;
use crate::objects::Handle;
use crate::threads::{Thread, monitor};

const MONITORENTER: u8 = 0xc2;
const MONITOREXIT: u8 = 0xc3;

/// A node of the list is an array of these two.
const OBJECT: usize = 0;
const REST: usize = 1;

/// Whether each instruction is always reached with the same number of locks, and every way out with none.
pub(super) fn is_balanced(body: &MethodBody<'_>) -> bool {
    let code = body.code;
    if memchr::memchr2(MONITORENTER, MONITOREXIT, code.bytecode).is_none()
        || !code.instructions().any(|(_, bytecode)| matches!(bytecode, Bytecode::MonitorEnter | Bytecode::MonitorExit))
    {
        return true;
    }
    let flow = Flow::of(body);
    let mut depths = vec![None; flow.blocks().len()];
    let mut pending = vec![(0, 0_u32)];
    while let Some((index, mut depth)) = pending.pop() {
        match depths[index].replace(depth) {
            Some(known) if known == depth => continue,
            Some(_) => return false,
            None => {}
        }
        let block = flow.blocks()[index];
        let mut thrown_at = None;
        for (_, bytecode) in code.instructions_in(block.start, block.end) {
            if can_throw(&bytecode) && thrown_at.replace(depth) != Some(depth) {
                let mut is_caught = false;
                for handler in code.handlers().filter(|handler| handler.covers(block.start)) {
                    pending.push((flow.block_at(handler.handler), depth));
                    is_caught = handler.catch_type == 0;
                    if is_caught {
                        break;
                    }
                }
                if !is_caught && depth != 0 {
                    return false;
                }
            }
            match bytecode {
                Bytecode::MonitorEnter => depth += 1,
                Bytecode::MonitorExit if depth == 0 => return false,
                Bytecode::MonitorExit => depth -= 1,
                Bytecode::Return(_) if depth != 0 => return false,
                _ => {}
            }
        }
        pending.extend(flow.successors(index).iter().map(|&next| (next as usize, depth)));
    }
    true
}

/// A `monitorexit` that is paired with a `monitorenter` cannot.
fn can_throw(bytecode: &Bytecode) -> bool {
    use Bytecode::*;
    match bytecode {
        Binary(op, kind) => matches!(op, BinaryOp::Div | BinaryOp::Rem) && matches!(kind, Kind::Int | Kind::Long),
        ArrayLoad(_) | ArrayStore(_) | ArrayLength | NewArray(_) | NewObjectArray(_) | MultiNewArray(..) => true,
        GetStatic(_) | PutStatic(_) | GetField(_) | PutField(_) | Invoke(..) | Ldc(_) | New(_) => true,
        Throw | CheckCast(_) | InstanceOf(_) | MonitorEnter => true,
        _ => false,
    }
}

/// Where a frame of this size keeps its list.
pub(super) fn list_register(frame_size: u16) -> u16 {
    frame_size - HEADER_SLOTS as u16 - 1
}

/// The frame's locked objects, the newest first.
fn held(thread: &mut Thread, frame: Frame) -> Vec<Handle> {
    let mut node = frame.object(list_register(frame.body().frame_size)).map(|node| thread.handle(node));
    let mut objects = Vec::new();
    while let Some(current) = node {
        objects.extend(current.element(thread, OBJECT));
        node = current.element(thread, REST);
    }
    objects
}

fn set_list(frame: Frame, list: Option<Handle>) {
    frame.set(list_register(frame.body().frame_size), list.map_or(0, |node| node.raw().bits().into()));
}

fn prepend(thread: &mut Thread, object: Handle, rest: Option<Handle>) -> Result<Option<Handle>> {
    thread.new_object_array(known::OBJECT.loaded(), [Some(object), rest], |_, element| Ok(element)).map(Some)
}

fn misuse(thread: &mut Thread) -> Thrown {
    thread.throw_without_message(Exception::IllegalMonitorStateException)
}

pub(super) fn enter(thread: &mut Thread, frame: Frame, object: Handle) -> Result<()> {
    let rest = frame.object(list_register(frame.body().frame_size)).map(|node| thread.handle(node));
    let list = prepend(thread, object, rest)?;
    monitor::enter(thread, object);
    set_list(frame, list);
    Ok(())
}

pub(super) fn exit(thread: &mut Thread, frame: Frame, object: Handle) -> Result<()> {
    let mut objects = held(thread, frame);
    let position = objects.iter().position(|other| other.is_same(object)).ok_or_else(|| misuse(thread))?;
    objects.remove(position);
    let list = objects.into_iter().rev().try_fold(None, |rest, object| prepend(thread, object, rest))?;
    set_list(frame, list);
    monitor::exit(thread, object)
}

/// Before a return.
pub(super) fn check_released(thread: &mut Thread, frame: Frame) -> Result<()> {
    if held(thread, frame).is_empty() { Ok(()) } else { Err(misuse(thread)) }
}

/// For a frame that an exception is leaving. If it still has locks, an error takes the exception's place.
pub(super) fn release_all(thread: &mut Thread, frame: Frame) {
    thread.scope(|thread| {
        let objects = held(thread, frame);
        set_list(frame, None);
        for &object in &objects {
            // Native code may have unlocked it, which the error below covers.
            thread.take_exception();
            let _ = monitor::exit(thread, object);
        }
        if !objects.is_empty() {
            let _ = misuse(thread);
        }
    });
}
