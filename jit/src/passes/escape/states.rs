//! Frame states that describe the virtual objects in them.

use rjvm_classfile::Kind;
use smallvec::SmallVec;

use super::Walk;
use super::heap::Heap;
use crate::ir::{FrameState, ObjectState, Op, State, Value, Values};

impl Walk<'_> {
    /// The state as it is with these objects.
    pub(super) fn describe(&mut self, heap: &Heap, innermost: State) -> State {
        let chain: SmallVec<[State; 8]> = self.graph.state_chain(Some(innermost)).collect();
        let (mut parent, mut names) = (None, Values::new());
        let mut values = SmallVec::<[Value; 16]>::new();
        for &state in chain.iter().rev() {
            values.clear();
            for index in 0..self.graph.states[state].values.len() {
                values.push(self.mention(heap, self.graph.states[state].values[index], &mut names));
            }
            let mut objects = Vec::new();
            while let Some(&name) = names.get(objects.len()).filter(|_| state == innermost) {
                let object = heap.object(name);
                values.extend(object.fields.iter().map(|entry| self.mention(heap, entry.1, &mut names)));
                let fields = object.fields.iter().map(|(field, _)| (field.offset, field.ty, field.region)).collect();
                let (class, shape, locks) = (object.class, object.shape, object.locks);
                objects.push(ObjectState { id: name.as_u32(), class, shape, locks, fields });
            }
            let fits = |known: &State| {
                let known = &self.graph.states[*known];
                known.parent == parent && known.values[..] == values[..] && known.objects == objects
            };
            let known = [Some(state), self.described[state]].into_iter().flatten().find(fits);
            parent = Some(known.unwrap_or_else(|| {
                let values = values[..].into();
                let new = FrameState { parent, values, objects, ..self.graph.states[state].clone() };
                *self.described[state].insert(self.graph.states.push(new))
            }));
        }
        parent.expect("a state has a frame")
    }

    /// How a state refers to a value. Adds a virtual object to `names`.
    fn mention(&mut self, heap: &Heap, value: Value, names: &mut Values) -> Value {
        let value = self.resolve(heap, value);
        if !self.is_virtual(value) {
            return value;
        }
        if !names.contains(&value) {
            names.push(value);
        }
        self.graph.make_floating(Op::Virtual(value.as_u32()), Kind::Reference)
    }
}
