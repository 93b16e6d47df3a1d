//! The dispatch loop: the fast path of every instruction. Whatever can throw, block or collect is in `slow`.
//!
//! The loop keeps no state across a call of compiled code. It returns to its segment's stub, which makes the call and
//! enters the loop again.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering, fence};

use rjvm_classfile::BasicType;
use rjvm_heap::layout::ARRAY_ELEMENTS_OFFSET;
use rjvm_heap::{ObjectRef, Slot};

use super::frame::Frame;
use super::instruction::{Call, Instruction, NAMED_ARGUMENTS, Op, SwitchCase, flag};
use super::profile::{bump, count_branch, note_class};
use super::slow::{self, Step};
use super::unwind::unwind;
use crate::metadata::{Class, ClassKind, Method};
use crate::native::Arguments;
use crate::stubs;
use crate::threads::{Thread, monitor, stack_pointer};

/// A pattern of the instructions that are always left to [`slow::step`].
#[rustfmt::skip]
macro_rules! slow_ops {
    () => {
        Op::Enter | Op::Throw | Op::ListedEnter | Op::ListedExit | Op::CheckReleased | Op::RegisterFinalizer
            | Op::NewMultiArray | Op::LinkStatic | Op::LinkSpecial | Op::LinkVirtual | Op::LinkInterface
            | Op::LinkDynamic | Op::LinkConstant | Op::LinkGetField | Op::LinkPutField | Op::LinkGetStatic
            | Op::LinkPutStatic | Op::LinkNew | Op::LinkNewArray | Op::LinkCheckCast | Op::LinkInstanceOf
            | Op::Abstract | Op::DispatchHandle | Op::TooLarge
    };
}

/// Why the loop is entered. In any mode but `Enter`, a pending exception is thrown in the newest frame instead.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// To run `Thread::callee` on `Thread::arguments`.
    Enter,
    /// The call that the newest frame is in has returned this value.
    Return,
    /// To go on at the newest frame's position.
    Continue,
}

/// What the segment's stub does next.
#[repr(C)]
pub(crate) struct Next {
    value: u64,
    /// `RETURN` the value, `THROW` the pending exception, or else call this address with `Thread::arguments`.
    action: u64,
}

impl Next {
    const RETURN: u64 = 0;
    pub const THROW: u64 = 1;

    pub(super) fn throw() -> Self {
        Self { value: 0, action: Self::THROW }
    }

    pub(super) fn call(entry: u32) -> Self {
        Self { value: 0, action: entry.into() }
    }
}

/// A type that a register holds in its low bits.
trait Bits: Copy {
    fn from_register(bits: u64) -> Self;
    fn to_register(self) -> u64;
}

macro_rules! bits {
    ($($type:ty: $from:expr, $to:expr;)*) => {$(
        impl Bits for $type {
            #[inline(always)]
            fn from_register(bits: u64) -> Self {
                $from(bits)
            }

            #[inline(always)]
            fn to_register(self) -> u64 {
                $to(self)
            }
        }
    )*};
}

bits! {
    i32: |bits| bits as i32, |value| u64::from(value as u32);
    i64: |bits| bits as i64, |value| value as u64;
    f32: |bits| f32::from_bits(bits as u32), |value: f32| u64::from(value.to_bits());
    f64: f64::from_bits, f64::to_bits;
}

/// The address of an element, unless the array is null or the index is outside it.
#[inline(always)]
fn element(frame: Frame, at: &Instruction, size: usize) -> Option<(ObjectRef, usize)> {
    let (array, index) = (frame.object(at.b)?, frame.get(at.c) as u32);
    (index < array.array_length()).then(|| (array, array.address() + ARRAY_ELEMENTS_OFFSET + index as usize * size))
}

#[inline(always)]
fn compare<T: PartialOrd>(left: T, right: T, unordered: u32) -> i32 {
    left.partial_cmp(&right).map_or(unordered as i32, |order| order as i32)
}

/// Throws for an access that compiled code skipped. It must not poll otherwise: a returned reference is in no root.
#[inline]
fn throws_fault(thread: &mut Thread) -> bool {
    thread.has_faulted.load(Ordering::Relaxed) && thread.poll_java().is_err()
}

