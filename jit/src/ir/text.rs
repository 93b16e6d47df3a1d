//! The IR as text, for tests and for people.

use std::fmt::{self, Display, Formatter};

use rjvm_classfile::Kind;

use super::{Access, Graph, Op, State, Test, Value};
use crate::{Constant, Ordering, Resume};

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for &block in &self.order {
            let data = &self.blocks[block];
            write!(f, "{block}")?;
            if !data.params.is_empty() {
                write!(f, "({})", self.operands(&data.params))?;
            }
            writeln!(f, ":{}", if data.is_cold() { " cold" } else { "" })?;
            for &value in &data.nodes {
                let node = &self.nodes[value];
                f.write_str("  ")?;
                if node.kind != Kind::Top {
                    write!(f, "{value}: {:?} = ", node.kind)?;
                }
                write!(f, "{}", node.op)?;
                if !node.args.is_empty() {
                    write!(f, " {}", self.operands(&node.args))?;
                }
                if node.op.is_terminator() {
                    data.successors.iter().try_for_each(|successor| write!(f, " -> {successor}"))?;
                }
                self.state_chain(node.state).try_for_each(|state| self.write_state(f, state))?;
                writeln!(f)?;
            }
        }
        Ok(())
    }
}

impl Graph {
    fn operands(&self, values: &[Value]) -> String {
        let operand = |&value: &Value| match self.nodes[value].op {
            Op::Const(Constant::Int(int)) => int.to_string(),
            Op::Const(Constant::Long(long)) => format!("{long}L"),
            Op::Const(Constant::Float(bits)) => format!("{:?}f", f32::from_bits(bits)),
            Op::Const(Constant::Double(bits)) => format!("{:?}", f64::from_bits(bits)),
            Op::Const(constant) => format!("{constant:?}"),
            Op::Symbol(symbol) => format!("{symbol:?}"),
            Op::Virtual(id) => format!("#{id}"),
            _ => value.to_string(),
        };
        values.iter().map(operand).collect::<Vec<_>>().join(", ")
    }

    fn write_state(&self, f: &mut Formatter<'_>, state: State) -> fmt::Result {
        let state = &self.states[state];
        let resume = match state.resume {
            Resume::At => "at",
            Resume::InCall => "in",
            Resume::Entry => "entry",
        };
        let (own, mut fields) = state.split_values();
        for object in &state.objects {
            let values = fields.split_off(..object.fields.len()).unwrap_or_default();
            let locks = " locked".repeat(object.locks.into());
            write!(f, " #{}{locks}{{{}}}", object.id, self.operands(values))?;
        }
        let (locals, stack) = own.split_at(state.local_slots.len());
        write!(f, " [m{} {resume} {}: {} | {}]", state.method.0, state.bci, self.operands(locals), self.operands(stack))
    }
}

impl Display for Op {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Op::Unary(op) => write!(f, "{op:?}"),
            Op::Binary(op) => write!(f, "{op:?}"),
            Op::Compare(test) => write!(f, "Compare.{test}"),
            Op::Select(test) => write!(f, "Select.{test}"),
            Op::Branch(test) => write!(f, "Branch.{test}"),
            Op::Guard(test, action) => write!(f, "Guard.{test}.{action:?}"),
            Op::Load(access) => write!(f, "Load.{access}"),
            Op::Store(access) => write!(f, "Store.{access}"),
            Op::Atomic(op, access) => write!(f, "Atomic{op:?}.{access}"),
            Op::Call(callee) => write!(f, "Call.{callee:?}"),
            other => write!(f, "{other:?}"),
        }
    }
}

impl Display for Test {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Test::Int(code) => write!(f, "{code}"),
            Test::Float(code) => write!(f, "f{code}"),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.ty)?;
        if self.ordering != Ordering::Plain {
            write!(f, ".{:?}", self.ordering)?;
        }
        write!(f, " {:?}+{}", self.base, self.offset)?;
        self.index_shift.map_or(Ok(()), |shift| write!(f, "+i*{}", 1 << shift))
    }
}
