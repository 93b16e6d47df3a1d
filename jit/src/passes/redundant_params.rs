//! Replaces each block parameter that can only have one value by that value.

use cranelift_entity::SecondaryMap;

use crate::ir::{Graph, Value};

/// Leaves the parameters themselves, now unused, to dead-code removal.
pub fn remove(graph: &mut Graph) {
    let mut replacements = SecondaryMap::<Value, Option<Value>>::new();
    let resolve = |replacements: &SecondaryMap<Value, Option<Value>>, mut value: Value| {
        while let Some(replacement) = replacements[value] {
            value = replacement;
        }
        value
    };
    let (mut changed, mut any_replaced) = (true, false);
    while std::mem::take(&mut changed) {
        for block in graph.order.iter().map(|&block| &graph.blocks[block]) {
            for (index, &param) in block.params.iter().enumerate() {
                if replacements[param].is_some() {
                    continue;
                }
                let jumps = block.predecessors.iter().map(|&from| &graph.nodes[graph.blocks[from].terminator()]);
                let mut inputs = jumps.map(|jump| resolve(&replacements, jump.args[index])).filter(|&v| v != param);
                if let Some(first) = inputs.next()
                    && inputs.all(|input| input == first)
                {
                    replacements[param] = Some(first);
                    (changed, any_replaced) = (true, true);
                }
            }
        }
    }
    if any_replaced {
        graph.replace_uses(|value| resolve(&replacements, value));
    }
}
