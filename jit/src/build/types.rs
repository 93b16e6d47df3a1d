//! What is known of the classes of references, and the tests that find out more.

use cranelift_entity::SecondaryMap;
use rjvm_classfile::{BasicType, Kind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::knowledge::Condition;
use super::{Builder, Step};
use crate::ir::{Access, Base, Block, Op, Region, Test, Value};
use crate::{ClassId, Constant, ExitAction, Fact, ImplicitException, Symbol};

/// The reference is null, or an instance of `class`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bound {
    pub class: ClassId,
    /// Not of a subclass.
    pub is_exact: bool,
}

#[derive(Clone, Copy, Default)]
struct Type {
    bound: Option<Bound>,
    is_never_null: bool,
}

#[derive(Default)]
pub struct Types {
    /// What holds of a value everywhere.
    inherent: SecondaryMap<Value, Type>,
    /// What holds from a block on.
    refined: FxHashMap<Value, SmallVec<[(Block, Bound); 2]>>,
    /// For the result of an `instanceof`, its operands.
    instance_tests: FxHashMap<Value, (Value, ClassId)>,
    /// For a mirror that was loaded from a class, that class id.
    mirrored: FxHashMap<Value, Value>,
}

impl Types {
    pub fn is_never_null(&self, value: Value) -> bool {
        self.inherent[value].is_never_null
    }

    pub fn set_never_null(&mut self, value: Value) {
        self.inherent[value].is_never_null = true;
    }
}

