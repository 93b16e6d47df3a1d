//! Verification by type checking (JVMS 4.10.1): one pass, holding each instruction to the declared frames.

use super::checker::Checker;
use super::fault::{Fault, Verdict, require};
use super::types::{Type, Types};
use super::{ClassHierarchy, constraints};
use crate::class::version;
use crate::pool::tag;
use crate::reader::u16_at;
use crate::stack_map::{Item, MapFrame, StackMap, StackMapError};
use crate::{BitSet, Code, Frame, Instruction, Member, MethodBody};

struct Pass<'t, 'a, H> {
    checker: Checker<'t, 'a, H>,
    code: Code<'a>,
    map: StackMap<Type>,
    frame: Frame<Type>,
}

pub(super) fn verify<'a, H: ClassHierarchy>(
    types: &mut Types<'a, H>,
    method: &Member,
    body: MethodBody<'a>,
) -> Verdict<H::Error> {
    let boundaries = constraints::check(types, body.code)?;
    // Version 50 would fall back on inference, which does not look at this table.
    for row in body.code.local_variables(body.pool).filter(|_| body.pool.major() > version::JAVA_6) {
        let (start, length) = (usize::from(u16_at(row, 0)), usize::from(u16_at(row, 2)));
        if !boundaries.contains(start) || !boundaries.contains(start + length) {
            return Err(Fault::malformed("Illegal local variable table range").at(start as u32));
        }
    }
    let (checker, frame) = Checker::new(types, method, &body, body.code);
    let map = read_map(checker.types, &body, &frame, &boundaries)?;
    let mut pass = Pass { checker, code: body.code, map, frame };
    pass.run().map_err(|fault| fault.at(pass.checker.bci))
}

fn read_map<'a, H: ClassHierarchy>(
    types: &mut Types<'a, H>,
    body: &MethodBody,
    entry: &Frame<Type>,
    boundaries: &BitSet,
) -> Verdict<H::Error, StackMap<Type>> {
    let table = body.code.attributes(body.pool).find(b"StackMapTable").filter(|table| !table.is_empty());
    let is_new = |bci: u16| {
        boundaries.contains(bci.into()) && matches!(body.code.try_decode(bci.into()), Some((Instruction::New(_), _)))
    };
    let type_of = |item| match item {
        Item::Plain(kind) => Ok(Type::Plain(kind)),
        Item::Null => Ok(Type::Null),
        Item::UninitializedThis => Ok(Type::UninitializedThis),
        Item::Object(class) if body.pool.tag(class) == tag::CLASS => Ok(Type::Object(types.class_at(class))),
        Item::Object(_) => Err(StackMapError::Malformed("bad class index")),
        Item::Uninitialized(bci) if is_new(bci) => Ok(Type::Uninitialized(bci)),
        // Alone among malformed tables, this one lets version 50 fall back on inference.
        Item::Uninitialized(_) if body.pool.major() == version::JAVA_6 => Err(StackMapError::BadOffset),
        Item::Uninitialized(_) => Err(StackMapError::Malformed("bad offset for Uninitialized")),
    };
    match StackMap::read::<Checker<H>>(table.unwrap_or(&[0, 0]), body, entry, type_of) {
        Ok(map) if map.frames.iter().all(|frame| boundaries.contains(frame.bci as usize)) => Ok(map),
        Ok(_) | Err(StackMapError::BadOffset) => Err(Fault::rejected("StackMapTable error: bad offset")),
        Err(StackMapError::Malformed(what)) => {
            Err(Fault::malformed(format_args!("StackMapTable format error: {what}")))
        }
    }
}

