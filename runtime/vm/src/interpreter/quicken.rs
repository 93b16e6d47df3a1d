//! Linking an instruction when it first runs, and rewriting it into one that needs no pool.
//!
//! While its class is being initialised, an instruction stays as it is, so that other threads still wait there.

use std::sync::atomic::{Ordering, fence};

use rjvm_classfile::{Access, BasicType, Constant, InvokeKind};

use super::frame::Frame;
use super::instruction::{Call, Instruction, Op, flag};
use super::slow::{Step, advance, give};
use super::translate::by_size;
use crate::exception::Result;
use crate::known;
use crate::linking::{CallSite, CallTarget, FieldUse, Link};
use crate::metadata::{ClassData, Field, Method};
use crate::objects::{Value, boxing};
use crate::threads::Thread;

pub(super) fn link(thread: &mut Thread, frame: Frame, at: &Instruction) -> Result<Step> {
    at.mark(flag::REACHED);
    let (pool, op) = (frame.body().pool, at.op());
    match op {
        Op::LinkStatic => return link_call(thread, frame, at, InvokeKind::Static),
        Op::LinkSpecial => return link_call(thread, frame, at, InvokeKind::Special),
        Op::LinkVirtual => return link_call(thread, frame, at, InvokeKind::Virtual),
        Op::LinkInterface => return link_call(thread, frame, at, InvokeKind::Interface),
        Op::LinkDynamic => return link_call(thread, frame, at, InvokeKind::Dynamic),
        Op::LinkConstant => link_constant(thread, frame, at)?,
        Op::LinkGetField | Op::LinkPutField | Op::LinkGetStatic | Op::LinkPutStatic => {
            let is_static = matches!(op, Op::LinkGetStatic | Op::LinkPutStatic);
            let usage = FieldUse { is_static, is_write: matches!(op, Op::LinkPutField | Op::LinkPutStatic) };
            let field = pool.link_field(thread, at.c, frame.body().method, usage)?;
            if field.access.contains(Access::VOLATILE) {
                at.mark(flag::VOLATILE);
            }
            if is_static {
                return link_static(thread, frame, field, usage.is_write);
            }
            at.quicken(field_op(field.basic_type, usage.is_write), field.offset);
        }
        Op::LinkNew => {
            let class = pool.resolve_class(thread, at.c)?;
            let object = thread.instantiate(class)?;
            if class.is_initialized() && !class.has_finalizer {
                at.quicken(Op::New, class.id());
            }
            return give(frame, object);
        }
        Op::LinkNewArray => at.quicken(Op::NewArray, pool.resolve_class(thread, at.c)?.array_class(thread)?.id()),
        // Testing null loads no class.
        Op::LinkCheckCast | Op::LinkInstanceOf if frame.object(at.b).is_none() => {
            at.mark(flag::NULL_SEEN);
            return if op == Op::LinkCheckCast { advance(frame) } else { give(frame, false) };
        }
        Op::LinkCheckCast => at.quicken(Op::CheckCast, pool.resolve_class(thread, at.c)?.id()),
        Op::LinkInstanceOf => at.quicken(Op::InstanceOf, pool.resolve_class(thread, at.c)?.id()),
        // Another thread has quickened it meanwhile.
        _ => {}
    }
    Ok(Step::Continue)
}

fn field_op(basic_type: BasicType, is_write: bool) -> Op {
    match (is_write, basic_type) {
        (false, _) => by_size(basic_type, [Op::GetByte, Op::GetChar, Op::GetShort, Op::GetWord, Op::GetLong]),
        (true, BasicType::Boolean) => Op::PutBoolean,
        (true, BasicType::Reference) => Op::PutReference,
        (true, _) => by_size(basic_type, [Op::PutByte, Op::PutShort, Op::PutShort, Op::PutWord, Op::PutLong]),
    }
}

fn link_static(thread: &mut Thread, frame: Frame, field: Field, is_write: bool) -> Result<Step> {
    field.class.initialize(thread)?;
    let at = frame.instruction();
    // The other widths are too rare to have instructions of their own.
    let quick = match field_op(field.basic_type, is_write) {
        Op::GetByte => Some(Op::GetByteAt),
        Op::GetWord => Some(Op::GetWordAt),
        Op::GetLong => Some(Op::GetLongAt),
        Op::PutWord => Some(Op::PutWordAt),
        Op::PutLong => Some(Op::PutLongAt),
        Op::PutReference => Some(Op::PutReferenceAt),
        _ => None,
    };
    if let Some(op) = quick.filter(|_| field.class.is_initialized()) {
        at.quicken(op, field.static_address());
    }
    if !is_write {
        return give(frame, field.class.mirror().get_value(thread, field));
    }
    let basic_type = if field.basic_type == BasicType::Boolean { BasicType::Int } else { field.basic_type };
    // SAFETY: the code is verified, so the register holds a value of the field's type.
    let value = unsafe { Value::from_bits(thread, frame.get(at.a), basic_type) };
    field.class.mirror().set_value(thread, field, value);
    if at.has(flag::VOLATILE) {
        fence(Ordering::SeqCst);
    }
    advance(frame)
}

fn link_constant(thread: &mut Thread, frame: Frame, at: &Instruction) -> Result<()> {
    let pool = frame.body().pool;
    if let Constant::Class(_) = pool.constants().get(at.c) {
        at.quicken(Op::Const, pool.resolve_class(thread, at.c)?.mirror_ref().bits());
        return Ok(());
    }
    let root = pool.resolve_constant(thread, at.c)?;
    if pool.constants().loadable_kind(at.c) == rjvm_classfile::Kind::Reference {
        at.quicken(Op::GetWordAt, root.address());
    } else {
        let boxed = root.get(thread).and_then(|boxed| boxing::unboxed(thread, boxed));
        let bits = boxed.expect("a primitive dynamic constant is boxed").1.to_bits();
        at.y.store((bits >> 32) as u32, Ordering::Relaxed);
        at.quicken(Op::Const, bits as u32);
    }
    Ok(())
}

fn link_call(thread: &mut Thread, frame: Frame, at: &Instruction, kind: InvokeKind) -> Result<Step> {
    let site = CallSite { body: frame.body(), bci: frame.bci(), kind, index: at.c };
    let (op, x) = match site.link(thread)? {
        CallTarget::Direct(method) if method.is_static() => {
            method.class.initialize(thread)?;
            if !method.class.is_initialized() {
                return Ok(Step::Call(method));
            }
            (Op::CallStatic, method.id())
        }
        CallTarget::Direct(method) if method.class == known::OBJECT.loaded() && method.is_constructor() => {
            (Op::CallNothing, 0)
        }
        CallTarget::Direct(method) if site.needs_own_receiver(method) => (Op::CallOwn, method.id()),
        CallTarget::Direct(method) => (Op::CallDirect, method.id()),
        CallTarget::Virtual(method) => {
            (Op::CallVirtual, (ClassData::VTABLE_OFFSET + method.vtable_slot as usize * size_of::<Method>()) as u32)
        }
        CallTarget::Interface(method) => (Op::CallInterface, method.id()),
        CallTarget::Linked(Link { adapter, appendix: None }) => {
            (if adapter.is_static() { Op::CallStatic } else { Op::CallDirect }, adapter.id())
        }
        CallTarget::Linked(Link { adapter, appendix: Some(appendix) }) => {
            // SAFETY: the instruction is a call.
            unsafe { Call::at(at) }.appendix.store(appendix.address(), Ordering::Relaxed);
            (Op::CallWithAppendix, adapter.id())
        }
    };
    at.quicken(op, x);
    Ok(Step::Continue)
}
