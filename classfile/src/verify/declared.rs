//! Verification by type checking (JVMS 4.10.1): one pass, holding each instruction to the declared frames.

use super::checker::Checker;
use super::fault::{Fault, Verdict, require};
use super::types::{Type, Types};
use super::{ClassHierarchy, constraints};
use crate::class::version;
use crate::coverage::Coverage;
use crate::pool::tag;
use crate::reader::u16_at;
use crate::saved_frames::{Cursor, Saved, SavedFrames};
use crate::stack_map::{Item, Items, MapFrame, StackMap, StackMapError};
use crate::{BitSet, Instruction, Member, MethodBody};

/// A method's StackMapTable.
struct Declared {
    map: StackMap,
    frames: SavedFrames<Type>,
}

struct Pass<'t, 'a, H: ClassHierarchy> {
    checker: Checker<'t, 'a, H>,
    cursor: Cursor<Type>,
    declared: Option<Declared>,
}

/// The order of the checks is HotSpot's, because they differ in their errors.
pub(super) fn verify<'a, H: ClassHierarchy>(
    types: &mut Types<'a, H>,
    method: &Member,
    body: MethodBody<'a>,
) -> Verdict<H::Error> {
    let max_major = types.max_major;
    let boundaries = constraints::boundaries(body.code)?;
    constraints::check_handlers(types, body.code, &boundaries)?;
    for row in body.code.local_variables(body.pool) {
        let (start, length) = (usize::from(u16_at(row, 0)), usize::from(u16_at(row, 2)));
        if !boundaries.contains(start) || !boundaries.contains(start + length) {
            return Err(Fault::malformed("Illegal local variable table range").at(start as u32));
        }
    }
    let (checker, cursor) = Checker::new(types, method, &body, boundaries);
    let mut pass = Pass { checker, cursor, declared: None };
    // JDK 25 does not look at what follows a count of no frames.
    let is_empty = |table: &[u8]| table.is_empty() || (max_major >= version::JAVA_25 && table.starts_with(&[0, 0]));
    if let Some(table) = body.code.attributes(body.pool).find(b"StackMapTable").filter(|table| !is_empty(table)) {
        pass.read_map(table, &body)?;
    }
    pass.run().map_err(|fault| fault.at(pass.checker.bci))
}

impl<'a, H: ClassHierarchy> Items<'a> for Checker<'_, 'a, H> {
    #[inline]
    fn value_of(&mut self, item: Item, slot: Option<u16>) -> Result<Type, StackMapError> {
        let is_new = |bci: u16| {
            self.is_instruction(bci.into())
                && matches!(self.code.try_decode(bci.into()), Some((Instruction::New(_), _)))
        };
        let value = match item {
            Item::Plain(kind) => Type::Plain(kind),
            Item::Null => Type::Null,
            Item::UninitializedThis => Type::UninitializedThis,
            Item::Object(class) if self.types.pool.tag(class) == tag::CLASS => Type::Object(self.types.class_at(class)),
            Item::Object(_) => return Err(StackMapError::Malformed("bad class index")),
            Item::Uninitialized(bci) if is_new(bci) => Type::Uninitialized(bci),
            Item::Uninitialized(_) => return Err(StackMapError::Unsuitable("bad offset for Uninitialized")),
        };
        slot.inspect(|&slot| self.watch(slot, value));
        Ok(value)
    }

    fn is_instruction(&self, bci: u32) -> bool {
        Checker::is_instruction(self, bci)
    }

    fn is_uninitialized_this(value: Type) -> bool {
        value == Type::UninitializedThis
    }
}

impl<H: ClassHierarchy> Pass<'_, '_, H> {
    fn read_map(&mut self, table: &[u8], body: &MethodBody) -> Verdict<H::Error> {
        const FORMAT: &str = "StackMapTable format error";
        let mut frames = SavedFrames::new(body.code, Type::TOP);
        let map = StackMap::read(&mut self.checker, table, body, &mut frames, &mut self.cursor);
        let map = map.map_err(|error| match error {
            StackMapError::BadOffset => Fault::rejected("StackMapTable error: bad offset"),
            StackMapError::Unsuitable(what) => Fault::malformed(format_args!("{FORMAT}: {what}")),
            StackMapError::Malformed(what) => Fault::malformed(format_args!("{FORMAT}: {what}")).for_good(),
        })?;
        self.declared = Some(Declared { map, frames });
        Ok(())
    }

    fn frame_number(&self, number: usize) -> Option<MapFrame> {
        self.declared.as_ref()?.map.frames.get(number).copied()
    }