impl<H: ClassHierarchy> Pass<'_, '_, H> {
    fn run(&mut self) -> Verdict<H::Error> {
        let has_handlers = self.code.handlers().len() > 0;
        let mut try_starts = BitSet::new(if has_handlers { self.code.bytecode.len() } else { 0 });
        self.code.handlers().for_each(|row| _ = try_starts.insert(row.start as usize));
        let (mut next_frame, mut falls_through, mut has_new_locals) = (0, true, true);
        for (bci, instruction) in self.code.instructions() {
            self.checker.bci = bci;
            if let Some(declared) = self.map.frames.get(next_frame).filter(|frame| frame.bci == bci) {
                if falls_through {
                    let cause = "Instruction type does not match stack map";
                    fit(&mut self.checker, &self.frame.locals, &self.frame.stack, &self.map, declared, cause)?;
                }
                self.map.expand(declared, &mut self.frame);
                self.checker.resume(&self.frame, declares_uninitialized_this(&self.map, declared));
                (next_frame, has_new_locals) = (next_frame + 1, true);
            } else {
                require!(falls_through, "Expecting a stack map frame");
            }
            // Handlers see only the locals, so they need another look only when those change.
            if has_handlers && (has_new_locals || try_starts.contains(bci as usize)) {
                self.fit_handlers()?;
            }
            let was_this_uninitialized = self.checker.is_this_uninitialized;
            self.checker.step(&mut self.frame, &instruction)?;
            has_new_locals = matches!(instruction, Instruction::Store(..));
            if has_handlers && self.checker.constructs(&instruction) {
                let after = std::mem::replace(&mut self.checker.is_this_uninitialized, was_this_uninitialized);
                self.fit_handlers()?;
                self.checker.is_this_uninitialized = after;
            }
            for target in instruction.targets() {
                require!(!matches!(instruction, Instruction::Jsr(_)), "Bad instruction");
                let declared = frame_at(&self.map, target)?;
                let cause = "Inconsistent stackmap frames at branch target";
                fit(&mut self.checker, &self.frame.locals, &self.frame.stack, &self.map, declared, cause)?;
            }
            require!(!matches!(instruction, Instruction::Ret(_)), "Bad instruction");
            falls_through = instruction.falls_through();
        }
        require!(!falls_through, "Control flow falls through code end");
        Ok(())
    }

    fn fit_handlers(&mut self) -> Verdict<H::Error> {
        let bci = self.checker.bci;
        for row in self.code.handlers().filter(|row| row.covers(bci)) {
            let stack = [Type::Object(constraints::caught_type(self.checker.types, row.catch_type))];
            let cause = "Stack map does not match the one at exception handler";
            fit(&mut self.checker, &self.frame.locals, &stack, &self.map, frame_at(&self.map, row.handler)?, cause)?;
        }
        Ok(())
    }
}

fn frame_at<E>(map: &StackMap<Type>, target: u32) -> Verdict<E, &MapFrame> {
    map.frame_at(target)
        .ok_or_else(|| Fault::rejected(format_args!("Expecting a stackmap frame at branch target {target}")))
}

fn declares_uninitialized_this(map: &StackMap<Type>, frame: &MapFrame) -> bool {
    let mut values = map.locals(frame).map(|(_, value)| value).chain(map.stack(frame).iter().copied());
    values.any(|value| value == Type::UninitializedThis)
}

/// Checks that the current state is assignable to a declared frame.
fn fit<H: ClassHierarchy>(
    checker: &mut Checker<H>,
    locals: &[Type],
    stack: &[Type],
    map: &StackMap<Type>,
    declared: &MapFrame,
    cause: &str,
) -> Verdict<H::Error> {
    let misfit = |reason| Err(Fault::rejected(format_args!("{cause} {}", declared.bci)).because(reason));
    let slots = |value: &Type| value.kind().slots();
    if !stack.iter().map(slots).eq(map.stack(declared).iter().map(slots)) {
        return misfit("Current frame's stack size doesn't match stackmap.");
    }
    let locals = map.locals(declared).map(|(slot, wanted)| (locals[slot], wanted));
    for (value, wanted) in locals.chain(stack.iter().copied().zip(map.stack(declared).iter().copied())) {
        if !checker.types.is_assignable(value, wanted)? {
            let (value, wanted) = (checker.types.display(value), checker.types.display(wanted));
            let reason = format_args!("Type {value} (current frame) is not assignable to {wanted} (stack map)");
            return Err(Fault::rejected(format_args!("{cause} {}", declared.bci)).because(reason));
        }
    }
    if checker.is_this_uninitialized && !declares_uninitialized_this(map, declared) {
        return misfit("Current frame's flags are not assignable to stack map frame's.");
    }
    Ok(())
}
