//! A class file indexed in one pass: where its constants, members and attributes are.

use std::borrow::Cow;

use crate::pool::tag;
use crate::reader::{Reader, u16_at};
use crate::{Access, Attributes, ConstantPool, mutf8, pool_index};

/// Major versions that changed the rules.
pub(crate) mod version {
    pub const JAVA_1: u16 = 45;
    pub const JAVA_4: u16 = 48;
    pub const JAVA_5: u16 = 49;
    pub const JAVA_6: u16 = 50;
    pub const JAVA_7: u16 = 51;
    pub const JAVA_8: u16 = 52;
    pub const JAVA_9: u16 = 53;
    pub const JAVA_11: u16 = 55;
    pub const JAVA_12: u16 = 56;
    pub const JAVA_16: u16 = 60;
    pub const JAVA_17: u16 = 61;
    pub const JAVA_25: u16 = 69;
}

const MAGIC: u32 = 0xcafe_babe;
const PREVIEW_MINOR: u16 = 0xffff;

#[derive(Clone, Copy, Debug)]
pub struct ParseOptions {
    /// Do the format checks of JVMS 4.8. Without them the class is only indexed, and must be trusted.
    pub check_format: bool,
    /// The newest major version that the running JDK knows.
    pub max_major: u16,
    pub enable_preview: bool,
}

/// Why bytes are not a class. Each variant holds the message of a Java error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    /// `ClassFormatError`.
    #[error("{0}")]
    Malformed(String),
    /// `UnsupportedClassVersionError`.
    #[error("{0}")]
    UnsupportedVersion(String),
    /// `NoClassDefFoundError`: the file describes a module.
    #[error("{0}")]
    NotAClass(String),
}

impl FormatError {
    /// The internal name of the Java error to throw.
    pub fn java_class(&self) -> &'static str {
        match self {
            Self::Malformed(_) => "java/lang/ClassFormatError",
            Self::UnsupportedVersion(_) => "java/lang/UnsupportedClassVersionError",
            Self::NotAClass(_) => "java/lang/NoClassDefFoundError",
        }
    }

    #[cold]
    pub(crate) fn truncated() -> Self {
        Self::Malformed("Truncated class file".to_owned())
    }
}

/// A field or method. `name` and `descriptor` are pool indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub access: Access,
    pub name: u16,
    pub descriptor: u16,
    /// For [`Attributes::at`].
    pub attributes_offset: u32,
}

/// A parsed class. Flags come without their unassigned bits, and with those that old versions imply: `ABSTRACT` on an
/// interface and `STATIC` on `<clinit>`, whose other flags mean nothing.
#[derive(Clone, Debug)]
pub struct ClassFile<'a> {
    pub bytes: &'a [u8],
    pub major: u16,
    pub minor: u16,
    pub access: Access,
    pub this_class: u16,
    /// 0 for `java/lang/Object`.
    pub super_class: u16,
    pub interfaces: Vec<u16>,
    /// For each pool index, the offset of its tag in `bytes`, or 0 if it has no entry. Only a [`ConstantPool`] reads it.
    pub pool_offsets: Cow<'a, [u16]>,
    pub fields: Vec<Member>,
    pub methods: Vec<Member>,
    pub attributes_offset: u32,
}

impl<'a> ClassFile<'a> {
    pub fn parse(bytes: &'a [u8], options: ParseOptions) -> Result<Self, FormatError> {
        let mut reader = Reader::new(bytes);
        let mut header = || Some((reader.u32()?, reader.u16()?, reader.u16()?));
        let (magic, minor, major) = header().ok_or_else(FormatError::truncated)?;
        let mut class = Self::unindexed(bytes, major, minor);
        if magic != MAGIC {
            return Err(class.malformed(format_args!("Incompatible magic value {magic}")));
        }
        // Indexing comes first only to learn the class's name: a wrong version explains any other fault.
        let indexed = class.index(reader);
        class.check_version(options)?;
        indexed?;
        if options.check_format {
            crate::format::check(&class, options.max_major)?;
        }
        Ok(class)
    }

