//! Checks fields and methods: flags, names, descriptors and attributes.

use super::attributes::{Known, Owner};
use super::{Checked, Checker, Grammar, first_repeat, require, text};
use crate::class::version;
use crate::pool::tag;
use crate::reader::Reader;
use crate::{Access, BasicType, FormatError, Member, MethodDescriptor};

const MAX_ARGUMENT_SLOTS: usize = 255;

impl<'a> Checker<'a> {
    pub(super) fn check_fields(&mut self) -> Checked {
        for field in &self.class.fields {
            if !self.are_field_flags_legal(field.access) {
                let (class, flags) = (self.class.display_name(), field.access.0);
                return Err(FormatError::Malformed(format!("Illegal field modifiers in class {class}: 0x{flags:X}")));
            }
            self.spelled(field.name, Grammar::FieldName)?;
            let descriptor = self.spelled(field.descriptor, Grammar::FieldDescriptor)?;
            let owner = if field.access.is_static() { Owner::STATIC_FIELD } else { Owner::INSTANCE_FIELD };
            self.check_attributes(&mut self.table_at(field.attributes_offset), owner, |checker, _, body| {
                let index = checker.sole_index(body, Known::ConstantValue)?;
                require!(
                    checker,
                    Some(checker.pool.tag(index)) == constant_tag(descriptor),
                    "Inconsistent constant value type"
                );
                Ok(())
            })?;
        }
        self.check_distinct(&self.class.fields, "field")
    }

    pub(super) fn check_methods(&mut self) -> Checked {
        self.class.methods.iter().try_for_each(|method| self.check_method(method))?;
        self.check_distinct(&self.class.methods, "method")
    }

    pub(super) fn table_at(&self, offset: u32) -> Reader<'a> {
        Reader::new(&self.class.bytes[offset as usize..])
    }

    fn check_distinct(&self, members: &[Member], sort: &str) -> Checked {
        let keys = members.iter().map(|member| (self.pool.utf8(member.name), self.pool.utf8(member.descriptor)));
        first_repeat(keys).map_or(Ok(()), |(name, descriptor)| {
            let (name, descriptor) = (text(name), text(descriptor));
            Err(self.class.malformed(format_args!("Duplicate {sort} name \"{name}\" with signature \"{descriptor}\"")))
        })
    }

    fn check_method(&mut self, method: &Member) -> Checked {
        let access = method.access;
        let name = self.spelled(method.name, Grammar::MethodName)?;
        let descriptor = self.spelled(method.descriptor, Grammar::MethodDescriptor)?;
        let (is_constructor, is_initializer) = (name == b"<init>", name == b"<clinit>");
        if is_initializer {
            require!(self, access.is_static(), "Method <clinit> is not static");
        } else if !self.are_method_flags_legal(access, is_constructor) {
            let (name, class, flags) = (text(name), self.class.display_name(), access.0);
            let message = format!("Method {name} in class {class} has illegal modifiers: 0x{flags:X}");
            return Err(FormatError::Malformed(message));
        }
        let is_interface = self.class.access.is_interface();
        require!(self, !(is_constructor && is_interface), "Interface cannot have a method named <init>");
        self.check_special_signature(name, descriptor)?;
        let argument_slots = MethodDescriptor::new(descriptor).parameter_slots() + usize::from(!access.is_static());
        require!(self, argument_slots <= MAX_ARGUMENT_SLOTS, "Too many arguments in method signature");

        let needs_code = !access.intersects(Access::NATIVE | Access::ABSTRACT);
        let mut table = self.table_at(method.attributes_offset);
        let found = self.check_attributes(&mut table, Owner::METHOD, |checker, attribute, body| match attribute {
            Known::Code => {
                require!(checker, needs_code, "Code attribute in native or abstract methods");
                checker.check_code(body, argument_slots)
            }
            Known::MethodParameters => {
                let is_whole = body.first().is_some_and(|&count| body.len() == 1 + 4 * usize::from(count));
                checker.check_length(is_whole, attribute)
            }
            _ => checker.check_class_list(body, attribute),
        })?;
        let has_code = found.contains(Known::Code);
        require!(self, has_code == needs_code, "Absent Code attribute in method that is not native or abstract");
        Ok(())
    }

    /// Checks that a constructor or initialiser has the descriptor of one.
    pub(super) fn check_special_signature(&self, name: &[u8], descriptor: &[u8]) -> Checked {
        let suits_name = if name == b"<clinit>" && self.major >= version::JAVA_7 {
            descriptor == b"()V"
        } else {
            name[0] != b'<' || descriptor.ends_with(b")V")
        };
        require!(self, suits_name, "Method \"{}\" has illegal signature \"{}\"", text(name), text(descriptor));
        Ok(())
    }

    fn are_field_flags_legal(&self, access: Access) -> bool {
        if self.class.access.is_interface() {
            let forbidden = Access::PRIVATE | Access::PROTECTED | Access::VOLATILE | Access::TRANSIENT;
            access.contains(Access::PUBLIC | Access::STATIC | Access::FINAL)
                && !access.intersects(forbidden | self.since_java_5(Access::ENUM))
        } else {
            has_one_visibility(access) && !access.contains(Access::FINAL | Access::VOLATILE)
        }
    }

    fn are_method_flags_legal(&self, access: Access, is_constructor: bool) -> bool {
        let strict = if self.major < version::JAVA_17 { Access::STRICT } else { Access(0) };
        let needs_body = Access::STATIC | Access::FINAL | Access::NATIVE;
        let not_abstract = needs_body | Access::PRIVATE | self.since_java_5(Access::SYNCHRONIZED | strict);
        let suits_abstract = !access.is_abstract() || !access.intersects(not_abstract);
        if !self.class.access.is_interface() {
            let not_constructor =
                needs_body | Access::SYNCHRONIZED | Access::ABSTRACT | self.since_java_5(Access::BRIDGE);
            has_one_visibility(access) && suits_abstract && !(is_constructor && access.intersects(not_constructor))
        } else if self.major >= version::JAVA_8 {
            let forbidden = Access::NATIVE | Access::PROTECTED | Access::FINAL | Access::SYNCHRONIZED;
            access.is_public() != access.is_private() && !access.intersects(forbidden) && suits_abstract
        } else {
            access.contains(Access::PUBLIC | Access::ABSTRACT)
                && !access.intersects(needs_body | self.since_java_5(not_abstract | Access::PROTECTED))
        }
    }

    fn since_java_5(&self, flags: Access) -> Access {
        if self.major >= version::JAVA_5 { flags } else { Access(0) }
    }
}

fn has_one_visibility(access: Access) -> bool {
    (access & Access::VISIBILITY).0.count_ones() <= 1
}

/// The tag of the constants that can initialise a field.
fn constant_tag(descriptor: &[u8]) -> Option<u8> {
    match BasicType::of_descriptor(descriptor) {
        BasicType::Long => Some(tag::LONG),
        BasicType::Float => Some(tag::FLOAT),
        BasicType::Double => Some(tag::DOUBLE),
        BasicType::Reference => (descriptor == b"Ljava/lang/String;").then_some(tag::STRING),
        _ => Some(tag::INTEGER),
    }
}
