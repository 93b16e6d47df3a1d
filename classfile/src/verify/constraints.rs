//! The static constraints on code (JVMS 4.9.1), which hold for unreachable instructions too.

use super::ClassHierarchy;
use super::fault::{Fault, Verdict, require};
use super::types::{Reference, Types};
use crate::class::version;
use crate::decode::{opcode, straight_size, switch_operands};
use crate::descriptor::{MAX_DIMENSIONS, dimensions};
use crate::pool::tag;
use crate::{BitSet, Code, ConstantPool, Instruction, InvokeKind, Kind, MemberRef, MethodDescriptor, Switch};

/// Where instructions begin, and the end of the code.
pub(super) fn boundaries<E>(code: Code) -> Verdict<E, BitSet> {
    let length = code.bytecode.len();
    let mut boundaries = BitSet::new(length + 1);
    let mut bci = 0;
    while let Some(&op) = code.bytecode.get(bci) {
        boundaries.insert(bci);
        let next = match straight_size(op).or_else(|| reserved_size(op)) {
            Some(size) => Some(bci + size).filter(|&next| next <= length),
            None => code.try_decode(bci as u32).map(|(_, next)| next as usize),
        };
        bci = next.ok_or_else(|| Fault::rejected("Bad instruction").at(bci as u32))?;
    }
    boundaries.insert(length);
    Ok(boundaries)
}

/// HotSpot steps over its internal opcodes at first, so that a table which they put out of line is the fault it reports.
fn reserved_size(op: u8) -> Option<usize> {
    match op {
        202 | 220 | 232 | 236 | 238 => Some(1),
        224 | 230 | 237 => Some(2),
        203..=219 | 226 | 227 | 231 | 233..=235 => Some(3),
        221..=223 | 225 => Some(4),
        _ => None,
    }
}

/// Checks each instruction and its branches.
pub(super) fn check_instructions<H: ClassHierarchy>(
    types: &mut Types<H>,
    code: Code,
    boundaries: &BitSet,
) -> Verdict<H::Error> {
    let length = code.bytecode.len();
    let mut check = |bci| {
        let (instruction, _) = code.try_decode(bci).ok_or_else(|| Fault::rejected("Bad instruction"))?;
        let is_instruction = |target| (target as usize) < length && boundaries.contains(target as usize);
        require!(code.targets(instruction).all(is_instruction), "Illegal target of jump or branch");
        check_instruction(types, code, &instruction, bci)
    };
    let mut starts = boundaries.iter().filter(|&bci| bci < length).map(|bci| bci as u32);
    starts.try_for_each(|bci| check(bci).map_err(|fault| fault.at(bci)))
}

pub(super) fn check_handlers<H: ClassHierarchy>(
    types: &mut Types<H>,
    code: Code,
    boundaries: &BitSet,
) -> Verdict<H::Error> {
    for row in code.handlers() {
        if let Some(bci) = [row.start, row.end, row.handler].into_iter().find(|&bci| !boundaries.contains(bci as usize))
        {
            return Err(Fault::malformed("Illegal exception table offset").at(bci));
        }
        if row.handler == 0 && types.is_inferring {
            return Err(Fault::malformed("Illegal exception table handler"));
        }
        let caught = caught_type(types, row.catch_type);
        if !types.is_subtype(caught, Reference::THROWABLE)? {
            return Err(Fault::rejected("Catch type is not a subclass of Throwable").at(row.handler));
        }
    }
    Ok(())
}

pub(super) fn caught_type<H: ClassHierarchy>(types: &mut Types<H>, catch_type: u16) -> Reference {
    if catch_type == 0 { Reference::THROWABLE } else { types.class_at(catch_type) }
}