    /// For bytes that [`parse`](Self::parse) refused: the class without members, and with the interfaces up to the
    /// first bad one, if it is sound that far. HotSpot checks the name and loads those before it reads on.
    pub fn parse_header(bytes: &'a [u8], options: ParseOptions) -> Option<Self> {
        let mut reader = Reader::new(bytes);
        let (_, minor, major) = (reader.u32().filter(|&magic| magic == MAGIC)?, reader.u16()?, reader.u16()?);
        let mut class = Self::unindexed(bytes, major, minor);
        class.check_version(options).ok()?;
        class.index_pool(&mut reader).ok().filter(Option::is_none)?;
        class.index_header(&mut reader)?;
        let count = reader.u16()?;
        let is_class = |&index: &u16| class.pool().try_class_name(index).is_some_and(|name| !name.starts_with(b"["));
        class.interfaces = (0..count).map_while(|_| reader.u16().filter(is_class)).collect();
        crate::format::check_header(&class, options.max_major).ok().map(|()| class)
    }

    /// The class that was parsed before into this pool. Only its members are indexed again.
    pub fn with_pool(pool: ConstantPool<'a>) -> Self {
        let bytes = pool.bytes();
        let mut class = Self::unindexed(bytes, pool.major(), u16_at(bytes, 4));
        class.pool_offsets = pool.offsets().into();
        class.index_body(&mut Reader::new(&bytes[pool.end()..])).expect("the class was parsed before");
        class
    }

    fn unindexed(bytes: &'a [u8], major: u16, minor: u16) -> Self {
        Self {
            bytes,
            major,
            minor,
            access: Access(0),
            this_class: 0,
            super_class: 0,
            interfaces: Vec::new(),
            pool_offsets: Cow::default(),
            fields: Vec::new(),
            methods: Vec::new(),
            attributes_offset: 0,
        }
    }

