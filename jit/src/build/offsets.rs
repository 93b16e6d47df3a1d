//! Turns an access by `Unsafe` into one of a field, once a method handle has given the offset as a constant.

use rjvm_classfile::BasicType;

use super::Builder;
use crate::ir::{Access, Base, Region, Value};
use crate::{Intrinsic, Ordering, UnsafeOperation};

impl Builder<'_> {
    /// `None` if the call is no such access. Otherwise its result, if it has one.
    pub(super) fn access_field_by_offset(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Option<Option<Value>> {
        let (Intrinsic::Unsafe(operation, ty), [_, args @ ..]) = (intrinsic, args) else { return None };
        let (UnsafeOperation::Get(ordering) | UnsafeOperation::Put(ordering)) = operation else { return None };
        let (object, offset) = (args[0], u32::try_from(self.graph.integer(args[1])?).ok()?);
        let is_not_null = self.is_nonzero(object);
        // `Unsafe` can put any byte into a boolean field.
        if ordering != Ordering::Plain || ty == BasicType::Boolean || self.decide(is_not_null) != Some(true) {
            return None;
        }
        let field = self.answers.field_at(self.bound(object)?.class, offset, ty)?;
        if field.is_volatile || field.is_referent {
            return None;
        }
        let access = Access::new(Base::Object, offset as i32, ty).within(Region::Field(field.id));
        if let Some(&value) = args.get(2) {
            self.knowledge.finals.remove(&(object, offset));
            self.store_variable(access, &[object], value);
            return Some(None);
        }
        let (value, is_new) = self.load_variable(access, &[object]);
        if is_new {
            self.set_declared_type(value, b"", field.declared_class);
        }
        Some(Some(value))
    }
}
