//! Small changes to a graph that many passes make.

use rjvm_classfile::Kind;

use super::{Graph, Node, Op, Value, Values};
use crate::{Constant, Symbol};

impl Graph {
    pub fn make_constant(&mut self, constant: Constant) -> Value {
        let kind = match constant {
            Constant::Int(_) => Kind::Int,
            Constant::Long(_) => Kind::Long,
            Constant::Float(_) => Kind::Float,
            Constant::Double(_) => Kind::Double,
            Constant::Null | Constant::Object(_) | Constant::Mirror(_) => Kind::Reference,
        };
        self.make_floating(Op::Const(constant), kind)
    }

    /// An int, which takes the low bits, or a long.
    pub fn make_integer(&mut self, kind: Kind, number: i64) -> Value {
        self.make_constant(if kind == Kind::Long { Constant::Long(number) } else { Constant::Int(number as i32) })
    }

    pub fn make_symbol(&mut self, symbol: Symbol) -> Value {
        self.make_floating(Op::Symbol(symbol), Kind::Int)
    }

    pub fn make_floating(&mut self, op: Op, kind: Kind) -> Value {
        let node = || Node { op, kind, args: Values::new(), state: None };
        *self.floating.entry(op).or_insert_with(|| self.nodes.push(node()))
    }
}
