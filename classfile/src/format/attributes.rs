//! Checks attribute tables in general, and the attributes of a class.

use super::{Checked, Checker, Grammar, first_repeat, require};
use crate::attributes::defined_since;
use crate::class::version;
use crate::pool::tag;
use crate::reader::{Reader, u16_at};
use crate::{FormatError, Indices, InnerClass};

/// Where an attribute table is; a set of such places.
#[derive(Clone, Copy)]
pub(super) struct Owner(u8);

impl Owner {
    pub const CLASS: Self = Self(1);
    pub const STATIC_FIELD: Self = Self(2);
    pub const INSTANCE_FIELD: Self = Self(4);
    pub const METHOD: Self = Self(8);
    pub const CODE: Self = Self(16);
    const RECORD_COMPONENT: Self = Self(32);
    const CLASS_OR_MEMBER: Self = Self(1 | 2 | 4 | 8);
    const DECLARATION: Self = Self(Self::CLASS_OR_MEMBER.0 | Self::RECORD_COMPONENT.0);
}

macro_rules! known_attributes {
    ($($name:ident $owner:ident $may_repeat:literal)*) => {
        /// An attribute that has rules.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Known {
            $($name),*
        }

        impl Known {
            /// The attribute with this name, where it is defined, and whether a table may have several.
            fn named(name: &[u8]) -> Option<(Self, Owner, bool)> {
                $(if name == stringify!($name).as_bytes() {
                    return Some((Self::$name, Owner::$owner, $may_repeat));
                })*
                None
            }
        }
    };
}

known_attributes! {
    Code METHOD false
    LineNumberTable CODE true
    LocalVariableTable CODE true
    LocalVariableTypeTable CODE true
    StackMapTable CODE false
    Signature DECLARATION false
    Exceptions METHOD false
    MethodParameters METHOD false
    ConstantValue STATIC_FIELD false
    Synthetic CLASS_OR_MEMBER true
    Deprecated CLASS_OR_MEMBER true
    RuntimeVisibleAnnotations DECLARATION false
    RuntimeInvisibleAnnotations DECLARATION false
    RuntimeVisibleTypeAnnotations DECLARATION false
    RuntimeInvisibleTypeAnnotations DECLARATION false
    RuntimeVisibleParameterAnnotations METHOD false
    RuntimeInvisibleParameterAnnotations METHOD false
    AnnotationDefault METHOD false
    SourceFile CLASS false
    SourceDebugExtension CLASS false
    InnerClasses CLASS false
    EnclosingMethod CLASS false
    BootstrapMethods CLASS false
    NestHost CLASS false
    NestMembers CLASS false
    Record CLASS false
    PermittedSubclasses CLASS false
}

/// The known attributes of one table.
#[derive(Clone, Copy)]
pub(super) struct Found(u32);

impl Found {
    pub fn contains(self, attribute: Known) -> bool {
        self.0 >> attribute as u32 & 1 != 0
    }
}

