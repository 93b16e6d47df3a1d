//! Writing small class files, for the classes that the VM generates.

use rustc_hash::FxHashMap;

use crate::pool::tag;
use crate::{Access, BasicType, Condition, InvokeKind, Kind, MethodDescriptor};

const MAGIC: u32 = 0xCAFE_BABE;

/// It writes no StackMapTable, so a class with branches must have a version below 50.
pub struct ClassWriter {
    major: u16,
    pool: PoolWriter,
    /// The access flags, the class and its superclass.
    header: [u16; 3],
    interfaces: Vec<u16>,
    fields: Vec<[u16; 4]>,
    methods: Vec<Vec<u8>>,
}

#[derive(Default)]
struct PoolWriter {
    bytes: Vec<u8>,
    slots: u16,
    indices: FxHashMap<Vec<u8>, u16>,
}

fn put(out: &mut Vec<u8>, words: impl IntoIterator<Item = u16>) {
    out.extend(words.into_iter().flat_map(u16::to_be_bytes));
}

impl PoolWriter {
    fn entry(&mut self, tag: u8, parts: &[&[u8]]) -> u16 {
        let mut entry = vec![tag];
        parts.iter().for_each(|part| entry.extend_from_slice(part));
        *self.indices.entry(entry).or_insert_with_key(|entry| {
            self.bytes.extend(entry);
            let index = self.slots + 1;
            self.slots += if tag == tag::LONG { 2 } else { 1 };
            index
        })
    }

    fn pair(&mut self, tag: u8, first: u16, second: u16) -> u16 {
        self.entry(tag, &[&first.to_be_bytes(), &second.to_be_bytes()])
    }

    fn utf8(&mut self, text: &[u8]) -> u16 {
        let length = u16::try_from(text.len()).expect("the caller keeps text within the format's limit");
        self.entry(tag::UTF8, &[&length.to_be_bytes(), text])
    }

    fn named(&mut self, tag: u8, text: &[u8]) -> u16 {
        let text = self.utf8(text);
        self.entry(tag, &[&text.to_be_bytes()])
    }

    fn member(&mut self, tag: u8, member: MemberName<'_>) -> u16 {
        let (class, name, descriptor) =
            (self.named(tag::CLASS, member.class), self.utf8(member.name), self.utf8(member.descriptor));
        let name_and_type = self.pair(tag::NAME_AND_TYPE, name, descriptor);
        self.pair(tag, class, name_and_type)
    }
}

/// A field or method to refer to.
#[derive(Clone, Copy)]
pub struct MemberName<'a> {
    pub class: &'a [u8],
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

impl<'a> MemberName<'a> {
    pub fn new(
        class: &'a (impl AsRef<[u8]> + ?Sized),
        name: &'a (impl AsRef<[u8]> + ?Sized),
        descriptor: &'a (impl AsRef<[u8]> + ?Sized),
    ) -> Self {
        Self { class: class.as_ref(), name: name.as_ref(), descriptor: descriptor.as_ref() }
    }
}

impl ClassWriter {
    /// A final, synthetic subclass of `Object`.
    pub fn new(major: u16, name: &[u8]) -> Self {
        let mut pool = PoolWriter::default();
        let access = Access::FINAL | Access::SUPER | Access::SYNTHETIC;
        let header = [access.0, pool.named(tag::CLASS, name), pool.named(tag::CLASS, b"java/lang/Object")];
        Self { major, pool, header, interfaces: Vec::new(), fields: Vec::new(), methods: Vec::new() }
    }

    pub fn implement(&mut self, interface: &[u8]) {
        let index = self.pool.named(tag::CLASS, interface);
        if !self.interfaces.contains(&index) {
            self.interfaces.push(index);
        }
    }

    pub fn field(&mut self, access: Access, name: &[u8], descriptor: &[u8]) {
        self.fields.push([access.0, self.pool.utf8(name), self.pool.utf8(descriptor), 0]);
    }