    #[inline]
    pub fn pool(&self) -> ConstantPool<'_> {
        ConstantPool::new(self.bytes, &self.pool_offsets)
    }

    /// The class's internal name.
    pub fn name(&self) -> &[u8] {
        self.pool().class_name(self.this_class)
    }

    pub fn super_name(&self) -> Option<&[u8]> {
        (self.super_class != 0).then(|| self.pool().class_name(self.super_class))
    }

    pub fn attributes(&self) -> Attributes<'_> {
        Attributes::at(self.pool(), self.attributes_offset)
    }

    pub fn member_attributes(&self, member: &Member) -> Attributes<'_> {
        Attributes::at(self.pool(), member.attributes_offset)
    }

    /// The name for messages, which must work on a broken class too.
    pub(crate) fn display_name(&self) -> Cow<'_, str> {
        mutf8::to_string_lossy(self.pool().try_class_name(self.this_class).unwrap_or(b"<Unknown>"))
    }

    #[cold]
    pub(crate) fn malformed(&self, fault: impl std::fmt::Display) -> FormatError {
        FormatError::Malformed(format!("{fault} in class file {}", self.display_name()))
    }

    #[cold]
    pub(crate) fn not_a_class(&self) -> FormatError {
        FormatError::NotAClass(format!("{} is not a class because access_flag ACC_MODULE is set", self.display_name()))
    }

    fn offset_of(&self, reader: &Reader) -> u32 {
        (self.bytes.len() - reader.rest().len()) as u32
    }

    fn index(&mut self, mut reader: Reader<'a>) -> Result<(), FormatError> {
        let describes_module = self.index_pool(&mut reader)?;
        self.index_body(&mut reader).ok_or_else(FormatError::truncated)?;
        if self.access.is_module() {
            return Err(self.not_a_class());
        }
        if let Some(tag) = describes_module {
            return Err(self.malformed(format_args!("Unknown constant tag {tag}")));
        }
        if !reader.rest().is_empty() {
            return Err(FormatError::Malformed(format!(
                "Extra bytes at the end of class file {}",
                self.display_name()
            )));
        }
        Ok(())
    }

    /// Fills `pool_offsets`. Returns the tag of a constant that only a module descriptor may have, if there is one.
    fn index_pool(&mut self, reader: &mut Reader<'a>) -> Result<Option<u8>, FormatError> {
        let count = usize::from(reader.u16().ok_or_else(FormatError::truncated)?);
        if count == 0 {
            return Err(self.malformed("Illegal constant pool size 0"));
        }
        let mut offsets = pool_index::blank(self.bytes, count);
        let mut module_tag = None;
        let start = self.offset_of(reader) as usize;
        let (mut position, mut index) = (start, 1);
        while index < count {
            let Some(&[tag, high, low]) = self.bytes.get(position..position + 3) else {
                return Err(FormatError::truncated());
            };
            pool_index::set(self.bytes, &mut offsets, index, position);
            let describes_module = matches!(tag, tag::MODULE | tag::PACKAGE);
            let size = tag::entry_size(tag, u16::from_be_bytes([high, low]));
            let Some(size) = size.filter(|_| !describes_module || self.major >= version::JAVA_9) else {
                return Err(self.malformed(format_args!("Unknown constant tag {tag}")));
            };
            module_tag = module_tag.or(describes_module.then_some(tag));
            position += size;
            index += 1 + usize::from(matches!(tag, tag::LONG | tag::DOUBLE));
        }
        if index > count {
            return Err(self.malformed(format_args!("Invalid constant pool entry {}", count - 1)));
        }
        reader.take(position - start).ok_or_else(FormatError::truncated)?;
        self.pool_offsets = offsets.into();
        Ok(module_tag)
    }

    fn index_header(&mut self, reader: &mut Reader<'a>) -> Option<()> {
        self.access = class_flags(Access(reader.u16()?), Access::CLASS_FLAGS, self.major);
        self.this_class = reader.u16()?;
        self.super_class = reader.u16()?;
        Some(())
    }

    fn index_body(&mut self, reader: &mut Reader<'a>) -> Option<()> {
        self.index_header(reader)?;
        let count = usize::from(reader.u16()?);
        self.interfaces = reader.take(2 * count)?.as_chunks().0.iter().copied().map(u16::from_be_bytes).collect();
        self.fields = self.index_members(reader, Access::FIELD_FLAGS)?;
        self.methods = self.index_members(reader, Access::METHOD_FLAGS)?;
        let pool = ConstantPool::new(self.bytes, &self.pool_offsets);
        for method in &mut self.methods {
            let may_initialize = method.access.is_static() || self.major < version::JAVA_7;
            if may_initialize && pool.try_utf8(method.name) == Some(b"<clinit>") {
                method.access = Access::STATIC;
            }
        }
        self.attributes_offset = self.offset_of(reader);
        reader.skip_attributes()
    }

    fn index_members(&self, reader: &mut Reader<'a>, flags: Access) -> Option<Vec<Member>> {
        let count = reader.u16()?;
        let mut members = Vec::with_capacity(count.into());
        for _ in 0..count {
            let (access, name, descriptor) = (Access(reader.u16()?) & flags, reader.u16()?, reader.u16()?);
            members.push(Member { access, name, descriptor, attributes_offset: self.offset_of(reader) });
            reader.skip_attributes()?;
        }
        Some(members)
    }

    fn check_version(&self, options: ParseOptions) -> Result<(), FormatError> {
        let (major, minor, newest) = (self.major, self.minor, options.max_major);
        let is_known = (version::JAVA_1..=newest).contains(&major);
        let is_preview = minor == PREVIEW_MINOR && major == newest;
        if is_known && (major < version::JAVA_12 || minor == 0 || (is_preview && options.enable_preview)) {
            return Ok(());
        }
        let (name, found) = (self.display_name(), format!("(class file version {major}.{minor})"));
        Err(FormatError::UnsupportedVersion(if major > newest {
            format!(
                "{name} has been compiled by a more recent version of the Java Runtime {found}, this version of the \
                 Java Runtime only recognizes class file versions up to {newest}.0"
            )
        } else if !is_known {
            format!("{name} {found} was compiled with an invalid major version")
        } else if is_preview {
            format!("Preview features are not enabled for {name} {found}. Try running with '--enable-preview'")
        } else if minor == PREVIEW_MINOR {
            format!(
                "{name} {found} was compiled with preview features that are unsupported. This version of the Java \
                 Runtime only recognizes preview features for class file version {newest}.{PREVIEW_MINOR}"
            )
        } else {
            format!("{name} {found} was compiled with an invalid non-zero minor version")
        }))
    }
}

/// The flags of a class or inner class as its version means them.
pub(crate) fn class_flags(written: Access, assigned: Access, major: u16) -> Access {
    let access = written & if major >= version::JAVA_9 { assigned | Access::MODULE } else { assigned };
    if access.is_interface() && major < version::JAVA_6 { access | Access::ABSTRACT } else { access }
}