#[inline(always)]
pub(super) fn check_instruction<H: ClassHierarchy>(
    types: &mut Types<H>,
    code: Code,
    instruction: &Instruction,
    bci: u32,
) -> Verdict<H::Error> {
    use Instruction::*;
    let pool = types.pool;
    let bytes = &code.bytecode[bci as usize..];
    let local = |slot: u16, kind: Kind| {
        require!(usize::from(slot) + kind.slots() <= code.max_locals.into(), "Illegal local variable number");
        Ok(())
    };
    let class_dimensions =
        |index: u16| check_entry(pool.tag(index) == tag::CLASS, index).map(|()| dimensions(pool.class_name(index)));
    match *instruction {
        Load(kind, slot) | Store(kind, slot) => local(slot, kind)?,
        Increment(slot, _) => local(slot, Kind::Int)?,
        Jsr(_) | Ret(_) if !types.is_inferring => return Err(Fault::rejected("Bad instruction")),
        Ret(slot) => local(slot, Kind::Reference)?,
        Ldc(index) => {
            let kind = pool.loadable_kind(index);
            let is_too_new = pool.tag(index) == tag::CLASS && pool.major() < version::JAVA_5;
            check_entry(kind != Kind::Top && kind.is_wide() == (bytes[0] == opcode::LDC2_W) && !is_too_new, index)?;
        }
        GetStatic(index) | PutStatic(index) => check_entry(pool.tag(index) == tag::FIELD, index)?,
        GetField(index) | PutField(index) => {
            check_entry(pool.tag(index) == tag::FIELD, index)?;
            let is_class = types.is_inferring || class_dimensions(pool.operand(index, 0))? == 0;
            require!(is_class, "Expecting reference to class at constant pool index {index}");
        }
        Invoke(kind, index) => {
            check_call(pool, kind, index, bytes)?;
            if kind == InvokeKind::Special {
                check_special_call(types, pool.member(index))?;
            }
        }
        New(index) => {
            require!(class_dimensions(index)? == 0, "Illegal use of new on an array class");
        }
        NewObjectArray(index) => {
            require!(class_dimensions(index)? < MAX_DIMENSIONS, "Array with too many dimensions");
        }
        MultiNewArray(index, count) => {
            let is_legal = (1..=class_dimensions(index)?).contains(&count.into());
            require!(is_legal, "Illegal dimension in multianewarray instruction");
        }
        CheckCast(index) | InstanceOf(index) => _ = class_dimensions(index)?,
        Switch(_) => check_switch(pool, code.switch(bci), &code.bytecode[bci as usize + 1..switch_operands(bci)])?,
        _ => {}
    }
    Ok(())
}

#[inline]
fn check_entry<E>(is_right: bool, index: u16) -> Verdict<E> {
    require!(is_right, "Illegal type at constant pool entry {index}");
    Ok(())
}

fn check_call<E>(pool: ConstantPool, kind: InvokeKind, index: u16, bytes: &[u8]) -> Verdict<E> {
    let is_right = match (kind, pool.tag(index)) {
        (InvokeKind::Virtual | InvokeKind::Special | InvokeKind::Static, tag::METHOD) => true,
        (InvokeKind::Special | InvokeKind::Static, tag::INTERFACE_METHOD) => pool.major() >= version::JAVA_8,
        (InvokeKind::Interface, tag::INTERFACE_METHOD) | (InvokeKind::Dynamic, tag::INVOKE_DYNAMIC) => true,
        _ => false,
    };
    check_entry(is_right, index)?;
    let (name, descriptor) = pool.name_and_type(pool.operand(index, 1));
    let is_constructor_call = || kind == InvokeKind::Special && name == b"<init>" && descriptor.ends_with(b")V");
    require!(name[0] != b'<' || is_constructor_call(), "Illegal call to internal method");
    if kind == InvokeKind::Interface {
        let slots = MethodDescriptor::new(descriptor).parameter_slots() + 1;
        require!(usize::from(bytes[3]) == slots, "Inconsistent args count operand in invokeinterface");
        require!(bytes[4] == 0, "Fourth operand byte of invokeinterface must be zero");
    } else if kind == InvokeKind::Dynamic {
        require!(bytes[3..5] == [0, 0], "Third and fourth operand bytes of invokedynamic must be zero");
    }
    Ok(())
}

fn check_special_call<H: ClassHierarchy>(types: &mut Types<H>, method: MemberRef) -> Verdict<H::Error> {
    let (owner, current) = (types.class_at(method.class), types.current);
    if method.name == b"<init>" || owner == current {
        return Ok(());
    }
    // To HotSpot's inference, an interface has no superclass.
    require!(!(types.is_inferring && types.class.access.is_interface()), "Illegal use of nonvirtual function call");
    if Some(owner) == types.direct_superclass() {
        return Ok(());
    }
    if types.is_inferring {
        let superclass = types.superclass_named(types.pool.class_name(method.class))?;
        require!(superclass.is_some(), "Illegal use of nonvirtual function call");
    } else if !types.class.interfaces.iter().any(|&interface| types.class_at(interface) == owner) {
        let bad = "Bad invokespecial instruction";
        require!(types.is_subtype(current, owner)?, "{bad}: current class isn't assignable to reference class.");
        require!(!method.is_interface, "{bad}: interface method reference is in an indirect superinterface.");
    }
    Ok(())
}

fn check_switch<E>(pool: ConstantPool, switch: Switch, padding: &[u8]) -> Verdict<E> {
    let is_padded = pool.major() >= version::JAVA_7 || padding.iter().all(|&byte| byte == 0);
    require!(is_padded, "Nonzero padding byte in lookupswitch or tableswitch");
    require!(switch.cases().is_sorted_by(|before, after| before.0 < after.0), "Bad lookupswitch instruction");
    Ok(())
}
