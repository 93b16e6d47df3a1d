//! Assembles class files, valid or not.

use rjvm_classfile::{ClassFile, MethodBody, ParseOptions};

pub const OPTIONS: ParseOptions = ParseOptions { check_format: true, max_major: 69, enable_preview: false };
pub const PUBLIC: u16 = 0x0001;
pub const STATIC: u16 = 0x0008;

macro_rules! opcodes {
    ($($name:ident $value:literal)*) => { $(pub const $name: u8 = $value;)* };
}

pub mod op {
    opcodes! {
        NOP 0x00 ACONST_NULL 0x01 ICONST_0 0x03 ICONST_1 0x04 LCONST_0 0x09 FCONST_0 0x0b BIPUSH 0x10 LDC 0x12
        ILOAD_0 0x1a ILOAD_1 0x1b LLOAD_0 0x1e ALOAD_0 0x2a ALOAD_1 0x2b IALOAD 0x2e AALOAD 0x32 BALOAD 0x33
        ISTORE_1 0x3c LSTORE_0 0x3f FSTORE_1 0x44 ASTORE_0 0x4b ASTORE_1 0x4c ASTORE_2 0x4d POP 0x57 DUP 0x59
        IINC 0x84 IFEQ 0x99 GOTO 0xa7 JSR 0xa8 RET 0xa9 TABLESWITCH 0xaa LOOKUPSWITCH 0xab IRETURN 0xac ARETURN 0xb0
        RETURN 0xb1 GETFIELD 0xb4 PUTFIELD 0xb5 INVOKEVIRTUAL 0xb6 INVOKESPECIAL 0xb7 NEW 0xbb ARRAYLENGTH 0xbe
        ATHROW 0xbf WIDE 0xc4 IFNULL 0xc6
    }
}

pub fn u16s(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

pub fn i32s(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

fn counted(items: &[Vec<u8>]) -> Vec<u8> {
    [u16s(&[items.len() as u16]), items.concat()].concat()
}

/// A method with room for four operands and four locals.
#[derive(Clone, Default)]
pub struct Method {
    access: u16,
    name: &'static str,
    descriptor: &'static str,
    bytecode: Vec<u8>,
    handlers: Vec<Vec<u8>>,
    attributes: Vec<(&'static str, Vec<u8>)>,
}

impl Method {
    pub fn new(descriptor: &'static str, bytecode: &[u8]) -> Self {
        Self { access: STATIC, name: "m", descriptor, bytecode: bytecode.to_vec(), ..Self::default() }
    }

    pub fn instance(self, name: &'static str) -> Self {
        Self { access: PUBLIC, name, ..self }
    }

    pub fn handler(mut self, start: u16, end: u16, handler: u16, class: u8) -> Self {
        self.handlers.push(u16s(&[start, end, handler, class.into()]));
        self
    }

    pub fn attribute(mut self, name: &'static str, body: Vec<u8>) -> Self {
        self.attributes.push((name, body));
        self
    }

    pub fn frames(self, frames: &[&[u8]]) -> Self {
        self.attribute("StackMapTable", [u16s(&[frames.len() as u16]), frames.concat()].concat())
    }
}

/// The class `Test`. Its pool stays small, so that an index fits a byte of bytecode.
#[derive(Clone, Default)]
pub struct Builder {
    pub major: u16,
    pub minor: u16,
    pub access: u16,
    pub superclass: &'static str,
    pool: Vec<Vec<u8>>,
    fields: Vec<Vec<u8>>,
    methods: Vec<Vec<u8>>,
    attributes: Vec<Vec<u8>>,
}

impl Builder {
    pub fn new(major: u16) -> Self {
        Self { major, access: PUBLIC, superclass: "java/lang/Object", ..Self::default() }
    }

    pub fn constant(&mut self, tag: u8, body: &[u8]) -> u8 {
        let entry = [&[tag], body].concat();
        if !self.pool.contains(&entry) {
            self.pool.push(entry.clone());
        }
        u8::try_from(self.pool.iter().position(|known| *known == entry).unwrap() + 1).unwrap()
    }

    pub fn utf8(&mut self, text: &str) -> u8 {
        self.constant(1, &[&u16s(&[text.len() as u16]), text.as_bytes()].concat())
    }

    pub fn class(&mut self, name: &str) -> u8 {
        let name = self.utf8(name);
        self.constant(7, &[0, name])
    }

    pub fn name_and_type(&mut self, name: &str, descriptor: &str) -> u8 {
        let body = [0, self.utf8(name), 0, self.utf8(descriptor)];
        self.constant(12, &body)
    }

    pub fn member(&mut self, class: &str, name: &str, descriptor: &str) -> u8 {
        let body = [0, self.class(class), 0, self.name_and_type(name, descriptor)];
        self.constant(if descriptor.starts_with('(') { 10 } else { 9 }, &body)
    }

    pub fn encode_attribute(&mut self, name: &str, body: &[u8]) -> Vec<u8> {
        [&[0, self.utf8(name)][..], &i32s(&[body.len() as i32]), body].concat()
    }

    pub fn attribute(&mut self, name: &str, body: &[u8]) -> &mut Self {
        let attribute = self.encode_attribute(name, body);
        self.attributes.push(attribute);
        self
    }

    fn encode_member(&mut self, access: u16, name: &str, descriptor: &str, attributes: &[Vec<u8>]) -> Vec<u8> {
        [u16s(&[access, self.utf8(name).into(), self.utf8(descriptor).into()]), counted(attributes)].concat()
    }

    pub fn field(&mut self, access: u16, name: &str, descriptor: &str, attributes: &[Vec<u8>]) -> &mut Self {
        let field = self.encode_member(access, name, descriptor, attributes);
        self.fields.push(field);
        self
    }

    pub fn method(&mut self, method: Method) -> &mut Self {
        let tables: Vec<_> = method.attributes.iter().map(|(name, body)| self.encode_attribute(name, body)).collect();
        let length = i32s(&[method.bytecode.len() as i32]);
        let code = [u16s(&[4, 4]), length, method.bytecode, counted(&method.handlers), counted(&tables)].concat();
        let code = self.encode_attribute("Code", &code);
        let method = self.encode_member(method.access, method.name, method.descriptor, &[code]);
        self.methods.push(method);
        self
    }

    pub fn build(&mut self) -> Vec<u8> {
        let names = u16s(&[self.access, self.class("Test").into(), self.class(self.superclass).into(), 0]);
        let header = u16s(&[0xcafe, 0xbabe, self.minor, self.major, self.pool.len() as u16 + 1]);
        [header, self.pool.concat(), names, counted(&self.fields), counted(&self.methods), counted(&self.attributes)]
            .concat()
    }

    /// The parsed class, which lives for the rest of the test run.
    pub fn parsed(&mut self) -> &'static ClassFile<'static> {
        Box::leak(Box::new(ClassFile::parse(self.build().leak(), OPTIONS).unwrap()))
    }

    /// The body of `method` in a copy of this class.
    pub fn body(&self, method: Method) -> MethodBody<'static> {
        let class = self.clone().method(method).parsed();
        class.body(class.methods.last().unwrap()).unwrap()
    }
}