    /// `max_stack` may be any upper bound.
    pub fn method(
        &mut self,
        access: Access,
        name: &[u8],
        descriptor: &[u8],
        max_stack: u16,
        write: impl FnOnce(&mut CodeWriter<'_>),
    ) {
        let mut method = Vec::new();
        put(&mut method, [access.0, self.pool.utf8(name), self.pool.utf8(descriptor), 1, self.pool.utf8(b"Code")]);
        let locals = MethodDescriptor::new(descriptor).parameter_slots() as u16 + u16::from(!access.is_static());
        let mut code = CodeWriter { pool: &mut self.pool, bytes: Vec::new(), locals };
        write(&mut code);
        method.extend((code.bytes.len() as u32 + 12).to_be_bytes());
        put(&mut method, [max_stack, code.locals]);
        method.extend((code.bytes.len() as u32).to_be_bytes());
        method.extend(code.bytes);
        put(&mut method, [0, 0]);
        self.methods.push(method);
    }

    pub fn finish(self) -> Vec<u8> {
        let mut out = MAGIC.to_be_bytes().to_vec();
        put(&mut out, [0, self.major, self.pool.slots + 1]);
        out.extend(self.pool.bytes);
        put(&mut out, self.header.into_iter().chain([self.interfaces.len() as u16]).chain(self.interfaces));
        put(&mut out, [self.fields.len() as u16].into_iter().chain(self.fields.into_iter().flatten()));
        put(&mut out, [self.methods.len() as u16]);
        out.extend(self.methods.into_iter().flatten());
        put(&mut out, [0]);
        out
    }
}

/// A local variable.
#[derive(Clone, Copy)]
pub struct Local {
    pub kind: Kind,
    slot: u16,
}

impl Local {
    pub const THIS: Self = Self { kind: Kind::Reference, slot: 0 };

    /// The parameters of a static method, or with `first_slot` 1 of an instance method.
    pub fn parameters(descriptor: &[u8], first_slot: u16) -> Vec<Self> {
        let kinds = MethodDescriptor::new(descriptor).parameters().map(Kind::of_descriptor);
        kinds
            .scan(first_slot, |next, kind| {
                Some(Self { kind, slot: std::mem::replace(next, *next + kind.slots() as u16) })
            })
            .collect()
    }
}

/// A branch whose target is still to come.
#[must_use]
pub struct ForwardBranch(usize);

/// Each method is named for the instruction that it writes.
pub struct CodeWriter<'a> {
    pool: &'a mut PoolWriter,
    bytes: Vec<u8>,
    locals: u16,
}

/// How far a typed instruction's opcode is from that of its `int` form.
fn variant(kind: Kind) -> u8 {
    match kind {
        Kind::Int => 0,
        Kind::Long => 1,
        Kind::Float => 2,
        Kind::Double => 3,
        Kind::Reference | Kind::Top => 4,
    }
}

