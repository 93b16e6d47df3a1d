//! Putting a [`Plan`] into the graph: the tests that it needs at run time, its kernel, and the results of that.

use cranelift_codegen::ir::condcodes::IntCC;
use rjvm_classfile::Kind;

use super::{Element, MIN_VECTORS_FOR_ALIGNING, Plan, Source, size};
use crate::interface::object::OBJECT_ALIGNMENT;
use crate::ir::kernel::VECTOR_BYTES;
use crate::ir::{BinaryOp, Block, Op, Test, UnaryOp, Value, Values};
use crate::passes::loops::counted::Start;

impl Plan {
    /// A store that straddles two cache lines takes twice as long.
    fn require_alignment(&self, start: &mut Start, store: Element, count: Value) {
        use BinaryOp::*;
        let (index, code) = (start.first(store.index), &mut start.code);
        // A collection may make this wrong, which only costs time.
        let reference = code.emit(Op::Unary(UnaryOp::BitCast), Kind::Long, &[store.array]);
        let reference = code.resize(reference, Kind::Int);
        let base = code.binary_with(Mul, reference, OBJECT_ALIGNMENT);
        let offset = code.binary_with(Mul, index, size(store.access.ty) as i64);
        let address = code.binary(Add, base, offset);
        let address = code.binary_with(Add, address, store.access.offset.into());
        let excess = code.binary_with(And, address, 2 * VECTOR_BYTES as i64 - 1);
        let many = code.graph.make_integer(Kind::Long, (MIN_VECTORS_FOR_ALIGNING * self.turns()) as i64);
        let none = code.graph.make_integer(Kind::Int, 0);
        let excess = code.emit(Op::Select(Test::GE), Kind::Int, &[count, many, excess, none]);
        start.require(Test::EQ, excess, none);
    }

    /// Gives the block after the strip, without a terminator, and the values of the header's parameters there.
    pub fn emit(self, start: &mut Start, count: Value) -> (Block, Values) {
        for &[earlier, later] in &self.hazards {
            let [from, to] =
                if self.kernel.descends { [later, earlier] } else { [earlier, later] }.map(|e| start.first(e.index));
            let lead = start.code.binary(BinaryOp::Sub, to, from);
            let beyond_first = start.code.binary_with(BinaryOp::Sub, lead, 1);
            let far = start.code.graph.make_integer(Kind::Int, -1);
            let gap =
                start.code.emit(Op::Select(Test::EQ), Kind::Int, &[earlier.array, later.array, beyond_first, far]);
            start.require_with(IntCC::UnsignedGreaterThanOrEqual, gap, self.reach() as i64 - 1);
        }
        if let Some(store) = self.aligned {
            self.require_alignment(start, store, count);
        }
        let argument = |&source: &Source| match source {
            Source::Count => count,
            Source::Constant(constant) => start.code.graph.make_constant(constant),
            Source::First(value) => start.first(value),
            Source::Index(root) => start.wide_index(root),
        };
        let args: Values = self.sources.iter().map(argument).collect();
        let (code, mut values) = (&mut start.code, start.values.clone());
        code.emit(Op::Kernel(code.graph.kernels.len() as u32), Kind::Top, &args);
        for (index, (&position, reduction)) in self.reduced.iter().zip(&self.kernel.reductions).enumerate() {
            let result = code.emit(Op::Reduced(index as u8), code.graph.kind(values[position]), &[]);
            values[position] = code.binary(reduction.op, values[position], result);
        }
        code.graph.kernels.push(self.kernel);
        (code.block, values)
    }
}
