//! The constant pool (JVMS 4.4), read in place through a table of offsets.

use crate::reader::{array_at, i32_at, u16_at};
use crate::{Kind, pool_index};

pub(crate) mod tag {
    pub const UTF8: u8 = 1;
    pub const INTEGER: u8 = 3;
    pub const FLOAT: u8 = 4;
    pub const LONG: u8 = 5;
    pub const DOUBLE: u8 = 6;
    pub const CLASS: u8 = 7;
    pub const STRING: u8 = 8;
    pub const FIELD: u8 = 9;
    pub const METHOD: u8 = 10;
    pub const INTERFACE_METHOD: u8 = 11;
    pub const NAME_AND_TYPE: u8 = 12;
    pub const METHOD_HANDLE: u8 = 15;
    pub const METHOD_TYPE: u8 = 16;
    pub const DYNAMIC: u8 = 17;
    pub const INVOKE_DYNAMIC: u8 = 18;
    pub const MODULE: u8 = 19;
    pub const PACKAGE: u8 = 20;

    /// The bytes that an entry takes, given the two after its tag. A table, because a jump here is unpredictable.
    #[inline]
    pub fn entry_size(tag: u8, first: u16) -> Option<usize> {
        const SIZES: [u8; PACKAGE as usize + 1] = [0, 3, 0, 5, 5, 9, 9, 3, 3, 5, 5, 5, 5, 0, 0, 4, 3, 5, 5, 3, 3];
        let fixed = usize::from(*SIZES.get(usize::from(tag))?);
        (fixed != 0).then_some(fixed + usize::from(tag == UTF8) * usize::from(first))
    }
}

/// One pool entry. Every `u16` is a pool index, except `bootstrap`, which indexes the BootstrapMethods attribute.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    /// Index 0, an index past the end, or the slot after a long or double.
    Invalid,
    Utf8(&'a [u8]),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    /// The index of the name.
    Class(u16),
    /// The index of the text.
    String(u16),
    Field {
        class: u16,
        name_and_type: u16,
    },
    Method {
        class: u16,
        name_and_type: u16,
    },
    InterfaceMethod {
        class: u16,
        name_and_type: u16,
    },
    NameAndType {
        name: u16,
        descriptor: u16,
    },
    MethodHandle {
        kind: ReferenceKind,
        member: u16,
    },
    /// The index of the descriptor.
    MethodType(u16),
    Dynamic {
        bootstrap: u16,
        name_and_type: u16,
    },
    InvokeDynamic {
        bootstrap: u16,
        name_and_type: u16,
    },
}

/// What a method handle does (JVMS 5.4.3.5). The discriminants are the `REF_*` numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum ReferenceKind {
    GetField = 1,
    GetStatic,
    PutField,
    PutStatic,
    InvokeVirtual,
    InvokeStatic,
    InvokeSpecial,
    NewInvokeSpecial,
    InvokeInterface,
}

impl ReferenceKind {
    pub fn from_number(number: u8) -> Option<Self> {
        use ReferenceKind::*;
        let all = [
            GetField,
            GetStatic,
            PutField,
            PutStatic,
            InvokeVirtual,
            InvokeStatic,
            InvokeSpecial,
            NewInvokeSpecial,
            InvokeInterface,
        ];
        all.get(usize::from(number.wrapping_sub(1))).copied()
    }

    pub fn is_field(self) -> bool {
        self as u8 <= Self::PutStatic as u8
    }
}

/// A field, method or interface method reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemberRef<'a> {
    /// The pool index of the class.
    pub class: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
    pub is_interface: bool,
}

/// A dynamically computed constant or call site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DynamicRef<'a> {
    /// An index into the BootstrapMethods attribute.
    pub bootstrap: u16,
    pub name: &'a [u8],
    pub descriptor: &'a [u8],
}

/// A view of a class's constant pool.
///
/// [`get`](Self::get) takes any index. The direct accessors need the index of an entry of their sort, which format
/// checks ensure for indices in the class's structure, and verification for those in its code.
#[derive(Clone, Copy)]
pub struct ConstantPool<'a> {
    bytes: &'a [u8],
    offsets: &'a [u16],
}

