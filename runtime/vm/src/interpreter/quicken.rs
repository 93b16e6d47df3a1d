//! Linking an instruction when it first runs, and rewriting it into one that needs no pool.
//!
//! While its class is being initialised, an instruction stays as it is, so that other threads still wait there.

use std::sync::atomic::{Ordering, fence};

use rjvm_classfile::{Access, BasicType, Constant, InvokeKind};

use super::Body;
use super::frame::Frame;
use super::instruction::{Call, Instruction, Op, flag};
use super::slow::{Step, advance, give};
use super::translate::by_size;
use crate::exception::Result;
use crate::linking::{CallSite, CallTarget, FieldUse, Link};
use crate::metadata::{Class, Field, Method, Pool};
use crate::objects::{Value, boxing};
use crate::threads::Thread;

/// What an instruction has resolved to, if it cannot be quickened before a class is initialised.
#[derive(Clone, Copy)]
enum Initializing {
    Static(Field),
    New(Class),
    Call(Method),
}

pub(super) fn link(thread: &mut Thread, frame: Frame, at: &Instruction) -> Result<Step> {
    at.mark(flag::REACHED);
    let op = at.op();
    // Testing null loads no class.
    if matches!(op, Op::LinkCheckCast | Op::LinkInstanceOf) && frame.object(at.b).is_none() {
        at.mark(flag::NULL_SEEN);
        return if op == Op::LinkCheckCast { advance(frame) } else { give(frame, false) };
    }
    let Some(target) = resolve(thread, frame.body(), at, op)? else { return Ok(Step::Continue) };
    match target {
        Initializing::Static(field) => field.class.initialize(thread)?,
        Initializing::New(class) => thread.prepare_to_instantiate(class)?,
        Initializing::Call(method) => method.class.initialize(thread)?,
    }
    match target {
        _ if target.try_quicken(at, op) => Ok(Step::Continue),
        Initializing::Static(field) => access_static(thread, frame, field, op == Op::LinkPutStatic),
        Initializing::New(class) => give(frame, thread.new_instance(class)?),
        Initializing::Call(method) => Ok(Step::Call(method)),
    }
}

impl Body {
    /// Links the instructions whose pool entries `is_wanted` accepts, before they run. It initialises no class, and
    /// runs no Java code if those entries are strings, or classes and members that the VM finds by itself.
    pub(crate) fn link_ahead(
        self,
        thread: &mut Thread,
        mut is_wanted: impl FnMut(&mut Thread, u16) -> Result<bool>,
    ) -> Result<()> {
        for (_, at) in self.instructions_from(0).filter(|(_, at)| at.op().is_link()) {
            let op = at.op();
            if is_wanted(thread, at.c)? {
                at.mark(flag::REACHED);
                if let Some(target) = resolve(thread, self, at, op)? {
                    target.try_quicken(at, op);
                }
            }
        }
        Ok(())
    }
}

/// Quickens the instruction, unless that depends on a class's initialisation.
fn resolve(thread: &mut Thread, body: Body, at: &Instruction, op: Op) -> Result<Option<Initializing>> {
    let pool = body.pool;
    if at.has(flag::RESOLVED) {
        // SAFETY: the flag is set below, for an instruction of one of these sorts whose entry is resolved.
        return Ok(unsafe {
            match op {
                Op::LinkGetStatic | Op::LinkPutStatic => pool.resolved(at.c).map(Initializing::Static),
                Op::LinkNew => pool.resolved(at.c).map(Initializing::New),
                Op::LinkStatic => pool.resolved(at.c).map(Initializing::Call),
                _ => None,
            }
        });
    }
    let mut target = None;
    match op {
        Op::LinkStatic => target = link_call(thread, body, at, InvokeKind::Static)?,
        Op::LinkSpecial => target = link_call(thread, body, at, InvokeKind::Special)?,
        Op::LinkVirtual => target = link_call(thread, body, at, InvokeKind::Virtual)?,
        Op::LinkInterface => target = link_call(thread, body, at, InvokeKind::Interface)?,
        Op::LinkDynamic => target = link_call(thread, body, at, InvokeKind::Dynamic)?,
        Op::LinkConstant => link_constant(thread, pool, at)?,
        Op::LinkGetField | Op::LinkPutField | Op::LinkGetStatic | Op::LinkPutStatic => {
            let is_static = matches!(op, Op::LinkGetStatic | Op::LinkPutStatic);
            let usage = FieldUse { is_static, is_write: matches!(op, Op::LinkPutField | Op::LinkPutStatic) };
            let field = pool.link_field(thread, at.c, body.method, usage)?;
            if field.access.contains(Access::VOLATILE) {
                at.mark(flag::VOLATILE);
            }
            if is_static {
                target = Some(Initializing::Static(field));
            } else {
                at.quicken(field_op(field.basic_type, usage.is_write), field.offset);
            }
        }
        Op::LinkNew => target = Some(Initializing::New(pool.resolve_class(thread, at.c)?)),
        Op::LinkNewArray => at.quicken(Op::NewArray, pool.resolve_class(thread, at.c)?.array_class(thread)?.id()),
        Op::LinkCheckCast => at.quicken(Op::CheckCast, pool.resolve_class(thread, at.c)?.id()),
        Op::LinkInstanceOf => at.quicken(Op::InstanceOf, pool.resolve_class(thread, at.c)?.id()),
        // Another thread has quickened it meanwhile.
        _ => {}
    }
    Ok(target.inspect(|_| at.mark(flag::RESOLVED)))
}