impl CodeWriter<'_> {
    fn op(&mut self, opcode: u8) -> &mut Self {
        self.bytes.push(opcode);
        self
    }

    fn op_with(&mut self, opcode: u8, operand: u16) -> &mut Self {
        self.bytes.push(opcode);
        put(&mut self.bytes, [operand]);
        self
    }

    fn class_op(&mut self, opcode: u8, class: &[u8]) -> &mut Self {
        let index = self.pool.named(tag::CLASS, class);
        self.op_with(opcode, index)
    }

    fn local_op(&mut self, int_opcode: u8, local: Local) -> &mut Self {
        const WIDE: u8 = 0xc4;
        let opcode = int_opcode + variant(local.kind);
        match u8::try_from(local.slot) {
            Ok(slot) => self.op(opcode).op(slot),
            Err(_) => self.op(WIDE).op_with(opcode, local.slot),
        }
    }

    pub fn load(&mut self, local: Local) -> &mut Self {
        self.local_op(0x15, local)
    }

    /// Pops a value into a new local.
    pub fn store_new(&mut self, kind: Kind) -> Local {
        let local = Local { kind, slot: self.locals };
        self.locals += kind.slots() as u16;
        self.local_op(0x36, local);
        local
    }

    pub fn sipush(&mut self, value: i16) -> &mut Self {
        self.op_with(0x11, value as u16)
    }

    pub fn ldc_long(&mut self, value: i64) -> &mut Self {
        let index = self.pool.entry(tag::LONG, &[&value.to_be_bytes()]);
        self.op_with(0x14, index)
    }

    pub fn ldc_string(&mut self, text: &[u8]) -> &mut Self {
        let index = self.pool.named(tag::STRING, text);
        self.op_with(0x13, index)
    }

    pub fn ldc_class(&mut self, class: &[u8]) -> &mut Self {
        self.class_op(0x13, class)
    }

    pub fn dup(&mut self) -> &mut Self {
        self.op(0x59)
    }

    pub fn pop(&mut self) -> &mut Self {
        self.op(0x57)
    }

    pub fn iadd(&mut self) -> &mut Self {
        self.op(0x60)
    }

    pub fn imul(&mut self) -> &mut Self {
        self.op(0x68)
    }

    pub fn aastore(&mut self) -> &mut Self {
        self.op(0x53)
    }

    /// Converts between two of `int`, `long`, `float` and `double`, or does nothing if they are the same.
    pub fn convert(&mut self, from: Kind, to: Kind) -> &mut Self {
        let (from, to) = (variant(from), variant(to));
        if from == to { self } else { self.op(0x85 + 3 * from + to - u8::from(to > from)) }
    }

    pub fn return_(&mut self, result: BasicType) -> &mut Self {
        self.op(if result == BasicType::Void { 0xb1 } else { 0xac + variant(result.kind()) })
    }

    pub fn new_(&mut self, class: &[u8]) -> &mut Self {
        self.class_op(0xbb, class)
    }

    pub fn anewarray(&mut self, element: &[u8]) -> &mut Self {
        self.class_op(0xbd, element)
    }

    pub fn checkcast(&mut self, class: &[u8]) -> &mut Self {
        self.class_op(0xc0, class)
    }

    pub fn instanceof(&mut self, class: &[u8]) -> &mut Self {
        self.class_op(0xc1, class)
    }

    pub fn getstatic(&mut self, field: MemberName<'_>) -> &mut Self {
        let index = self.pool.member(tag::FIELD, field);
        self.op_with(0xb2, index)
    }

    pub fn getfield(&mut self, field: MemberName<'_>) -> &mut Self {
        let index = self.pool.member(tag::FIELD, field);
        self.op_with(0xb4, index)
    }

    pub fn putfield(&mut self, field: MemberName<'_>) -> &mut Self {
        let index = self.pool.member(tag::FIELD, field);
        self.op_with(0xb5, index)
    }

    pub fn invoke(&mut self, kind: InvokeKind, method: MemberName<'_>, in_interface: bool) -> &mut Self {
        let index = self.pool.member(if in_interface { tag::INTERFACE_METHOD } else { tag::METHOD }, method);
        match kind {
            InvokeKind::Virtual => self.op_with(0xb6, index),
            InvokeKind::Special => self.op_with(0xb7, index),
            InvokeKind::Static => self.op_with(0xb8, index),
            InvokeKind::Interface => {
                self.op_with(0xb9, index).op(MethodDescriptor::new(method.descriptor).parameter_slots() as u8 + 1).op(0)
            }
            InvokeKind::Dynamic => unreachable!("a generated class has no bootstrap methods"),
        }
    }

    pub fn invokestatic(&mut self, method: MemberName<'_>) -> &mut Self {
        self.invoke(InvokeKind::Static, method, false)
    }

    pub fn invokevirtual(&mut self, method: MemberName<'_>) -> &mut Self {
        self.invoke(InvokeKind::Virtual, method, false)
    }

    /// Calls a constructor.
    pub fn init(&mut self, class: &[u8], descriptor: &[u8]) -> &mut Self {
        self.invoke(InvokeKind::Special, MemberName::new(class, "<init>", descriptor), false)
    }

    fn branch(&mut self, opcode: u8) -> ForwardBranch {
        let position = self.bytes.len();
        self.op_with(opcode, 0);
        ForwardBranch(position)
    }

    pub fn if_zero(&mut self, condition: Condition) -> ForwardBranch {
        self.branch(0x99 + condition as u8)
    }

    pub fn if_icmp(&mut self, condition: Condition) -> ForwardBranch {
        self.branch(0x9f + condition as u8)
    }

    pub fn if_acmpne(&mut self) -> ForwardBranch {
        self.branch(0xa6)
    }

    pub fn ifnonnull(&mut self) -> ForwardBranch {
        self.branch(0xc7)
    }

    /// Makes the branches lead here.
    pub fn land(&mut self, branches: impl IntoIterator<Item = ForwardBranch>) -> &mut Self {
        for ForwardBranch(position) in branches {
            let distance = i16::try_from(self.bytes.len() - position).expect("generated methods are short");
            self.bytes[position + 1..position + 3].copy_from_slice(&distance.to_be_bytes());
        }
        self
    }
}