impl<'a> ConstantPool<'a> {
    /// `bytes` is the whole class file and `offsets` its [`ClassFile::pool_offsets`](crate::ClassFile::pool_offsets).
    #[inline]
    pub fn new(bytes: &'a [u8], offsets: &'a [u16]) -> Self {
        Self { bytes, offsets }
    }

    /// The whole class file.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        self.bytes
    }

    pub(crate) fn offsets(self) -> &'a [u16] {
        self.offsets
    }

    /// The offset after the last entry.
    pub(crate) fn end(self) -> usize {
        let mut offsets = (0..self.len()).map(|index| self.offset(index as u16));
        let last = offsets.rfind(|&offset| offset != 0).expect("a class names itself");
        last + tag::entry_size(self.bytes[last], u16_at(self.bytes, last + 1)).expect("the pool was indexed")
    }

    /// The entries as the class file has them.
    pub fn entry_bytes(self) -> &'a [u8] {
        &self.bytes[self.offset(1)..self.end()]
    }

    /// The major version of the class file.
    #[inline]
    pub fn major(self) -> u16 {
        u16_at(self.bytes, 6)
    }

    /// The number of indices, the unused 0 included.
    #[inline]
    pub fn len(self) -> usize {
        pool_index::len(self.bytes, self.offsets)
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() <= 1
    }

    /// An index without an entry has offset 0, where the magic number's first byte is no valid tag.
    #[inline]
    pub fn tag(self, index: u16) -> u8 {
        pool_index::get(self.bytes, self.offsets, index.into()).map_or(0, |offset| self.bytes[offset])
    }

    /// The two indices that make up most entries.
    #[inline]
    pub(crate) fn operand(self, index: u16, position: usize) -> u16 {
        u16_at(self.bytes, self.body(index) + 2 * position)
    }

    #[inline]
    fn offset(self, index: u16) -> usize {
        pool_index::get(self.bytes, self.offsets, index.into()).expect("the pool has that index")
    }

    #[inline]
    fn body(self, index: u16) -> usize {
        self.offset(index) + 1
    }

    #[inline(always)]
    pub fn get(self, index: u16) -> Constant<'a> {
        let (first, second) = (|| self.operand(index, 0), || self.operand(index, 1));
        match self.tag(index) {
            tag::UTF8 => Constant::Utf8(self.utf8(index)),
            tag::INTEGER => Constant::Integer(i32_at(self.bytes, self.body(index))),
            tag::FLOAT => Constant::Float(f32::from_be_bytes(array_at(self.bytes, self.body(index)))),
            tag::LONG => Constant::Long(i64::from_be_bytes(array_at(self.bytes, self.body(index)))),
            tag::DOUBLE => Constant::Double(f64::from_be_bytes(array_at(self.bytes, self.body(index)))),
            tag::CLASS => Constant::Class(first()),
            tag::STRING => Constant::String(first()),
            tag::FIELD => Constant::Field { class: first(), name_and_type: second() },
            tag::METHOD => Constant::Method { class: first(), name_and_type: second() },
            tag::INTERFACE_METHOD => Constant::InterfaceMethod { class: first(), name_and_type: second() },
            tag::NAME_AND_TYPE => Constant::NameAndType { name: first(), descriptor: second() },
            tag::METHOD_HANDLE => match ReferenceKind::from_number(self.bytes[self.body(index)]) {
                Some(kind) => Constant::MethodHandle { kind, member: u16_at(self.bytes, self.body(index) + 1) },
                None => Constant::Invalid,
            },
            tag::METHOD_TYPE => Constant::MethodType(first()),
            tag::DYNAMIC => Constant::Dynamic { bootstrap: first(), name_and_type: second() },
            tag::INVOKE_DYNAMIC => Constant::InvokeDynamic { bootstrap: first(), name_and_type: second() },
            _ => Constant::Invalid,
        }
    }

    #[inline]
    pub fn utf8(self, index: u16) -> &'a [u8] {
        debug_assert_eq!(self.tag(index), tag::UTF8, "pool entry {index}");
        let body = self.body(index);
        &self.bytes[body + 2..][..usize::from(u16_at(self.bytes, body))]
    }

    /// The text at `index`, or `None` if that is not a Utf8 entry.
    #[inline]
    pub fn try_utf8(self, index: u16) -> Option<&'a [u8]> {
        (self.tag(index) == tag::UTF8).then(|| self.utf8(index))
    }

    #[inline]
    pub fn class_name(self, index: u16) -> &'a [u8] {
        debug_assert_eq!(self.tag(index), tag::CLASS, "pool entry {index}");
        self.utf8(self.operand(index, 0))
    }

    /// The name of the class at `index`, or `None` if that is not a well-formed Class entry.
    #[inline]
    pub fn try_class_name(self, index: u16) -> Option<&'a [u8]> {
        if self.tag(index) == tag::CLASS { self.try_utf8(self.operand(index, 0)) } else { None }
    }

    #[inline]
    pub fn name_and_type(self, index: u16) -> (&'a [u8], &'a [u8]) {
        debug_assert_eq!(self.tag(index), tag::NAME_AND_TYPE, "pool entry {index}");
        (self.utf8(self.operand(index, 0)), self.utf8(self.operand(index, 1)))
    }

    #[inline]
    pub fn member(self, index: u16) -> MemberRef<'a> {
        debug_assert!(matches!(self.tag(index), tag::FIELD..=tag::INTERFACE_METHOD), "pool entry {index}");
        let (name, descriptor) = self.name_and_type(self.operand(index, 1));
        let is_interface = self.tag(index) == tag::INTERFACE_METHOD;
        MemberRef { class: self.operand(index, 0), name, descriptor, is_interface }
    }

    /// The index of the class through which a member reference names its member.
    #[inline]
    pub fn member_class(self, index: u16) -> u16 {
        self.operand(index, 0)
    }

    /// The indices of a member reference's name and descriptor.
    #[inline]
    pub fn member_texts(self, index: u16) -> [u16; 2] {
        assert!(matches!(self.tag(index), tag::FIELD..=tag::INTERFACE_METHOD), "pool entry {index}");
        [0, 1].map(|position| self.operand(self.operand(index, 1), position))
    }

    #[inline]
    pub fn dynamic(self, index: u16) -> DynamicRef<'a> {
        debug_assert!(matches!(self.tag(index), tag::DYNAMIC | tag::INVOKE_DYNAMIC), "pool entry {index}");
        let (name, descriptor) = self.name_and_type(self.operand(index, 1));
        DynamicRef { bootstrap: self.operand(index, 0), name, descriptor }
    }

    /// The descriptor of a member reference, dynamic constant or call site.
    #[inline]
    pub fn descriptor(self, index: u16) -> &'a [u8] {
        self.utf8(self.operand(self.operand(index, 1), 1))
    }

    /// The field descriptor of what `ldc` pushes for this entry, or `None` if it cannot be loaded.
    #[inline]
    pub fn loadable_descriptor(self, index: u16) -> Option<&'a [u8]> {
        Some(match self.tag(index) {
            tag::INTEGER => b"I",
            tag::FLOAT => b"F",
            tag::LONG => b"J",
            tag::DOUBLE => b"D",
            tag::STRING => b"Ljava/lang/String;",
            tag::CLASS => b"Ljava/lang/Class;",
            tag::METHOD_HANDLE => b"Ljava/lang/invoke/MethodHandle;",
            tag::METHOD_TYPE => b"Ljava/lang/invoke/MethodType;",
            tag::DYNAMIC => self.descriptor(index),
            _ => return None,
        })
    }

    /// The kind of what `ldc` pushes for this entry; `Top` if it cannot be loaded.
    #[inline]
    pub fn loadable_kind(self, index: u16) -> Kind {
        self.loadable_descriptor(index).map_or(Kind::Top, Kind::of_descriptor)
    }
}

impl std::fmt::Debug for ConstantPool<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("ConstantPool").field("len", &self.len()).finish_non_exhaustive()
    }
}