impl Initializing {
    /// Quickens the instruction if the class is initialised and there is a quick form, and says whether it did.
    fn try_quicken(self, at: &Instruction, op: Op) -> bool {
        let quick = match self {
            Self::Static(field) if field.class.is_initialized() => {
                static_op(field.basic_type, op == Op::LinkPutStatic).map(|op| (op, field.static_address()))
            }
            Self::New(class) if class.is_initialized() && !class.is_abstract() => Some((Op::New, class.id())),
            Self::Call(method) if method.class.is_initialized() => Some((Op::CallStatic, method.id())),
            _ => None,
        };
        quick.map(|(op, x)| at.quicken(op, x)).is_some()
    }
}

fn field_op(basic_type: BasicType, is_write: bool) -> Op {
    match (is_write, basic_type) {
        (false, _) => by_size(basic_type, [Op::GetByte, Op::GetChar, Op::GetShort, Op::GetWord, Op::GetLong]),
        (true, BasicType::Boolean) => Op::PutBoolean,
        (true, BasicType::Reference) => Op::PutReference,
        (true, _) => by_size(basic_type, [Op::PutByte, Op::PutShort, Op::PutShort, Op::PutWord, Op::PutLong]),
    }
}

/// The other widths are too rare to have instructions of their own.
fn static_op(basic_type: BasicType, is_write: bool) -> Option<Op> {
    match field_op(basic_type, is_write) {
        Op::GetByte => Some(Op::GetByteAt),
        Op::GetWord => Some(Op::GetWordAt),
        Op::GetLong => Some(Op::GetLongAt),
        Op::PutWord => Some(Op::PutWordAt),
        Op::PutLong => Some(Op::PutLongAt),
        Op::PutReference => Some(Op::PutReferenceAt),
        _ => None,
    }
}

fn access_static(thread: &mut Thread, frame: Frame, field: Field, is_write: bool) -> Result<Step> {
    let at = frame.instruction();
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

fn link_constant(thread: &mut Thread, pool: Pool, at: &Instruction) -> Result<()> {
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

/// Quickens the call, unless it is of a static method.
fn link_call(thread: &mut Thread, body: Body, at: &Instruction, kind: InvokeKind) -> Result<Option<Initializing>> {
    let site = CallSite { body, bci: body.bcis[body.index_of(at)].into(), kind, index: at.c };
    let (op, x) = match site.link(thread)? {
        CallTarget::Direct(method) if method.is_static() => return Ok(Some(Initializing::Call(method))),
        CallTarget::Direct(method) if method.is_object_constructor() => (Op::CallNothing, method.id()),
        CallTarget::Direct(method) if site.needs_own_receiver(method) => (Op::CallOwn, method.id()),
        CallTarget::Direct(method) => (Op::CallDirect, method.id()),
        CallTarget::Virtual(method) => (Op::CallVirtual, method.vtable_offset()),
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
    Ok(None)
}
