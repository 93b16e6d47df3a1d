//! Checks the constant pool: first that entries refer to the right sorts of entry, then what they spell.

use super::{Checked, Checker, Grammar, require, text};
use crate::class::version;
use crate::pool::tag;
use crate::{Constant, ReferenceKind, mutf8};

impl Checker<'_> {
    pub(super) fn check_pool(&mut self) -> Checked {
        let indices = 1..self.pool.len() as u16;
        indices.clone().try_for_each(|index| self.check_links(index))?;
        indices.into_iter().try_for_each(|index| self.check_use(index))
    }

    fn check_links(&mut self, index: u16) -> Checked {
        let (pool, tag) = (self.pool, self.pool.tag(index));
        let since = match tag {
            tag::METHOD_HANDLE | tag::METHOD_TYPE | tag::INVOKE_DYNAMIC => version::JAVA_7,
            tag::DYNAMIC => version::JAVA_11,
            _ => version::JAVA_1,
        };
        require!(self, self.major >= since, "Class file version does not support constant tag {tag}");
        match pool.get(index) {
            Constant::Utf8(bytes) => {
                let is_legal = mutf8::is_well_formed(bytes, self.major < version::JAVA_4);
                require!(self, is_legal, "Illegal UTF8 string in constant pool");
            }
            Constant::Class(name) => _ = self.spelled(name, Grammar::ClassName)?,
            Constant::String(text) => self.entry(text, tag::UTF8, "string")?,
            Constant::MethodType(descriptor) => _ = self.spelled(descriptor, Grammar::MethodDescriptor)?,
            Constant::NameAndType { name, descriptor } => {
                let is_method = pool.try_utf8(descriptor).is_some_and(|text| text.starts_with(b"("));
                self.spelled(name, if is_method { Grammar::MethodName } else { Grammar::FieldName })?;
                self.spelled(descriptor, if is_method { Grammar::MethodDescriptor } else { Grammar::FieldDescriptor })?;
            }
            Constant::Field { class, name_and_type }
            | Constant::Method { class, name_and_type }
            | Constant::InterfaceMethod { class, name_and_type } => {
                self.entry(class, tag::CLASS, "class of a member")?;
                self.entry(name_and_type, tag::NAME_AND_TYPE, "name and type")?;
            }
            Constant::Dynamic { bootstrap, name_and_type } | Constant::InvokeDynamic { bootstrap, name_and_type } => {
                self.entry(name_and_type, tag::NAME_AND_TYPE, "name and type")?;
                self.bootstraps_needed = self.bootstraps_needed.max(usize::from(bootstrap) + 1);
            }
            Constant::MethodHandle { kind, member } => {
                self.entry(member, self.handle_tag(kind, member), "method handle")?
            }
            Constant::Invalid => {
                require!(self, tag != tag::METHOD_HANDLE, "Bad method handle kind at constant pool index {index}");
            }
            Constant::Integer(_) | Constant::Float(_) | Constant::Long(_) | Constant::Double(_) => {}
        }
        Ok(())
    }

    /// The tag that the member of a method handle must have.
    fn handle_tag(&self, kind: ReferenceKind, member: u16) -> u8 {
        match kind {
            _ if kind.is_field() => tag::FIELD,
            ReferenceKind::InvokeInterface => tag::INTERFACE_METHOD,
            ReferenceKind::InvokeStatic | ReferenceKind::InvokeSpecial
                if self.major >= version::JAVA_8 && self.pool.tag(member) == tag::INTERFACE_METHOD =>
            {
                tag::INTERFACE_METHOD
            }
            _ => tag::METHOD,
        }
    }

    /// Checks that a name and type suits the entry that uses it.
    fn check_use(&self, index: u16) -> Checked {
        let pool = self.pool;
        match pool.tag(index) {
            tag @ (tag::FIELD..=tag::INTERFACE_METHOD | tag::DYNAMIC | tag::INVOKE_DYNAMIC) => {
                let (name, descriptor) = pool.name_and_type(pool.operand(index, 1));
                let is_field = matches!(tag, tag::FIELD | tag::DYNAMIC);
                let mut is_legal = is_field != (descriptor[0] == b'(');
                if tag == tag::METHOD && name[0] == b'<' {
                    require!(self, name == b"<init>", "Bad method name at constant pool index {index}");
                    is_legal &= descriptor.ends_with(b")V");
                }
                let sort = if is_field { "Field" } else { "Method" };
                require!(self, is_legal, "{sort} \"{}\" has illegal signature \"{}\"", text(name), text(descriptor));
            }
            // Later JDKs mind this only in a Methodref.
            tag::NAME_AND_TYPE if self.max_major <= version::JAVA_17 => {
                let (name, descriptor) = pool.name_and_type(index);
                if descriptor[0] == b'(' {
                    self.check_special_signature(name, descriptor)?;
                }
            }
            tag::METHOD_HANDLE => {
                if let Constant::MethodHandle { kind, member } = pool.get(index)
                    && !kind.is_field()
                    && kind != ReferenceKind::InvokeInterface
                {
                    let constructs = kind == ReferenceKind::NewInvokeSpecial;
                    let sort = if constructs { "constructor" } else { "method" };
                    let is_legal = constructs == (pool.member(member).name == b"<init>");
                    require!(self, is_legal, "Bad {sort} name at constant pool index {index}");
                }
            }
            _ => {}
        }
        Ok(())
    }
}
