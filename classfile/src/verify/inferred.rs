//! Verification by type inference (JVMS 4.10.2), for classes without a usable StackMapTable.
//!
//! It runs on the code with its subroutines inlined, which is the code that the VM will execute.

use super::checker::Checker;
use super::fault::{Fault, Verdict, require};
use super::types::{Type, Types};
use super::{ClassHierarchy, constraints};
use crate::graph::Graph;
use crate::subroutines::{self, Origin, Role};
use crate::{BitSet, Code, Frame, Instruction, Member, MethodBody};

struct Inference<'t, 'a, H> {
    checker: Checker<'t, 'a, H>,
    code: Code<'t>,
    graph: &'t Graph,
    /// Empty unless subroutines were inlined.
    origins: &'t [Origin],
    entries: Vec<Option<Entry>>,
    pending: BitSet,
}

/// What is known on entry to a block.
struct Entry {
    frame: Frame<Type>,
    is_this_uninitialized: bool,
}

pub(super) fn verify<'a, H: ClassHierarchy>(
    types: &mut Types<'a, H>,
    method: &Member,
    body: MethodBody<'a>,
) -> Verdict<H::Error> {
    constraints::check(types, body.code)?;
    let inlined = subroutines::inline(body.pool, body.code).map_err(|error| Fault::rejected(error).at(error.bci()))?;
    let (code, origins) = match &inlined {
        Some(inlined) => (Code::new(&inlined.attribute), &inlined.origins[..]),
        None => (body.code, &[][..]),
    };
    let graph = &Graph::of(code);
    let (checker, frame) = Checker::new(types, method, &body, code);
    let entries = graph.blocks.iter().map(|_| None).collect();
    let mut inference = Inference { checker, code, graph, origins, entries, pending: BitSet::new(graph.blocks.len()) };
    inference.run(frame).map_err(|fault| {
        let bci = inference.checker.bci;
        fault.at(inference.origin(bci).map_or(bci, |origin| origin.old_bci))
    })
}

impl<H: ClassHierarchy> Inference<'_, '_, H> {
    fn origin(&self, bci: u32) -> Option<&Origin> {
        self.origins[..self.origins.partition_point(|origin| origin.new_bci <= bci)].last()
    }

    fn run(&mut self, mut frame: Frame<Type>) -> Verdict<H::Error> {
        self.merge(0, &frame.locals, &[])?;
        while let Some(block) = self.pending.pop_first() {
            let entry = self.entries[block].as_ref().expect("a pending block has a frame");
            frame.assign(&entry.frame.locals, &entry.frame.stack);
            self.checker.resume(&frame, entry.is_this_uninitialized);
            self.run_block(block, &mut frame)?;
        }
        Ok(())
    }

    fn run_block(&mut self, index: usize, frame: &mut Frame<Type>) -> Verdict<H::Error> {
        let block = self.graph.blocks[index];
        let is_covered = !self.graph.handlers(index).is_empty();
        let (mut has_new_locals, mut falls_through) = (true, true);
        for (bci, instruction) in self.code.instructions_in(block.start, block.end) {
            self.checker.bci = bci;
            if is_covered && has_new_locals {
                self.merge_into_handlers(&frame.locals)?;
            }
            self.checker.step(frame, &instruction)?;
            self.follow_return_address(frame)?;
            if is_covered && self.checker.constructs(&instruction) {
                self.merge_into_handlers(&frame.locals)?;
            }
            has_new_locals = matches!(instruction, Instruction::Store(..));
            falls_through = instruction.falls_through();
        }
        require!(!falls_through || index + 1 < self.graph.blocks.len(), "Falling off the end of the code");
        self.graph.successors(index).iter().try_for_each(|&next| self.merge(next as usize, &frame.locals, &frame.stack))
    }

    /// Gives the stand-ins for `jsr` and `ret` the types of the originals.
    fn follow_return_address(&self, frame: &mut Frame<Type>) -> Verdict<H::Error> {
        let bci = self.checker.bci;
        match self.origin(bci).filter(|origin| origin.new_bci == bci).map(|origin| origin.role) {
            Some(Role::Call(activation)) => {
                frame.stack.pop();
                frame.stack.push(Type::ReturnAddress(activation));
            }
            Some(Role::Return { slot, from }) => {
                let holds_address = frame.locals[usize::from(slot)] == Type::ReturnAddress(from);
                require!(holds_address, "Register {slot} does not contain return address");
            }
            Some(Role::Copy) | None => {}
        }
        Ok(())
    }

    fn merge_into_handlers(&mut self, locals: &[Type]) -> Verdict<H::Error> {
        require!(self.code.max_stack > 0, "Operand stack overflow");
        let bci = self.checker.bci;
        for row in self.code.handlers().filter(|row| row.covers(bci)) {
            let caught = Type::Object(constraints::caught_type(self.checker.types, row.catch_type));
            self.merge(self.graph.block_at(row.handler), locals, &[caught])?;
        }
        Ok(())
    }

    fn merge(&mut self, block: usize, locals: &[Type], stack: &[Type]) -> Verdict<H::Error> {
        let is_this_uninitialized = self.checker.is_this_uninitialized;
        let Some(entry) = &mut self.entries[block] else {
            let frame = Frame { locals: locals.to_vec(), stack: stack.to_vec() };
            self.entries[block] = Some(Entry { frame, is_this_uninitialized });
            self.pending.insert(block);
            return Ok(());
        };
        let height = entry.frame.stack.len();
        require!(height == stack.len(), "Inconsistent stack height {} != {height}", stack.len());
        let mut changed = is_this_uninitialized && !entry.is_this_uninitialized;
        entry.is_this_uninitialized |= is_this_uninitialized;
        for (known, &new) in entry.frame.stack.iter_mut().zip(stack).chain(entry.frame.locals.iter_mut().zip(locals)) {
            let merged = self.checker.types.merge(*known, new)?;
            changed |= std::mem::replace(known, merged) != merged;
        }
        require!(!entry.frame.stack.contains(&Type::TOP), "Mismatched stack types");
        if changed {
            self.pending.insert(block);
        }
        Ok(())
    }
}
