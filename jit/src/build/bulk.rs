//! The intrinsics that make, copy, fill and compare whole arrays and objects.

use rjvm_classfile::{BasicType, Kind};

use super::arrays::element_access;
use super::calls::Call;
use super::knowledge::Condition;
use super::{Builder, Step};
use crate::interface::object::{ARRAY_ELEMENTS, element_shift};
use crate::ir::{Access, Base, BinaryOp, Callee, Op, Test, UnaryOp, Value};
use crate::{Constant, Effect, Helper, MethodId, Symbol};

/// In bytes.
const MAX_INLINE_COPY: i64 = 32;

/// An array and an index into it.
type Position = (Value, Value);

impl Builder<'_> {
    pub(super) fn primitive_element(&self, array: Value) -> Option<BasicType> {
        self.array_info(array).map(|info| info.element).filter(|&element| element != BasicType::Reference)
    }

    fn guard_not_null(&mut self, object: Value) -> Step {
        let is_not_null = self.is_nonzero(object);
        self.guard_against_exception(is_not_null)
    }

    /// Leaves for the interpreter unless each position has `length` elements from it on.
    fn guard_ranges(&mut self, positions: &[Position], length: Value) -> Step {
        let signs = positions.iter().fold(length, |signs, &(_, start)| self.binary(BinaryOp::Or, signs, start));
        let zero = self.int(0);
        self.guard_against_exception(Condition::new(Test::GE, signs, zero))?;
        positions.iter().try_for_each(|&(array, start)| {
            let (end, limit) = (self.binary(BinaryOp::Add, start, length), self.array_length(array));
            self.guard_against_exception(Condition::new(Test::BELOW, limit, end).negated())
        })
    }

    /// For ranges that have been checked.
    fn copy_elements(&mut self, element: BasicType, from: Position, to: Position, length: Value) {
        let [start, at, size] = [from.1, to.1, length].map(|count| {
            let wide = self.convert(count, BasicType::Long);
            self.binary_with(BinaryOp::Shl, wide, element_shift(element).into())
        });
        match self.graph.integer(size).filter(|size| (0..=MAX_INLINE_COPY).contains(size)) {
            Some(size) => self.copy_words([from.0, start], [to.0, at], size as i32),
            None => {
                _ = self.append(
                    Op::Call(Callee::Helper(Helper::CopyBytes)),
                    Kind::Top,
                    &[from.0, start, to.0, at, size],
                    None,
                )
            }
        }
        self.note_effect(Effect::Writes);
    }

    /// Copies a few bytes in words of one size, of which the last may overlap the one before.
    fn copy_words(&mut self, from: [Value; 2], to: [Value; 2], size: i32) {
        let mut types = [BasicType::Long, BasicType::Int, BasicType::Char, BasicType::Byte].into_iter();
        let Some(ty) = types.find(|ty| ty.size() as i32 <= size) else { return };
        let offsets = (0..size).step_by(ty.size()).map(|offset| offset.min(size - ty.size() as i32));
        let accesses = offsets.map(|offset| Access::new(Base::Object, ARRAY_ELEMENTS + offset, ty).indexed(0));
        // The ranges may overlap too, so all is read first.
        let words: Vec<_> = accesses.map(|access| (access, self.load(access, &from))).collect();
        for (access, word) in words {
            self.append(Op::Store(access), Kind::Top, &[to[0], to[1], word], None);
        }
    }

    pub(super) fn array_copy(&mut self, method: MethodId, call: Call) -> Step {
        let (from, to, length) = ((call.args[0], call.args[1]), (call.args[2], call.args[3]), call.args[4]);
        let threw = self.site().threw;
        if let Some(element) = self.primitive_element(from.0).or(self.primitive_element(to.0)).filter(|_| !threw) {
            for array in [from.0, to.0] {
                self.guard_not_null(array)?;
                let has_that_type = self.has_class(array, self.answers.primitive_array_class(element));
                self.guard_against_exception(has_that_type)?;
            }
            self.guard_ranges(&[from, to], length)?;
            self.copy_elements(element, from, to, length);
            return Ok(());
        }

        // A copy that fails has done nothing that doing it again would not, so the native method can then throw.
        let copied = self.append(Op::Call(Callee::Helper(Helper::ArrayCopy)), Kind::Int, call.args, None);
        self.clobber_memory();
        let is_done = self.is_nonzero(copied);
        if !threw {
            self.guard_against_exception(is_done)?;
            self.path.guard_state = None;
            return Ok(());
        }
        self.choose(|this, alternatives| {
            this.when(is_done, 0.99, |this| this.offer(alternatives, None))?;
            this.emit_call(Callee::Direct(Some(method)), call);
            this.offer(alternatives, None)
        })
        .map(drop)
    }

    /// Fills up to four elements with four stores, of which some may coincide, and leaves more to `fill_long`.
    pub(super) fn fill(
        &mut self,
        args: &[Value],
        fill_long: impl FnOnce(&mut Self) -> Step<Option<Value>>,
    ) -> Step<Option<Value>> {
        let (array, value) = (args[0], args[args.len() - 1]);
        let Some(element) = self.primitive_element(array) else { return fill_long(self) };
        self.guard_not_null(array)?;
        let (start, count) = match *args {
            [_, start, end, _] => (start, self.binary(BinaryOp::Sub, end, start)),
            _ => (self.int(0), self.array_length(array)),
        };
        let (last, four) = (self.binary_with(BinaryOp::Sub, count, 1), self.int(4));
        self.choose(|this, alternatives| {
            this.when(Condition::new(Test::BELOW, last, four), 0.2, |this| {
                this.guard_ranges(&[(array, start)], count)?;
                let (ty, value) = match element {
                    BasicType::Boolean => (BasicType::Byte, this.binary_with(BinaryOp::And, value, 1)),
                    _ => (element, value),
                };
                let [second, third] = [last, count].map(|bound| this.binary_with(BinaryOp::Ushr, bound, 1));
                for offset in [this.int(0), second, third, last] {
                    let index = this.binary(BinaryOp::Add, start, offset);
                    this.store_variable(element_access(ty), &[array, index], value);
                }
                this.offer(alternatives, None)
            })?;
            fill_long(this)?;
            this.offer(alternatives, None)
        })
    }

    pub(super) fn clone_object(&mut self, call: Call) -> Option<Value> {
        let original = call.args[0];
        if let Some(element) = self.primitive_element(original) {
            let (length, zero) = (self.array_length(original), self.int(0));
            let copy = self.new_primitive_array(element, length);
            self.copy_elements(element, (original, zero), (copy, zero), length);
            return Some(copy);
        }
        if let Some(copy) = self.clone_short_array(original) {
            return Some(copy);
        }
        let class = self.class_of(original);
        self.emit_call(Callee::Helper(Helper::CloneObject), call).inspect(|&copy| self.set_new_type(copy, class))
    }

    /// `StringUTF16.toBytes(chars, start, length)`.
    pub(super) fn chars_to_bytes(&mut self, args: &[Value]) -> Step<Value> {
        let (from, length) = ((args[0], args[1]), args[2]);
        let (zero, limit) = (self.int(0), self.int(i32::MAX / 2));
        self.guard_not_null(from.0)?;
        self.guard_ranges(&[from], length)?;
        self.guard_against_exception(Condition::new(Test::BELOW, length, limit))?;
        let size = self.binary_with(BinaryOp::Shl, length, 1);
        let bytes = self.new_primitive_array(BasicType::Byte, size);
        self.copy_elements(BasicType::Char, from, (bytes, zero), length);
        Ok(bytes)
    }

    /// Compares up to 16 bytes as two words that end within them, and leaves more to `compare_long`. A word may start
    /// in the header, where arrays of one length do not differ.
    pub(super) fn bytes_equal(
        &mut self,
        [a, b]: [Value; 2],
        compare_long: impl FnOnce(&mut Self) -> Step<Option<Value>>,
    ) -> Step<Option<Value>> {
        const WORD_BEFORE: Access = Access::new(Base::Object, ARRAY_ELEMENTS - 8, BasicType::Long);
        self.guard_not_null(a)?;
        self.guard_not_null(b)?;
        let [length, other_length] = [a, b].map(|array| self.array_length(array));
        let known_length = if self.graph.constant(other_length).is_some() { other_length } else { length };
        let [no, word, two_words] = [0, 8, 16].map(|number| self.int(number));
        self.choose(|this, alternatives| {
            this.when(Condition::new(Test::NE, length, other_length), 0.3, |this| this.offer(alternatives, Some(no)))?;
            this.when(Condition::new(Test::BELOW, two_words, known_length), 0.2, |this| {
                let result = compare_long(this)?;
                this.offer(alternatives, result)
            })?;
            let [first, last] = [this.binary(BinaryOp::Min, known_length, word), known_length].map(|end| {
                let [x, y] = [a, b].map(|array| this.load(WORD_BEFORE.indexed(0), &[array, end]));
                this.binary(BinaryOp::Xor, x, y)
            });
            let difference = this.binary(BinaryOp::Or, first, last);
            let are_equal = this.is_zero(difference);
            let result = this.truth(are_equal);
            this.offer(alternatives, Some(result))
        })
    }

    /// Orders two arrays of unsigned bytes if their first words decide it, and else leaves that to `compare_long`.
    pub(super) fn bytes_order(
        &mut self,
        arrays: [Value; 2],
        compare_long: impl FnOnce(&mut Self) -> Step<Option<Value>>,
    ) -> Step<Option<Value>> {
        const FIRST_WORD: Access = Access::new(Base::Object, ARRAY_ELEMENTS, BasicType::Long);
        arrays.iter().try_for_each(|&array| self.guard_not_null(array))?;
        let [length, other_length] = arrays.map(|array| self.array_length(array));
        let [common, by_length] = [BinaryOp::Min, BinaryOp::Sub].map(|op| self.binary(op, length, other_length));
        let (is_empty, word) = (self.is_zero(common), self.int(8));
        self.choose(|this, alternatives| {
            this.when(is_empty, 0.01, |this| this.offer(alternatives, Some(by_length)))?;
            // An array is padded to whole words.
            let [x, y] = arrays.map(|array| this.load(FIRST_WORD, &[array]));
            let difference = this.binary(BinaryOp::Xor, x, y);
            let equal_bits = this.unary(UnaryOp::TrailingZeros, difference);
            let equal_bits = this.convert(equal_bits, BasicType::Int);
            let index = this.binary_with(BinaryOp::Ushr, equal_bits, 3);
            this.when(Condition::new(Test::GE, index, common), 0.15, |this| this.offer(alternatives, Some(by_length)))?;
            this.when(Condition::new(Test::EQ, index, word), 0.15, |this| {
                let result = compare_long(this)?;
                this.offer(alternatives, result)
            })?;
            let element = Access::new(Base::Object, ARRAY_ELEMENTS, BasicType::Byte).indexed(0);
            let [x, y] = arrays.map(|array| {
                let byte = this.load(element, &[array, index]);
                this.binary_with(BinaryOp::And, byte, 0xff)
            });
            let result = this.binary(BinaryOp::Sub, x, y);
            this.offer(alternatives, Some(result))
        })
    }

    /// `Array.newArray(component, length)`.
    pub(super) fn new_reflected_array(&mut self, call: Call) -> Step<Option<Value>> {
        let (mirror, length) = (call.args[0], call.args[1]);
        if let Some(Constant::Mirror(component)) = self.graph.constant(mirror)
            && let Some(class) = self.answers.array_class(component)
            && let Some(array) = self.answers.class(class).array
        {
            let class = self.symbol(Symbol::Class(class));
            return Ok(Some(self.allocate(Op::NewArray(array.element), &[class, length])));
        }
        let threw = self.site().threw;
        self.choose(|this, alternatives| {
            if !threw {
                this.guard_not_null(mirror)?;
                let (component, layout) = (this.class_of_mirror(mirror), this.layout.class);
                let root = this.class_word(component, layout.supers, BasicType::Int);
                let is_reference =
                    Condition::new(Test::EQ, root, this.symbol(Symbol::Class(this.answers.object_class())));
                let existing = this.load(Access::new(Base::Address, layout.array_class, BasicType::Int), &[component]);
                let none = this.int(0);
                let class = this.select(is_reference, existing, none);
                this.when(Condition::new(Test::NE, class, none), 0.95, |this| {
                    let array = this.allocate(Op::NewArray(BasicType::Reference), &[class, length]);
                    this.offer(alternatives, Some(array))
                })?;
            }
            let array = this.emit_call(Callee::Helper(Helper::NewReflectedArray), call);
            array.inspect(|&array| this.knowledge.types.set_never_null(array));
            this.offer(alternatives, array)
        })
    }

    /// `Unsafe.allocateInstance`, for a class that is known and can be allocated inline.
    pub(super) fn allocate_instance(&mut self, mirror: Value) -> Option<Value> {
        let Constant::Mirror(class) = self.graph.constant(mirror)? else { return None };
        let size = self.answers.instance_size(class).filter(|_| self.is_initialized(class))?;
        let class = self.symbol(Symbol::Class(class));
        Some(self.allocate(Op::New(Some(size)), &[class]))
    }
}