/// # Safety
/// Only a segment's stub calls this, with the state that `mode` describes.
pub(crate) unsafe extern "C" fn run(thread: &mut Thread, mode: Mode, value: u64) -> Next {
    let interpreted = stubs::get().interpret;
    let (mut frame, mut position): (Frame, *const Instruction);

    /// Pops the frame, and hands the value to its caller.
    macro_rules! leave {
        ($value:expr) => {{
            let (value, caller) = ($value, frame.caller());
            thread.interpreter.set_top(caller);
            if frame.starts_segment() {
                return Next { value, action: Next::RETURN };
            }
            frame = caller.unwrap_unchecked();
            finish_call!(value);
        }};
    }
    macro_rules! finish_call {
        ($value:expr) => {{
            position = frame.position();
            frame.set((*position).a, $value);
            position = position.add(2);
        }};
    }
    macro_rules! reload {
        () => {{
            frame = thread.interpreter.top().unwrap_unchecked();
            position = frame.position();
        }};
    }

    // SAFETY: the code is verified, so registers hold the types that instructions expect, and the translator's
    // operands lie within the frame and the body. Raw references die before any call that can collect.
    unsafe {
        if mode == Mode::Enter {
            let method = Method::from_valid_id(thread.callee);
            let body = method.body();
            frame = thread.interpreter.push(body, true);
            for (register, &bits) in (0..method.argument_count).zip(&thread.arguments) {
                // A plain loop would become a call of `memcpy`, which is slow for so few.
                frame.register(register.into()).write_volatile(bits);
            }
            let has_room =
                stack_pointer() > thread.stack_limit.load(Ordering::Relaxed) && thread.interpreter.has_room_for(frame);
            position = body.instruction(usize::from(has_room && body.calls.try_count()));
        } else if thread.pending_exception.is_some() || throws_fault(thread) {
            if !unwind(thread) {
                return Next::throw();
            }
            reload!();
        } else {
            reload!();
            if mode == Mode::Return {
                if frame.is_replaced() { leave!(value) } else { finish_call!(value) }
            }
        }

        'dispatch: loop {
            let at = &*position;

            macro_rules! next {
                () => {{
                    position = position.add(1);
                    continue 'dispatch;
                }};
            }
            macro_rules! jump {
                ($address:expr) => {{
                    position = $address as usize as *const Instruction;
                    continue 'dispatch;
                }};
            }
            macro_rules! get {
                ($operand:ident: $type:ty) => {
                    <$type>::from_register(frame.get(at.$operand))
                };
            }
            macro_rules! give {
                ($value:expr) => {{
                    frame.set(at.a, Bits::to_register($value));
                    next!()
                }};
            }
            macro_rules! branch {
                ($condition:expr) => {{
                    if $condition {
                        count_branch(at, true);
                        jump!(at.x())
                    }
                    count_branch(at, false);
                    next!()
                }};
            }
            macro_rules! load {
                ($address:expr, $atomic:ty as $stored:ty as $wide:ty) => {
                    give!(<$atomic>::from_ptr($address as *mut _).load(Ordering::Acquire) as $stored as $wide)
                };
            }
            macro_rules! store {
                ($address:expr, $atomic:ty, $bits:expr) => {
                    <$atomic>::from_ptr($address as *mut _).store($bits as _, Ordering::Release)
                };
            }
            macro_rules! stored_field {
                ($store:expr) => {{
                    $store;
                    if at.has(flag::VOLATILE) {
                        fence(Ordering::SeqCst);
                    }
                    next!()
                }};
            }

            // Yields the method to call, with its appendix if it has one.
            let (method, appendix): (Method, Option<u32>) = 'call: {
                'slow: {
                    macro_rules! or_slow {
                        ($option:expr) => {{
                            let Some(value) = $option else { break 'slow };
                            value
                        }};
                    }
                    macro_rules! field {
                        () => {
                            or_slow!(frame.object(at.b)).address() + at.x() as usize
                        };
                    }
                    macro_rules! element {
                        ($size:literal) => {
                            or_slow!(element(frame, at, $size)).1
                        };
                    }
                    macro_rules! divide {
                        ($type:ty, $method:ident) => {{
                            let divisor = or_slow!(Some(get!(c: $type)).filter(|&divisor| divisor != 0));
                            give!(get!(b: $type).$method(divisor))
                        }};
                    }
                    macro_rules! receiver_class {
                        () => {{
                            let class = Class::of(or_slow!(frame.object(Call::at(position).arguments[0])));
                            note_class(at, class, || frame.body());
                            class
                        }};
                    }
                    macro_rules! operand_class {
                        () => {
                            frame
                                .object(at.b)
                                .map(Class::of)
                                .inspect(|&class| note_class(at, class, || frame.body()))
                                .or_else(|| {
                                    at.mark(flag::NULL_SEEN);
                                    None
                                })
                        };
                    }

                    macro_rules! provided {
                        ($condition:expr, $then:expr) => {
                            if $condition { $then } else { break 'slow }
                        };
                    }

                    // With no guard and no `_`, the jump needs no test of its range, and each arm can have its own.
                    match at.op() {
                        Op::Loop => provided!(!thread.safepoint_wanted() && frame.body().loops.try_count(), next!()),
                        Op::GotoLoop => {
                            let skips = !thread.safepoint_wanted() && frame.body().loops.try_count();
                            if skips { jump!(at.x() as usize + size_of::<Instruction>()) } else { jump!(at.x()) }
                        }
                        Op::Goto => jump!(at.x()),
                        Op::Move => give!(get!(b: i64)),
                        Op::Const => give!(at.wide() as i64),

                        Op::IntAdd => give!(get!(b: i32).wrapping_add(get!(c: i32))),
                        Op::IntSub => give!(get!(b: i32).wrapping_sub(get!(c: i32))),
                        Op::IntMul => give!(get!(b: i32).wrapping_mul(get!(c: i32))),
                        Op::IntDiv => divide!(i32, wrapping_div),
                        Op::IntRem => divide!(i32, wrapping_rem),
                        Op::IntShl => give!(get!(b: i32).wrapping_shl(get!(c: i32) as u32)),
                        Op::IntShr => give!(get!(b: i32).wrapping_shr(get!(c: i32) as u32)),
                        Op::IntUshr => give!((get!(b: i32) as u32).wrapping_shr(get!(c: i32) as u32) as i32),
                        Op::IntAnd => give!(get!(b: i32) & get!(c: i32)),
                        Op::IntOr => give!(get!(b: i32) | get!(c: i32)),
                        Op::IntXor => give!(get!(b: i32) ^ get!(c: i32)),
                        Op::IntAddConst => give!(get!(b: i32).wrapping_add(at.x() as i32)),
                        Op::IntMulConst => give!(get!(b: i32).wrapping_mul(at.x() as i32)),
                        Op::IntShlConst => give!(get!(b: i32).wrapping_shl(at.x())),
                        Op::IntShrConst => give!(get!(b: i32).wrapping_shr(at.x())),
                        Op::IntUshrConst => give!((get!(b: i32) as u32).wrapping_shr(at.x()) as i32),
                        Op::IntAndConst => give!(get!(b: i32) & at.x() as i32),
                        Op::LongAdd => give!(get!(b: i64).wrapping_add(get!(c: i64))),
                        Op::LongSub => give!(get!(b: i64).wrapping_sub(get!(c: i64))),
                        Op::LongMul => give!(get!(b: i64).wrapping_mul(get!(c: i64))),
                        Op::LongDiv => divide!(i64, wrapping_div),
                        Op::LongRem => divide!(i64, wrapping_rem),
                        Op::LongShl => give!(get!(b: i64).wrapping_shl(get!(c: i32) as u32)),
                        Op::LongShr => give!(get!(b: i64).wrapping_shr(get!(c: i32) as u32)),
                        Op::LongUshr => give!((get!(b: i64) as u64).wrapping_shr(get!(c: i32) as u32) as i64),
                        Op::LongAnd => give!(get!(b: i64) & get!(c: i64)),
                        Op::LongOr => give!(get!(b: i64) | get!(c: i64)),
                        Op::LongXor => give!(get!(b: i64) ^ get!(c: i64)),
                        Op::FloatAdd => give!(get!(b: f32) + get!(c: f32)),
                        Op::FloatSub => give!(get!(b: f32) - get!(c: f32)),
                        Op::FloatMul => give!(get!(b: f32) * get!(c: f32)),
                        Op::FloatDiv => give!(get!(b: f32) / get!(c: f32)),
                        Op::FloatRem => give!(get!(b: f32) % get!(c: f32)),
                        Op::DoubleAdd => give!(get!(b: f64) + get!(c: f64)),
                        Op::DoubleSub => give!(get!(b: f64) - get!(c: f64)),
                        Op::DoubleMul => give!(get!(b: f64) * get!(c: f64)),
                        Op::DoubleDiv => give!(get!(b: f64) / get!(c: f64)),
                        Op::DoubleRem => give!(get!(b: f64) % get!(c: f64)),
                        Op::LongCompare => give!(compare(get!(b: i64), get!(c: i64), 0)),
                        Op::FloatCompare => give!(compare(get!(b: f32), get!(c: f32), at.x())),
                        Op::DoubleCompare => give!(compare(get!(b: f64), get!(c: f64), at.x())),
                        Op::IntNegate => give!(get!(b: i32).wrapping_neg()),
                        Op::LongNegate => give!(get!(b: i64).wrapping_neg()),
                        Op::FloatNegate => give!(-get!(b: f32)),
                        Op::DoubleNegate => give!(-get!(b: f64)),
                        Op::IntToLong => give!(i64::from(get!(b: i32))),
                        Op::IntToFloat => give!(get!(b: i32) as f32),
                        Op::IntToDouble => give!(f64::from(get!(b: i32))),
                        Op::IntToByte => give!(i32::from(get!(b: i32) as i8)),
                        Op::IntToChar => give!(i32::from(get!(b: i32) as u16)),
                        Op::IntToShort => give!(i32::from(get!(b: i32) as i16)),
                        Op::LongToFloat => give!(get!(b: i64) as f32),
                        Op::LongToDouble => give!(get!(b: i64) as f64),
                        Op::FloatToInt => give!(get!(b: f32) as i32),
                        Op::FloatToLong => give!(get!(b: f32) as i64),
                        Op::FloatToDouble => give!(f64::from(get!(b: f32))),
                        Op::DoubleToInt => give!(get!(b: f64) as i32),
                        Op::DoubleToLong => give!(get!(b: f64) as i64),
                        Op::DoubleToFloat => give!(get!(b: f64) as f32),

                        Op::IfEq => branch!(get!(a: i32) == get!(b: i32)),
                        Op::IfNe => branch!(get!(a: i32) != get!(b: i32)),
                        Op::IfLt => branch!(get!(a: i32) < get!(b: i32)),
                        Op::IfGe => branch!(get!(a: i32) >= get!(b: i32)),
                        Op::IfGt => branch!(get!(a: i32) > get!(b: i32)),
                        Op::IfLe => branch!(get!(a: i32) <= get!(b: i32)),
                        Op::IfEqConst => branch!(get!(a: i32) == i32::from(at.c as i16)),
                        Op::IfNeConst => branch!(get!(a: i32) != i32::from(at.c as i16)),
                        Op::IfLtConst => branch!(get!(a: i32) < i32::from(at.c as i16)),
                        Op::IfGeConst => branch!(get!(a: i32) >= i32::from(at.c as i16)),
                        Op::IfGtConst => branch!(get!(a: i32) > i32::from(at.c as i16)),
                        Op::IfLeConst => branch!(get!(a: i32) <= i32::from(at.c as i16)),
                        Op::TableSwitch => {
                            let cases = SwitchCase::all_of(at);
                            let index = get!(a: i32).wrapping_sub(cases[0].key) as u32;
                            let case = &cases[index.min(at.y()) as usize];
                            bump(&case.count);
                            jump!(case.target)
                        }
                        Op::LookupSwitch => {
                            let (default, cases) = SwitchCase::all_of(at).split_last().unwrap_unchecked();
                            let case = cases
                                .binary_search_by_key(&get!(a: i32), |case| case.key)
                                .map_or(default, |index| &cases[index]);
                            bump(&case.count);
                            jump!(case.target)
                        }
                        Op::Return => {
                            leave!(frame.get(at.a));
                            continue 'dispatch;
                        }
                        Op::ReturnBoolean => {
                            leave!(frame.get(at.a) & 1);
                            continue 'dispatch;
                        }
                        Op::MonitorEnter => {
                            provided!(monitor::try_enter(thread, or_slow!(frame.object(at.a))), next!())
                        }
                        Op::MonitorExit => provided!(monitor::try_exit(thread, or_slow!(frame.object(at.a))), next!()),

                        Op::ArrayLength => give!(or_slow!(frame.object(at.b)).array_length() as i32),
                        Op::LoadByte => load!(element!(1), AtomicU8 as i8 as i32),
                        Op::LoadChar => load!(element!(2), AtomicU16 as u16 as i32),
                        Op::LoadShort => load!(element!(2), AtomicU16 as i16 as i32),
                        Op::LoadWord => load!(element!(4), AtomicU32 as u32 as i32),
                        Op::LoadLong => load!(element!(8), AtomicU64 as u64 as i64),
                        Op::StoreByte => {
                            let (array, address) = or_slow!(element(frame, at, 1));
                            let is_boolean = Class::of(array).kind == ClassKind::Array(BasicType::Boolean);
                            store!(address, AtomicU8, frame.get(at.a) & if is_boolean { 1 } else { 0xff });
                            next!()
                        }
                        Op::StoreShort => {
                            store!(element!(2), AtomicU16, frame.get(at.a));
                            next!()
                        }
                        Op::StoreWord => {
                            store!(element!(4), AtomicU32, frame.get(at.a));
                            next!()
                        }
                        Op::StoreLong => {
                            store!(element!(8), AtomicU64, frame.get(at.a));
                            next!()
                        }
                        Op::StoreReference => {
                            let ((array, address), value) = (or_slow!(element(frame, at, 4)), frame.object(at.a));
                            note_class(at, Class::of(array), || frame.body());
                            let component = Class::of(array).component.unwrap_unchecked();
                            if value.is_some_and(|value| !Class::of(value).is_subtype_of(component)) {
                                break 'slow;
                            }
                            thread.mutator.write(Slot::from_address(address), value);
                            next!()
                        }

                        Op::GetByte => load!(field!(), AtomicU8 as i8 as i32),
                        Op::GetChar => load!(field!(), AtomicU16 as u16 as i32),
                        Op::GetShort => load!(field!(), AtomicU16 as i16 as i32),
                        Op::GetWord => load!(field!(), AtomicU32 as u32 as i32),
                        Op::GetLong => load!(field!(), AtomicU64 as u64 as i64),
                        Op::PutBoolean => stored_field!(store!(field!(), AtomicU8, frame.get(at.a) & 1)),
                        Op::PutByte => stored_field!(store!(field!(), AtomicU8, frame.get(at.a))),
                        Op::PutShort => stored_field!(store!(field!(), AtomicU16, frame.get(at.a))),
                        Op::PutWord => stored_field!(store!(field!(), AtomicU32, frame.get(at.a))),
                        Op::PutLong => stored_field!(store!(field!(), AtomicU64, frame.get(at.a))),
                        Op::PutReference => {
                            stored_field!(thread.mutator.write(Slot::from_address(field!()), frame.object(at.a)))
                        }
                        Op::GetByteAt => load!(at.x() as usize, AtomicU8 as i8 as i32),
                        Op::GetWordAt => load!(at.x() as usize, AtomicU32 as u32 as i32),
                        Op::GetLongAt => load!(at.x() as usize, AtomicU64 as u64 as i64),
                        Op::PutWordAt => stored_field!(store!(at.x() as usize, AtomicU32, frame.get(at.a))),
                        Op::PutLongAt => stored_field!(store!(at.x() as usize, AtomicU64, frame.get(at.a))),
                        Op::PutReferenceAt => {
                            stored_field!(thread.mutator.write(Slot::from_address(at.x() as usize), frame.object(at.a)))
                        }

                        Op::New => give!(or_slow!(thread.try_new_instance(Class::from_valid_id(at.x()))).bits() as i32),
                        Op::NewArray => {
                            let length = or_slow!(u32::try_from(get!(b: i32)).ok());
                            give!(or_slow!(thread.try_new_array(Class::from_valid_id(at.x()), length)).bits() as i32)
                        }
                        Op::CheckCast => provided!(
                            operand_class!().is_none_or(|class| class.is_subtype_of(Class::from_valid_id(at.x()))),
                            next!()
                        ),
                        Op::InstanceOf => {
                            give!(i32::from(
                                operand_class!().is_some_and(|class| class.is_subtype_of(Class::from_valid_id(at.x())))
                            ))
                        }

                        Op::CallStatic => break 'call (Method::from_valid_id(at.x()), None),
                        Op::CallDirect => {
                            or_slow!(frame.object(Call::at(position).arguments[0]));
                            break 'call (Method::from_valid_id(at.x()), None);
                        }
                        Op::CallOwn => provided!(
                            receiver_class!().is_subtype_of(frame.body().pool.class),
                            break 'call (Method::from_valid_id(at.x()), None)
                        ),
                        Op::CallVirtual => {
                            break 'call (
                                ((receiver_class!().address() + at.x() as usize) as *const Method).read(),
                                None,
                            );
                        }
                        Op::CallInterface => {
                            break 'call (
                                or_slow!(receiver_class!().select_for_interface(Method::from_valid_id(at.x()))),
                                None,
                            );
                        }
                        Op::CallWithAppendix => {
                            let root = Slot::from_address(Call::at(position).appendix.load(Ordering::Relaxed) as usize);
                            break 'call (Method::from_valid_id(at.x()), Some(ObjectRef::to_bits(root.load())));
                        }
                        Op::CallNothing => {
                            if receiver_class!().has_finalizer {
                                break 'call (Method::from_valid_id(at.x()), None);
                            }
                            jump!(position.add(2))
                        }

                        Op::Leaf => {
                            let Some(result) = at.leaf().call(|index| frame.get(index)) else {
                                at.mark(flag::DECLINED);
                                next!()
                            };
                            frame.body().calls.uncount();
                            leave!(result);
                            continue 'dispatch;
                        }
                        Op::Native => {
                            frame.set_position(position);
                            let (method, mark) = (frame.body().method, thread.handle_mark());
                            let result = method
                                .native_function(thread)
                                .and_then(|native| native(thread, method, Arguments::new(frame.register(0))));
                            thread.release_handles(mark);
                            match result {
                                Ok(bits) => give!(bits as i64),
                                Err(_) if unwind(thread) => reload!(),
                                Err(_) => return Next::throw(),
                            }
                            continue 'dispatch;
                        }
                        slow_ops!() => {}
                    }
                }

                frame.set_position(position);
                match slow::step(thread, frame) {
                    Step::Call(method) => (method, None),
                    Step::Leave(next) => return next,
                    Step::Continue => {
                        reload!();
                        continue 'dispatch;
                    }
                }
            };

            let call = Call::at(position);
            frame.wait_in_call(position);
            let entry = method.entry.load(Ordering::Acquire);
            let pass_to = |arguments: *mut u64| {
                let named = call.arguments.map(|register| frame.get(register));
                named.iter().enumerate().for_each(|(index, &bits)| arguments.add(index).write_volatile(bits));
                for index in NAMED_ARGUMENTS as u16..at.b {
                    arguments.add(index.into()).write_volatile(frame.get(call.rest + index - NAMED_ARGUMENTS as u16));
                }
                if let Some(appendix) = appendix {
                    arguments.add(at.b.into()).write(appendix.into());
                }
            };
            if entry != interpreted {
                pass_to(thread.arguments.as_mut_ptr());
                thread.callee = method.id();
                return Next::call(entry);
            }
            let body = method.body();
            let callee = frame.followed_by(call.frame_size, body, false);
            pass_to(callee.register(0));
            frame = callee;
            thread.interpreter.set_top(Some(frame));
            position = body.instruction(0);
            if thread.interpreter.has_room_for(frame) && body.calls.try_count() {
                position = position.add(1);
            }
        }
    }
}
