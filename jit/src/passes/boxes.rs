//! Spells out the `valueOf` calls that escape analysis has left: a look in the cache, or else an allocation.

use rjvm_classfile::{BasicType, Kind};
use smallvec::smallvec;

use crate::interface::object::{ARRAY_ELEMENTS, BOX_SIZE, BOX_VALUE, lowest_cached_box};
use crate::ir::{Access, Base, BinaryOp, Block, BlockData, Graph, Node, Op, Region, Test, UnaryOp, Value, Values};

pub const CACHED_BOX: Access = Access {
    index_shift: Some(2),
    ..Access::new(Base::Object, ARRAY_ELEMENTS, BasicType::Reference).within(Region::Elements(BasicType::Reference))
};

const CACHED_SHARE: f32 = 0.4;

/// Returns whether the graph changed, which leaves its order stale.
pub fn expand(graph: &mut Graph) -> bool {
    let mut changed = false;
    for block in graph.order.clone() {
        for position in (0..graph.blocks[block].nodes.len()).rev() {
            if let Op::Box(ty) = graph.nodes[graph.blocks[block].nodes[position]].op {
                split_at(graph, block, position, ty);
                changed = true;
            }
        }
    }
    changed
}

/// The node becomes the parameter of a new block, which takes all that follows it.
fn split_at(graph: &mut Graph, block: Block, position: usize, ty: BasicType) {
    let data = &mut graph.blocks[block];
    let (nodes, frequency) = (data.nodes.split_off(position + 1), data.frequency);
    let result = data.nodes.pop().expect("the box is there");
    let successors = std::mem::take(&mut data.successors);
    let rest =
        graph.blocks.push(BlockData { params: smallvec![result], nodes, successors, frequency, ..Default::default() });
    let [cached, fresh] = [CACHED_SHARE, 1.0 - CACHED_SHARE].map(|share| {
        graph.blocks.push(BlockData { successors: smallvec![rest], frequency: frequency * share, ..Default::default() })
    });
    let param = Node { op: Op::Param, kind: Kind::Reference, args: Values::new(), state: None };
    let Node { args, state, .. } = std::mem::replace(&mut graph.nodes[result], param);
    let (class, value, cache, length) = (args[0], args[1], args[2], args[3]);

    let kind = ty.kind();
    let bias = graph.make_integer(kind, (-lowest_cached_box(ty)).into());
    let mut index = append(graph, block, Op::Binary(BinaryOp::Add), kind, &[value, bias]);
    append(graph, block, Op::Branch(Test::BELOW), Kind::Top, &[index, length]);
    graph.blocks[block].successors = smallvec![cached, fresh];

    if kind == Kind::Long {
        index = append(graph, cached, Op::Unary(UnaryOp::Convert(BasicType::Int)), Kind::Int, &[index]);
    }
    let found = append(graph, cached, Op::Load(CACHED_BOX), Kind::Reference, &[cache, index]);
    append(graph, cached, Op::Goto, Kind::Top, &[found]);

    let made = append(graph, fresh, Op::New(Some(BOX_SIZE)), Kind::Reference, &[class]);
    graph.nodes[made].state = state;
    // No load of the new box can come before this, and no other box changes.
    let content = Access::new(Base::Object, BOX_VALUE, ty).within(Region::Immutable);
    append(graph, fresh, Op::Store(content), Kind::Top, &[made, value]);
    append(graph, fresh, Op::Goto, Kind::Top, &[made]);
}

fn append(graph: &mut Graph, block: Block, op: Op, kind: Kind, args: &[Value]) -> Value {
    let value = graph.nodes.push(Node { op, kind, args: args.into(), state: None });
    graph.blocks[block].nodes.push(value);
    value
}
