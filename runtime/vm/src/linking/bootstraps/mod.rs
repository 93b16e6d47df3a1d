//! The VM's own linking of the bootstrap methods that `javac` uses.
//!
//! The JDK links them by building method handles and spinning classes in Java, which takes a short program most of its
//! time. Here one small class is written for each site. A site that is unusual in any way, or wrong, is left to the JDK.

mod concatenation;
mod conversion;
mod lambda;
mod record;
mod type_switch;

use rjvm_classfile::writer::{ClassWriter, CodeWriter};
use rjvm_classfile::{Access, Constant, DynamicRef, MethodDescriptor, ReferenceKind};

use super::method_handles::accessible_type;
use super::{CallSite, Link};
use crate::exception::Result;
use crate::loading::{Definition, Hidden};
use crate::metadata::{Class, Method, Pool};
use crate::objects::mirror;
use crate::threads::Thread;
use crate::unloading::Cohort;

/// The name of the static method that a site calls. No Java source can declare it, and reflection does not list it.
pub(crate) const ENTRY: &str = "link site";

/// Classes of this version need no stack maps.
const BRANCHING_MAJOR: u16 = 49;

/// A site with more static arguments than this goes to the JDK, so generated code is far from the format's limits.
const MAX_ARGUMENTS: usize = 250;

/// An `invokedynamic` instruction and the pool indices of its static arguments.
struct Site {
    pool: Pool,
    reference: DynamicRef<'static>,
    arguments: Vec<u16>,
}

/// A method type, resolved.
#[derive(Clone)]
struct Signature {
    descriptor: &'static [u8],
    parameters: Vec<Class>,
    result: Class,
}

/// `None` leaves the site to the JDK.
pub(super) fn link(thread: &mut Thread, site: CallSite) -> Result<Option<Link>> {
    let (pool, constants) = (site.body.pool, site.body.pool.constants());
    let reference = constants.dynamic(site.index);
    let specifier =
        pool.attributes().bootstrap_methods().nth(reference.bootstrap.into()).expect("format checking saw it");
    let Constant::MethodHandle { kind: ReferenceKind::InvokeStatic, member } = constants.get(specifier.handle) else {
        return Ok(None);
    };
    let bootstrap = constants.member(member);
    let linker = match (constants.class_name(bootstrap.class), bootstrap.name) {
        (b"java/lang/invoke/LambdaMetafactory", b"metafactory") => lambda::link_plain,
        (b"java/lang/invoke/LambdaMetafactory", b"altMetafactory") => lambda::link_with_options,
        (b"java/lang/invoke/StringConcatFactory", b"makeConcatWithConstants") => concatenation::link,
        (b"java/lang/runtime/ObjectMethods", b"bootstrap") => record::link,
        (b"java/lang/runtime/SwitchBootstraps", b"typeSwitch") => type_switch::link,
        _ => return Ok(None),
    };
    // A generated class could not name a hidden host.
    if pool.class.is_hidden
        || specifier.arguments.len() > MAX_ARGUMENTS
        || !pool.resolve_method(thread, member)?.is_static()
    {
        return Ok(None);
    }
    linker(thread, &Site { pool, reference, arguments: specifier.arguments.collect() })
}

impl Site {
    fn host(&self) -> Class {
        self.pool.class
    }

    fn constant(&self, index: u16) -> Constant<'static> {
        self.pool.constants().get(index)
    }

    fn string(&self, index: u16) -> Option<&'static [u8]> {
        if let Constant::String(text) = self.constant(index) { Some(self.pool.constants().utf8(text)) } else { None }
    }

    fn class(&self, thread: &mut Thread, index: u16) -> Result<Option<Class>> {
        matches!(self.constant(index), Constant::Class(_)).then(|| self.pool.resolve_class(thread, index)).transpose()
    }

    /// Loads its classes in the order in which making a `MethodType` would.
    fn signature(&self, thread: &mut Thread, descriptor: &'static [u8]) -> Result<Signature> {
        let types = MethodDescriptor::new(descriptor);
        let parameters =
            types.parameters().map(|type_| accessible_type(thread, self.host(), type_)).collect::<Result<_>>()?;
        Ok(Signature { descriptor, parameters, result: accessible_type(thread, self.host(), types.result())? })
    }

    /// The type of the site itself.
    fn own_signature(&self, thread: &mut Thread) -> Result<Signature> {
        self.signature(thread, self.reference.descriptor)
    }

    /// A name in the host's package.
    fn class_name(&self, suffix: &str) -> Vec<u8> {
        [self.host().name.bytes(), suffix.as_bytes()].concat()
    }

    /// Links the site to a new nestmate of its class, whose one method has this code.
    fn link_to_nestmate(
        &self,
        thread: &mut Thread,
        suffix: &str,
        write: impl FnOnce(&mut CodeWriter<'_>),
    ) -> Result<Option<Link>> {
        let mut writer = ClassWriter::new(BRANCHING_MAJOR, &self.class_name(suffix));
        write_entry(&mut writer, self.reference.descriptor, 8, write);
        Ok(Some(Link { adapter: self.define(thread, self.host(), writer)?, appendix: None }))
    }

    /// Defines and initialises a hidden nestmate of `host` that lives as long as the site, and returns its entry.
    fn define(&self, thread: &mut Thread, host: Class, writer: ClassWriter) -> Result<Method> {
        let is_strong = self.pool.cohort() == host.cohort();
        let hidden = Hidden { nest_host: Some(host.nest_host(thread)?), is_privileged: false, is_strong };
        let protection_domain = host.mirror().get_object(thread, mirror::PROTECTION_DOMAIN.get());
        let definition = Definition { protection_domain, hidden: Some(hidden), ..Definition::default() };
        let class = host.loader.define(thread, &writer.finish(), definition)?;
        Cohort::depend(thread, self.pool.cohort(), class.cohort());
        class.initialize(thread)?;
        Ok(class.methods.ids().find(|method| method.name.is(ENTRY)).expect("every generated class has an entry"))
    }
}

fn write_entry(writer: &mut ClassWriter, descriptor: &[u8], max_stack: u16, write: impl FnOnce(&mut CodeWriter<'_>)) {
    writer.method(Access::PRIVATE | Access::STATIC | Access::SYNTHETIC, ENTRY.as_bytes(), descriptor, max_stack, write);
}
