//! Abstract frames, and the plainest domain for them: kinds, unchecked.

use std::convert::Infallible;

use crate::effects::{self, Domain, Made, Misfit};
use crate::stack_map::{Item, Items, StackMapError};
use crate::{ClassFile, Code, ConstantPool, Cursor, Instruction, Kind, Member, MethodDescriptor};

/// A method's code with what it takes to analyse it.
#[derive(Clone, Copy, Debug)]
pub struct MethodBody<'a> {
    pub pool: ConstantPool<'a>,
    pub code: Code<'a>,
    pub descriptor: &'a [u8],
    pub is_static: bool,
    /// False if nothing vouches for its StackMapTable, which a tool may have left stale.
    pub has_sound_frames: bool,
}

impl ClassFile<'_> {
    /// The body of one of this class's methods, unless it is abstract or native.
    pub fn body(&self, method: &Member) -> Option<MethodBody<'_>> {
        let (pool, code) = (self.pool(), self.member_attributes(method).code()?);
        let (descriptor, is_static) = (pool.utf8(method.descriptor), method.access.is_static());
        Some(MethodBody { pool, code, descriptor, is_static, has_sound_frames: true })
    }
}

/// The locals and operand stack at one point of a method.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame<V> {
    /// One entry for each of `max_locals` slots. The slot after a long or double is `Top`.
    pub locals: Vec<V>,
    /// One entry per value, the top last. A stack map may declare an entry `Top`; nothing ever pops that.
    pub stack: Vec<V>,
}

pub type KindFrame = Frame<Kind>;
pub type KindCursor = Cursor<Kind>;

impl<V: Copy> Frame<V> {
    /// The frame in which a method begins, with `this` as the receiver unless it is static.
    pub(crate) fn with_arguments<'a, D: Domain<'a, Value = V>>(domain: &mut D, body: &MethodBody<'a>, this: V) -> Self {
        let mut locals = Vec::with_capacity(body.code.max_locals.into());
        if !body.is_static {
            locals.push(this);
        }
        for parameter in MethodDescriptor::new(body.descriptor).parameters() {
            let value = domain.make(Made::Described(parameter));
            locals.push(value);
            if D::kind(value).is_wide() {
                locals.push(D::TOP);
            }
        }
        locals.resize(body.code.max_locals.into(), D::TOP);
        Self { locals, stack: Vec::with_capacity(body.code.max_stack.into()) }
    }
}

impl KindFrame {
    /// The arguments in their locals, and an empty stack.
    pub fn on_entry(body: &MethodBody) -> Self {
        Self::with_arguments(&mut Kinds, body, Kind::Reference)
    }

    /// Moves past one instruction of verified or trusted code.
    #[inline(always)]
    pub fn step(&mut self, instruction: &Instruction, pool: ConstantPool) {
        let Ok(()) = effects::execute(&mut Kinds, self, instruction, pool);
    }
}

impl KindCursor {
    /// As [`KindFrame::step`].
    pub fn step(&mut self, instruction: &Instruction, pool: ConstantPool) {
        self.frame.step(instruction, pool);
        self.note(instruction);
    }
}

pub(crate) struct Kinds;

impl Items<'_> for Kinds {
    fn value_of(&mut self, item: Item, _slot: Option<u16>) -> Result<Kind, StackMapError> {
        Ok(if let Item::Plain(kind) = item { kind } else { Kind::Reference })
    }
}

impl<'a> Domain<'a> for Kinds {
    type Value = Kind;
    type Error = Infallible;
    const TOP: Kind = Kind::Top;

    #[inline]
    fn kind(value: Kind) -> Kind {
        value
    }

    #[inline]
    fn make(&mut self, made: Made<'a, Kind>) -> Kind {
        made.kind()
    }

    fn misfit(&mut self, misfit: Misfit) -> Infallible {
        misfit.in_unverified_code()
    }
}