    fn run(&mut self) -> Verdict<H::Error> {
        let code = self.checker.code;
        let length = code.bytecode.len() as u32;
        let coverage = (code.handlers().len() > 0).then(|| Coverage::of(code));
        let mut try_starts = BitSet::new(if coverage.is_some() { length as usize } else { 0 });
        code.handlers().for_each(|row| _ = try_starts.insert(row.start as usize));
        let (mut frame_number, mut next_frame) = (0, self.frame_number(0));
        let (mut bci, mut falls_through, mut has_new_locals) = (0, true, true);
        while bci < length {
            self.checker.bci = bci;
            if let Some(frame) = next_frame.filter(|frame| frame.bci == bci) {
                if falls_through {
                    self.fit(bci, None, "Instruction type does not match stack map")?;
                }
                self.declared.as_ref().expect("it has frames").frames.load(frame.saved, &mut self.cursor);
                self.checker.resume(frame.stack_slots, frame.is_this_uninitialized);
                frame_number += 1;
                (next_frame, has_new_locals) = (self.frame_number(frame_number), true);
            } else {
                require!(falls_through, "Expecting a stack map frame");
            }
            // Handlers see only the locals, so they need another look only when those change.
            if let Some(coverage) = coverage.as_ref().filter(|_| has_new_locals || try_starts.contains(bci as usize)) {
                self.fit_handlers(coverage)?;
            }
            let Some((instruction, next)) = code.try_decode(bci) else {
                return Err(Fault::rejected("Bad instruction"));
            };
            constraints::check_instruction(self.checker.types, code, &instruction, bci)?;
            let was_this_uninitialized = self.checker.is_this_uninitialized;
            self.checker.step(&mut self.cursor, &instruction)?;
            has_new_locals = matches!(instruction, Instruction::Store(..));
            if let Some(coverage) = coverage.as_ref().filter(|_| self.checker.has_constructed()) {
                let after = std::mem::replace(&mut self.checker.is_this_uninitialized, was_this_uninitialized);
                self.fit_handlers(coverage)?;
                self.checker.is_this_uninitialized = after;
            }
            for target in code.targets(instruction) {
                self.fit(target, None, "Inconsistent stackmap frames at branch target")?;
            }
            (bci, falls_through) = (next, instruction.falls_through());
        }
        require!(!falls_through, "Control flow falls through code end");
        Ok(())
    }

    fn fit_handlers(&mut self, coverage: &Coverage) -> Verdict<H::Error> {
        coverage.at(self.checker.bci).try_for_each(|row| {
            let caught = Type::Object(constraints::caught_type(self.checker.types, row.catch_type));
            self.fit(row.handler, Some(caught), "Stack map does not match the one at exception handler")
        })
    }

    /// Checks that the current state, or its locals with an exception, is assignable to the frame at `target`.
    fn fit(&mut self, target: u32, exception: Option<Type>, cause: &str) -> Verdict<H::Error> {
        let found = self.declared.as_mut().and_then(|Declared { map, frames }| Some((map.frame_at(target)?, frames)));
        let Some((wanted, frames)) = found else {
            return Err(Fault::rejected(format_args!("Expecting a stackmap frame at branch target {target}")));
        };
        let misfit = |reason: &dyn std::fmt::Display| Fault::rejected(format_args!("{cause} {target}")).because(reason);
        let (Saved { locals, stack, height }, stack_slots) = match exception {
            Some(exception) => (frames.save_throwing(&mut self.cursor, exception), 1),
            None => (frames.save(&mut self.cursor), self.checker.stack_slots()),
        };
        if (height, stack_slots) != (wanted.saved.height, wanted.stack_slots) {
            return Err(misfit(&"Current frame's stack size doesn't match stackmap."));
        }
        let types = &mut *self.checker.types;
        let mut assign = |wanted, value| {
            if types.is_assignable(value, wanted)? {
                return Ok(wanted);
            }
            let (value, wanted) = (types.display(value), types.display(wanted));
            Err(misfit(&format_args!("Type {value} (current frame) is not assignable to {wanted} (stack map)")))
        };
        frames.locals.join(wanted.saved.locals, locals, &mut assign)?;
        frames.stack.join(wanted.saved.stack, stack, &mut assign)?;
        if self.checker.is_this_uninitialized && !wanted.is_this_uninitialized {
            return Err(misfit(&"Current frame's flags are not assignable to stack map frame's."));
        }
        Ok(())
    }
}