impl Builder<'_> {
    /// For an object that was just allocated, of this class id.
    pub(super) fn set_new_type(&mut self, object: Value, class: Value) {
        let bound = self.constant_class(class).map(|class| Bound { class, is_exact: true });
        self.knowledge.types.inherent[object] = Type { bound, is_never_null: true };
    }

    pub(super) fn set_receiver_type(&mut self, receiver: Value, holder: ClassId) {
        self.knowledge.types.inherent[receiver] = Type { bound: self.verified_bound(holder), is_never_null: true };
    }

    /// For a value with this field descriptor, whose class may be known.
    pub(super) fn set_declared_type(&mut self, value: Value, descriptor: &[u8], class: Option<ClassId>) {
        let class = match descriptor {
            [b'[', element @ ..] if element.len() == 1 => {
                Some(self.answers.primitive_array_class(BasicType::of_descriptor(element)))
            }
            _ => class,
        };
        if let Some(class) = class {
            self.knowledge.types.inherent[value].bound = self.verified_bound(class);
        }
    }

    /// The bound that a declared type gives. The verifier lets anything pass for an interface.
    pub(super) fn verified_bound(&self, class: ClassId) -> Option<Bound> {
        let info = self.answers.class(class);
        let is_checked = match info.array.and_then(|array| array.component) {
            Some(component) => self.verified_bound(component).is_some(),
            None => !info.is_interface,
        };
        is_checked.then_some(Bound { class, is_exact: info.is_final })
    }

    /// For a block parameter, whose inputs come from these blocks.
    pub(super) fn set_merged_type(&mut self, param: Value, inputs: &[(Value, Block)]) {
        let null = self.constant(Constant::Null);
        let is_never_null = inputs
            .iter()
            .all(|&(input, from)| self.decide_in(Condition::new(Test::NE, input, null), from) == Some(true));
        let mut bounds = inputs.iter().filter(|input| input.0 != null).map(|&(input, from)| self.bound_in(input, from));
        let bound = bounds.next().flatten().and_then(|first| {
            bounds.try_fold(first, |met, next| {
                let next = next?;
                let is_exact = met.is_exact && next.is_exact && met.class == next.class;
                let covers = |class: &ClassId| [met, next].iter().all(|it| self.answers.is_subtype(it.class, *class));
                Some(Bound { class: [met.class, next.class].into_iter().find(covers)?, is_exact })
            })
        });
        self.knowledge.types.inherent[param] = Type { bound, is_never_null };
    }

    /// Notes that an object is null or an instance of `class`, from the end of `block` on.
    pub(super) fn refine(&mut self, object: Value, class: ClassId, is_exact: bool, block: Block) {
        let is_implied = |bound: Bound| bound.is_exact || !is_exact && self.answers.is_subtype(bound.class, class);
        if !self.bounds(object, block).any(is_implied) {
            let bound = Bound { class, is_exact: is_exact || self.answers.class(class).is_final };
            self.knowledge.types.refined.entry(object).or_default().push((block, bound));
        }
    }

    /// Notes what follows if `result`, which may be that of an `instanceof`, is not zero.
    pub(super) fn learn_from_instance_test(&mut self, result: Value, block: Block) {
        if let Some(&(object, class)) = self.knowledge.types.instance_tests.get(&result) {
            self.refine(object, class, false, block);
            let is_not_null = self.is_nonzero(object);
            self.learn(is_not_null, block);
        }
    }

    /// Everything known in a block, the most recently learnt first.
    fn bounds(&self, object: Value, block: Block) -> impl Iterator<Item = Bound> {
        let types = &self.knowledge.types;
        let inherent = match self.graph.constant(object) {
            Some(Constant::Object(constant)) => Some(Bound { class: self.answers.class_of(constant), is_exact: true }),
            _ => types.inherent[object].bound,
        };
        let refined = types.refined.get(&object).into_iter().flat_map(|refined| refined.iter().rev());
        let valid = refined.filter(move |(from, _)| self.knowledge.dominators.dominates(*from, block));
        valid.map(|&(_, bound)| bound).chain(inherent)
    }

    fn bound_in(&self, object: Value, block: Block) -> Option<Bound> {
        self.bounds(object, block).next()
    }

    pub(super) fn bound(&self, object: Value) -> Option<Bound> {
        self.bound_in(object, self.path.block)
    }

    pub(super) fn exact_class(&self, object: Value) -> Option<ClassId> {
        self.bound(object).filter(|bound| bound.is_exact).map(|bound| bound.class)
    }

    pub(super) fn constant_class(&self, class: Value) -> Option<ClassId> {
        match self.graph.nodes[class].op {
            Op::Symbol(Symbol::Class(class)) => Some(class),
            _ => None,
        }
    }

    /// The class id of an object that is not null.
    pub(super) fn class_of(&mut self, object: Value) -> Value {
        match self.exact_class(object) {
            Some(class) => self.symbol(Symbol::Class(class)),
            None => self.pure(Op::ClassOf, Kind::Int, &[object]),
        }
    }

    /// A word of a class's metadata that never changes.
    pub(super) fn class_word(&mut self, class: Value, offset: i32, ty: BasicType) -> Value {
        self.pure(Op::Load(Access::new(Base::Address, offset, ty).within(Region::Immutable)), ty.kind(), &[class])
    }

    pub(super) fn mirror_of(&mut self, class: Value) -> Value {
        if let Some(class) = self.constant_class(class) {
            return self.constant(Constant::Mirror(class));
        }
        let mirror = self.class_word(class, self.layout.class.mirror, BasicType::Reference);
        self.knowledge.types.set_never_null(mirror);
        self.knowledge.types.mirrored.insert(mirror, class);
        mirror
    }

    /// The class id of a mirror that is not null.
    pub(super) fn class_of_mirror(&mut self, mirror: Value) -> Value {
        let load =
            Op::Load(Access::new(Base::Object, self.layout.mirror_class, BasicType::Int).within(Region::Immutable));
        self.mirrored_class(mirror).unwrap_or_else(|| self.pure(load, Kind::Int, &[mirror]))
    }

    /// The class id that a mirror was made from, if it was.
    fn mirrored_class(&mut self, mirror: Value) -> Option<Value> {
        match self.graph.constant(mirror) {
            Some(Constant::Mirror(class)) => Some(self.symbol(Symbol::Class(class))),
            _ => self.knowledge.types.mirrored.get(&mirror).copied(),
        }
    }

    /// Turns `a.getClass() == B.class` into a test of class ids, from which the type of `a` can be learnt.
    pub(super) fn compare_classes_of_mirrors(&mut self, condition: Condition) -> Condition {
        if self.graph.kind(condition.left) == Kind::Reference
            && let Some(left) = self.mirrored_class(condition.left)
            && let Some(right) = self.mirrored_class(condition.right)
        {
            return Condition { left, right, ..condition };
        }
        condition
    }

    /// The condition that one class id is a subtype of another.
    pub(super) fn is_subtype(&mut self, sub: Value, sup: Value) -> Condition {
        if let Some(known) = self.constant_class(sup) {
            if let Some(sub) = self.constant_class(sub) {
                return self.settled(self.answers.is_subtype(sub, known));
            }
            let node = &self.graph.nodes[sub];
            if node.op == Op::ClassOf && self.is_known_instance(node.args[0], sup) {
                return self.settled(true);
            }
            let info = self.answers.class(known);
            if info.is_final || info.is_primitive {
                return Condition::new(Test::EQ, sub, sup);
            }
            if let Some(depth) = info.display_depth {
                let ancestor = self.class_word(sub, self.layout.class.supers + 4 * i32::from(depth), BasicType::Int);
                return Condition::new(Test::EQ, ancestor, sup);
            }
        }
        let answer = self.pure(Op::IsSubtype, Kind::Int, &[sub, sup]);
        self.is_nonzero(answer)
    }

    fn settled(&mut self, holds: bool) -> Condition {
        let value = self.int(holds.into());
        self.is_nonzero(value)
    }

    /// Whether an object is null or an instance of this class id, for certain.
    pub(super) fn is_known_instance(&self, object: Value, class: Value) -> bool {
        self.graph.constant(object) == Some(Constant::Null)
            || self.constant_class(class).is_some_and(|class| {
                class == self.answers.object_class()
                    || self.bounds(object, self.path.block).any(|bound| self.answers.is_subtype(bound.class, class))
            })
    }

    /// The condition that an object, which is not null, is an instance of this class id.
    pub(super) fn is_instance(&mut self, object: Value, class: Value) -> Condition {
        if self.is_known_instance(object, class) {
            return self.settled(true);
        }
        let actual = self.class_of(object);
        self.is_subtype(actual, class)
    }

    pub(super) fn has_class(&mut self, object: Value, class: ClassId) -> Condition {
        Condition::new(Test::EQ, self.class_of(object), self.symbol(Symbol::Class(class)))
    }

    /// The class that a pool entry has resolved to.
    pub(super) fn resolved_class(&mut self, index: u16) -> Option<ClassId> {
        let method = self.scope().method;
        let class = self.answers.resolved_class(method, index)?;
        self.rely_on(Fact::ResolvesClass { method, index, class });
        Some(class)
    }

    /// The class id that the current instruction names, found at run time if need be.
    pub(super) fn class_operand(&mut self, index: u16) -> Step<Value> {
        match self.resolved_class(index) {
            Some(class) => Ok(self.symbol(Symbol::Class(class))),
            None => self.link(),
        }
    }

    /// Guards on what the profile has seen of the operand of a type test: never null, and perhaps only one class.
    fn speculate_on_operand(&mut self, object: Value, class: Option<ClassId>) -> Step {
        let site = self.site();
        if !self.scope().speculates || site.null_seen || site.classes[0].is_none() {
            return Ok(());
        }
        let is_not_null = self.is_nonzero(object);
        self.guard(is_not_null, ExitAction::Invalidate)?;
        // A display check is nearly as cheap as a guard, and a site that many callers share soon sees another class.
        let needs_lookup = class.is_some_and(|class| self.answers.class(class).display_depth.is_none());
        if let Some(only) = site.sole_class().filter(|_| needs_lookup && self.exact_class(object).is_none()) {
            let is_that_class = self.has_class(object, only);
            self.guard(is_that_class, ExitAction::Invalidate)?;
        }
        Ok(())
    }

    pub(super) fn check_cast(&mut self, object: Value, index: u16) -> Step {
        let known = self.resolved_class(index);
        if known.is_some_and(|class| {
            let class = self.symbol(Symbol::Class(class));
            self.is_known_instance(object, class)
        }) {
            return Ok(());
        }
        self.speculate_on_operand(object, known)?;
        self.unless_null(object, |this| {
            let class = this.class_operand(index)?;
            if let Some(leaf) = known.filter(|&known| this.is_likely_exact(known)) {
                let has_class = this.has_class(object, leaf);
                return this.guard(has_class, ExitAction::Invalidate);
            }
            let is_instance = this.is_instance(object, class);
            let actual = this.class_of(object);
            this.check(is_instance, ImplicitException::ClassCast, &[actual, class])
        })?;
        if let Some(class) = known {
            self.refine(object, class, false, self.path.block);
        }
        Ok(())
    }

    /// A cast to a class that has no subclass so far can test for that very class, which is quicker and tells more.
    fn is_likely_exact(&self, class: ClassId) -> bool {
        let site = self.site();
        self.scope().speculates && !site.threw && site.sole_class() == Some(class) && self.answers.is_leaf(class)
    }

    /// Does `action` where the object is not null, and goes on in either case.
    pub(super) fn unless_null(&mut self, object: Value, action: impl FnOnce(&mut Self) -> Step) -> Step {
        let is_null = self.is_zero(object);
        self.choose(|this, alternatives| {
            this.when(is_null, 0.2, |this| this.offer(alternatives, None))?;
            action(this)?;
            this.offer(alternatives, None)
        })
        .map(drop)
    }

    pub(super) fn instance_of(&mut self, object: Value, index: u16) -> Step<Value> {
        let known = self.resolved_class(index);
        self.speculate_on_operand(object, known)?;
        self.test_instance(object, known, |this| this.class_operand(index))
    }

    /// 1 if the object is an instance of the class id that `class` gives, which is asked only if it is not null.
    pub(super) fn test_instance(
        &mut self,
        object: Value,
        known: Option<ClassId>,
        class: impl FnOnce(&mut Self) -> Step<Value>,
    ) -> Step<Value> {
        let (is_null, no) = (self.is_zero(object), self.int(0));
        self.choose_value(|this, alternatives| {
            this.when(is_null, 0.2, |this| this.offer(alternatives, Some(no)))?;
            let class = class(this)?;
            let is_instance = this.is_instance(object, class);
            let result = this.truth(is_instance);
            // Not so for the merged result. A load that relied on it would show no tie to the test, and be hoisted above.
            this.note_instance_test(result, object, known);
            this.offer(alternatives, Some(result))
        })
    }

    fn note_instance_test(&mut self, result: Value, object: Value, class: Option<ClassId>) {
        if let (Some(class), None) = (class, self.graph.constant(result)) {
            self.knowledge.types.instance_tests.insert(result, (object, class));
        }
    }
}