impl<'a> Checker<'a> {
    /// Checks the table at `reader`. Attributes with a structure that is particular to `owner` go to `check_own`.
    pub(super) fn check_attributes(
        &mut self,
        reader: &mut Reader<'a>,
        owner: Owner,
        mut check_own: impl FnMut(&mut Self, Known, &'a [u8]) -> Checked,
    ) -> Checked<Found> {
        use Known::*;
        let mut found = Found(0);
        for _ in 0..reader.u16().ok_or_else(FormatError::truncated)? {
            let (name, body) = reader.attribute().ok_or_else(FormatError::truncated)?;
            self.entry(name, tag::UTF8, "attribute name")?;
            let name = self.pool.utf8(name);
            let Some((attribute, owners, may_repeat)) = Known::named(name) else { continue };
            if owners.0 & owner.0 == 0 || (self.major < version::JAVA_17 && self.major < defined_since(name)) {
                continue;
            }
            require!(self, may_repeat || !found.contains(attribute), "Multiple {attribute:?} attributes");
            found.0 |= 1 << attribute as u32;
            match attribute {
                Signature | SourceFile => self.entry(self.sole_index(body, attribute)?, tag::UTF8, "attribute text")?,
                Synthetic | Deprecated => self.check_length(body.is_empty(), attribute)?,
                // These are checked when they are used, by the verifier or by reflection.
                StackMapTable | SourceDebugExtension | AnnotationDefault => {}
                _ if name.starts_with(b"Runtime") => {}
                _ => check_own(self, attribute, body)?,
            }
        }
        Ok(found)
    }

    pub(super) fn check_length(&self, is_right: bool, attribute: Known) -> Checked {
        require!(self, is_right, "{attribute:?} attribute has wrong length");
        Ok(())
    }

    pub(super) fn sole_index(&self, body: &[u8], attribute: Known) -> Checked<u16> {
        self.check_length(body.len() == 2, attribute)?;
        Ok(u16_at(body, 0))
    }

    /// The rows of an attribute that is a count and a table.
    pub(super) fn rows<const N: usize>(&self, body: &'a [u8], attribute: Known) -> Checked<&'a [[u8; N]]> {
        self.check_length(body.len() >= 2 && body.len() == 2 + N * usize::from(u16_at(body, 0)), attribute)?;
        Ok(body[2..].as_chunks().0)
    }

    pub(super) fn check_class_list(&self, body: &'a [u8], attribute: Known) -> Checked {
        self.rows::<2>(body, attribute)?;
        Indices::new(body).try_for_each(|class| self.entry(class, tag::CLASS, "class in an attribute"))
    }

    pub(super) fn check_class_attributes(&mut self) -> Checked {
        let mut table = self.table_at(self.class.attributes_offset);
        let found = self.check_attributes(&mut table, Owner::CLASS, |checker, attribute, body| match attribute {
            Known::InnerClasses => checker.check_inner_classes(body),
            Known::EnclosingMethod => {
                checker.check_length(body.len() == 4, attribute)?;
                checker.entry(u16_at(body, 0), tag::CLASS, "enclosing class")?;
                checker.optional_entry(u16_at(body, 2), tag::NAME_AND_TYPE, "enclosing method")
            }
            Known::BootstrapMethods => checker.check_bootstrap_methods(body),
            Known::NestHost => checker.entry(checker.sole_index(body, attribute)?, tag::CLASS, "nest host"),
            Known::Record => checker.check_record(body),
            _ => checker.check_class_list(body, attribute),
        })?;
        let has_bootstraps = found.contains(Known::BootstrapMethods);
        require!(self, has_bootstraps || self.bootstraps_needed == 0, "Missing BootstrapMethods attribute");
        let is_host_and_member = found.contains(Known::NestHost) && found.contains(Known::NestMembers);
        require!(self, !is_host_and_member, "Conflicting NestMembers and NestHost attributes");
        let is_sealed = found.contains(Known::PermittedSubclasses);
        require!(self, !(is_sealed && self.class.access.is_final()), "PermittedSubclasses attribute in final class");
        Ok(())
    }

    fn check_inner_classes(&self, mut body: &'a [u8]) -> Checked {
        let is_modern = self.major >= version::JAVA_5;
        if !is_modern && body.len() >= 2 {
            // Old compilers could overstate the length.
            body = body.get(..2 + 8 * usize::from(u16_at(body, 0))).unwrap_or(body);
        }
        let entries = self.rows(body, Known::InnerClasses)?.iter().map(|row| InnerClass::read(row, self.major));
        for entry in entries.clone() {
            self.entry(entry.inner, tag::CLASS, "inner class")?;
            if entry.outer != 0 {
                self.plain_class(entry.outer, "outer class")?;
            }
            self.optional_entry(entry.name, tag::UTF8, "inner class name")?;
            require!(self, entry.inner != entry.outer, "Class is both outer and inner class");
            self.check_class_flags(entry.access)?;
        }
        require!(self, !is_modern || first_repeat(entries).is_none(), "Duplicate entry in InnerClasses attribute");
        Ok(())
    }

    fn check_bootstrap_methods(&self, body: &[u8]) -> Checked {
        let mut reader = Reader::new(body);
        let mut next = || reader.u16().ok_or_else(|| self.class.malformed("Short length on BootstrapMethods"));
        let count = next()?;
        require!(self, usize::from(count) >= self.bootstraps_needed, "Bootstrap method index out of range");
        for _ in 0..count {
            self.entry(next()?, tag::METHOD_HANDLE, "bootstrap method")?;
            for _ in 0..next()? {
                let argument = next()?;
                let is_loadable = self.pool.loadable_descriptor(argument).is_some();
                require!(self, is_loadable, "argument_index {argument} has bad constant type");
            }
        }
        self.check_length(reader.rest().is_empty(), Known::BootstrapMethods)
    }

    fn check_record(&mut self, body: &'a [u8]) -> Checked {
        let mut reader = Reader::new(body);
        for _ in 0..reader.u16().ok_or_else(FormatError::truncated)? {
            for grammar in [Grammar::FieldName, Grammar::FieldDescriptor] {
                self.spelled(reader.u16().ok_or_else(FormatError::truncated)?, grammar)?;
            }
            self.check_attributes(&mut reader, Owner::RECORD_COMPONENT, |_, _, _| Ok(()))?;
        }
        self.check_length(reader.rest().is_empty(), Known::Record)
    }
}
