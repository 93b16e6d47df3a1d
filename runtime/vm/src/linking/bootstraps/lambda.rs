//! `LambdaMetafactory`: a class for each lambda or method reference, with the members that the JDK's would have.

use std::sync::atomic::{AtomicU32, Ordering};

use rjvm_classfile::writer::{ClassWriter, CodeWriter, Local, MemberName};
use rjvm_classfile::{Access, BasicType, Constant, InvokeKind, ReferenceKind};

use super::{Signature, Site, conversion, write_entry};
use crate::exception::Result;
use crate::linking::Link;
use crate::metadata::{Annotations, Class, Method, Symbol};
use crate::objects::Root;
use crate::threads::Thread;
use crate::{known, release};

/// The oldest version that may call an interface's static and private methods, as a nestmate.
const MAJOR: u16 = 55;

const SERIALIZABLE: i32 = 1;
const MARKERS: i32 = 2;
const BRIDGES: i32 = 4;

static NEXT_NUMBER: AtomicU32 = AtomicU32::new(1);

/// The method that a lambda runs.
struct Implementation {
    kind: ReferenceKind,
    /// The class to name in the call.
    class: Class,
    method: Method,
    /// With any receiver first, and a constructor's class as the result.
    signature: Signature,
}

struct Lambda<'a> {
    site: &'a Site,
    /// The captured values, and the interface.
    factory: Signature,
    /// The interface's method, and then its bridges.
    erased: Vec<Signature>,
    instantiated: Signature,
    implementation: Implementation,
    markers: Vec<Class>,
    is_serializable: bool,
}

pub(super) fn link_plain(thread: &mut Thread, site: &Site) -> Result<Option<Link>> {
    match Lambda::read(thread, site)? {
        Some(lambda) if site.arguments.len() == 3 => lambda.link(thread),
        _ => Ok(None),
    }
}

pub(super) fn link_with_options(thread: &mut Thread, site: &Site) -> Result<Option<Link>> {
    let (Some(mut lambda), Some((flags, markers, bridges))) = (Lambda::read(thread, site)?, options(site)) else {
        return Ok(None);
    };
    lambda.is_serializable = flags & SERIALIZABLE != 0;
    for &marker in markers {
        let Some(marker) = site.class(thread, marker)? else { return Ok(None) };
        lambda.markers.push(marker);
    }
    for &bridge in bridges {
        let Some(bridge) = method_type(thread, site, bridge)? else { return Ok(None) };
        lambda.erased.push(bridge);
    }
    lambda.link(thread)
}

/// The flags of `altMetafactory`, and the pool indices of its markers and bridges.
fn options(site: &Site) -> Option<(i32, &[u16], &[u16])> {
    let integer = |index: &u16| if let Constant::Integer(value) = site.constant(*index) { Some(value) } else { None };
    let (flags, mut rest) = site.arguments.get(3..)?.split_first()?;
    let flags = integer(flags)?;
    let mut list = |flag: i32| {
        if flags & flag == 0 {
            return Some(&[][..]);
        }
        let count = usize::try_from(integer(rest.split_off_first()?)?).ok()?;
        rest.split_off(..count)
    };
    let (markers, bridges) = (list(MARKERS)?, list(BRIDGES)?);
    rest.is_empty().then_some((flags, markers, bridges))
}

fn method_type(thread: &mut Thread, site: &Site, index: u16) -> Result<Option<Signature>> {
    let Constant::MethodType(descriptor) = site.constant(index) else { return Ok(None) };
    site.signature(thread, site.pool.constants().utf8(descriptor)).map(Some)
}

impl Implementation {
    fn read(thread: &mut Thread, site: &Site, index: u16) -> Result<Option<Self>> {
        let (pool, host) = (site.pool, site.host());
        let Constant::MethodHandle { kind, member } = site.constant(index) else { return Ok(None) };
        if kind.is_field() {
            return Ok(None);
        }
        let reference = pool.constants().member(member);
        let named = pool.resolve_class(thread, reference.class)?;
        let mut signature = site.signature(thread, reference.descriptor)?;
        // The JDK words the errors of a method that is missing or out of reach.
        let found = named.find_method(*Symbol::lease(reference.name), *Symbol::lease(reference.descriptor));
        let is_plain = |method: &Method| {
            let is_reachable =
                method.is_public() || method.class == host || !method.is_private() && method.class.same_package(host);
            let is_special =
                method.is_signature_polymorphic() || method.annotations().contains(Annotations::CALLER_SENSITIVE);
            let has_fitting_arity = !method.access.contains(Access::VARARGS)
                || signature.parameters.last().is_some_and(|last| last.is_array());
            is_reachable
                && !is_special
                && has_fitting_arity
                && host.can_access(method.class)
                && named.is_interface() == reference.is_interface
        };
        let Some(method) = found.filter(is_plain).filter(|_| !named.is_array()) else { return Ok(None) };
        let class = match (kind, method.is_static(), method.is_constructor()) {
            (ReferenceKind::InvokeStatic, true, _) => method.class,
            (ReferenceKind::NewInvokeSpecial, _, true) if method.class == named => named,
            (ReferenceKind::InvokeVirtual | ReferenceKind::InvokeInterface, false, false) => named,
            (ReferenceKind::InvokeSpecial, false, false) if method.is_private() => host,
            _ => return Ok(None),
        };
        pool.resolve_method(thread, member)?;
        class.link(thread)?;
        match kind {
            ReferenceKind::InvokeStatic => {}
            ReferenceKind::NewInvokeSpecial => signature.result = class,
            _ => signature.parameters.insert(0, class),
        }
        Ok(Some(Self { kind, class, method, signature }))
    }

    fn has_receiver(&self) -> bool {
        !self.method.is_static() && !self.method.is_constructor()
    }

    fn write_call(&self, code: &mut CodeWriter<'_>) {
        let kind = match (self.has_receiver(), self.class.is_interface()) {
            (true, true) => InvokeKind::Interface,
            (true, false) => InvokeKind::Virtual,
            _ if self.method.is_static() => InvokeKind::Static,
            _ => InvokeKind::Special,
        };
        let (class, name, descriptor) =
            (self.class.name.bytes(), self.method.name.bytes(), self.method.descriptor.bytes());
        code.invoke(kind, MemberName { class, name, descriptor }, self.class.is_interface());
    }
}

impl<'a> Lambda<'a> {
    fn read(thread: &mut Thread, site: &'a Site) -> Result<Option<Self>> {
        let Some(&[erased, implementation, instantiated]) = site.arguments.first_chunk() else { return Ok(None) };
        let factory = site.own_signature(thread)?;
        let Some(erased) = method_type(thread, site, erased)? else { return Ok(None) };
        let Some(implementation) = Implementation::read(thread, site, implementation)? else { return Ok(None) };
        let Some(instantiated) = method_type(thread, site, instantiated)? else { return Ok(None) };
        Ok(Some(Self {
            site,
            factory,
            erased: vec![erased],
            instantiated,
            implementation,
            markers: Vec::new(),
            is_serializable: false,
        }))
    }

    fn interfaces(&self) -> impl Iterator<Item = Class> {
        std::iter::once(self.factory.result).chain(self.markers.iter().copied())
    }

    fn has_serializable_interface(&self) -> bool {
        self.interfaces().any(|interface| interface.is_subtype_of(known::SERIALIZABLE.loaded()))
    }

    /// No more lenient than the JDK.
    fn is_usual(&self) -> bool {
        let (captured, passed, wanted) =
            (&self.factory.parameters, &self.instantiated.parameters, &self.implementation.signature.parameters);
        let is_receiver = |position: usize| position == 0 && self.implementation.has_receiver();
        let fits = |(position, (&given, &wanted)): (usize, (&Class, &Class))| match position {
            _ if is_receiver(position) => !given.is_primitive() && given.is_subtype_of(wanted),
            _ if position < captured.len() => given == wanted,
            _ => conversion::converts(given, wanted),
        };
        let is_erasure = |erased: &Signature| {
            let pairs = passed.iter().zip(&erased.parameters).chain([(&self.instantiated.result, &erased.result)]);
            erased.parameters.len() == passed.len()
                && pairs.into_iter().all(|(exact, &erased)| exact.is_subtype_of(erased))
        };
        let is_distinct = |index: usize| {
            self.erased[..index].iter().all(|earlier| earlier.descriptor != self.erased[index].descriptor)
        };
        captured.len() + passed.len() == wanted.len()
            && captured.iter().chain(passed).zip(wanted).enumerate().all(fits)
            && conversion::converts_result(self.implementation.signature.result, self.instantiated.result)
            && self.erased.iter().all(is_erasure)
            && (0..self.erased.len()).all(is_distinct)
            && self.interfaces().all(|interface| interface.is_interface())
            && (self.is_serializable || !self.has_serializable_interface())
            // For an inherited method, the class and kind that a serial form records are the JDK's to choose.
            && (!self.is_serializable || self.implementation.method.class == self.implementation.class)
            && !self.site.reference.name.starts_with(b"<")
            && self.site.reference.name != b"writeReplace"
    }

    fn link(&self, thread: &mut Thread) -> Result<Option<Link>> {
        if !self.is_usual() {
            return Ok(None);
        }
        let number = release::numbers_lambdas().then(|| format!("${}", NEXT_NUMBER.fetch_add(1, Ordering::Relaxed)));
        let name = self.site.class_name(&format!("$$Lambda{}", number.unwrap_or_default()));
        let adapter = self.site.define(thread, self.site.host(), LambdaWriter::new(self, &name).write())?;
        // A site that captures nothing gives the same object each time. Its entry just returns the appendix.
        let shared = self.factory.parameters.is_empty().then(|| thread.new_instance(adapter.class)).transpose()?;
        Ok(Some(Link {
            adapter,
            appendix: shared.map(|instance| Root::held_by(thread, adapter.class.cohort(), instance)),
        }))
    }
}

struct LambdaWriter<'a> {
    lambda: &'a Lambda<'a>,
    name: &'a [u8],
    /// The name and descriptor of each captured value's field.
    fields: Vec<(String, Vec<u8>)>,
    max_stack: u16,
}

impl<'a> LambdaWriter<'a> {
    fn new(lambda: &'a Lambda<'a>, name: &'a [u8]) -> Self {
        let fields =
            (1..).zip(&lambda.factory.parameters).map(|(number, class)| (format!("arg${number}"), class.descriptor()));
        let slots: usize =
            lambda.implementation.signature.parameters.iter().map(|class| class.basic_type().kind().slots()).sum();
        Self { lambda, name, fields: fields.collect(), max_stack: slots as u16 + 4 }
    }

    fn fields(&self) -> impl Iterator<Item = MemberName<'_>> {
        self.fields.iter().map(|(name, descriptor)| MemberName::new(self.name, name, descriptor))
    }

    fn write(&self) -> ClassWriter {
        let mut writer = ClassWriter::new(MAJOR, self.name);
        self.lambda.interfaces().for_each(|interface| writer.implement(&interface.name));
        if self.lambda.is_serializable && !self.lambda.has_serializable_interface() {
            writer.implement(&known::SERIALIZABLE.loaded().name);
        }
        self.fields().for_each(|field| writer.field(Access::PRIVATE | Access::FINAL, field.name, field.descriptor));
        self.write_construction(&mut writer);
        for (position, erased) in self.lambda.erased.iter().enumerate() {
            let access = if position > 0 && release::flags_lambda_bridges() {
                Access::PUBLIC | Access::BRIDGE
            } else {
                Access::PUBLIC
            };
            writer.method(access, self.lambda.site.reference.name, erased.descriptor, self.max_stack, |code| {
                self.write_forwarding(code, erased)
            });
        }
        if self.lambda.is_serializable {
            writer.method(Access::PRIVATE | Access::FINAL, b"writeReplace", b"()Ljava/lang/Object;", 18, |code| {
                self.write_replacement(code)
            });
        }
        writer
    }

    fn write_construction(&self, writer: &mut ClassWriter) {
        let captured: Vec<u8> = self.fields().flat_map(|field| field.descriptor).copied().collect();
        let constructor = [b"(", &captured[..], b")V"].concat();
        writer.method(Access::PRIVATE, b"<init>", &constructor, 3, |code| {
            code.load(Local::THIS).init(b"java/lang/Object", b"()V");
            for (parameter, field) in Local::parameters(&constructor, 1).into_iter().zip(self.fields()) {
                code.load(Local::THIS).load(parameter).putfield(field);
            }
            code.return_(BasicType::Void);
        });
        let taken = if captured.is_empty() { b"Ljava/lang/Object;" } else { &captured[..] };
        let entry = [b"(", taken, b")Ljava/lang/Object;"].concat();
        write_entry(writer, &entry, self.max_stack, |code| {
            if captured.is_empty() {
                code.load(Local::parameters(&entry, 0)[0]);
            } else {
                code.new_(self.name).dup();
                Local::parameters(&entry, 0).into_iter().for_each(|parameter| _ = code.load(parameter));
                code.init(self.name, &constructor);
            }
            code.return_(BasicType::Reference);
        });
    }

    fn write_forwarding(&self, code: &mut CodeWriter<'_>, erased: &Signature) {
        let Lambda { implementation, instantiated, .. } = self.lambda;
        if implementation.method.is_constructor() {
            code.new_(&implementation.class.name).dup();
        }
        self.fields().for_each(|field| _ = code.load(Local::THIS).getfield(field));
        let wanted = &implementation.signature.parameters[self.fields.len()..];
        for (position, parameter) in Local::parameters(erased.descriptor, 1).into_iter().enumerate() {
            conversion::cast(code.load(parameter), erased.parameters[position], instantiated.parameters[position]);
            conversion::convert(code, instantiated.parameters[position], wanted[position]);
        }
        implementation.write_call(code);
        if erased.result.basic_type() != BasicType::Void {
            conversion::convert(code, implementation.signature.result, erased.result);
        }
        code.return_(erased.result.basic_type());
    }

    fn write_replacement(&self, code: &mut CodeWriter<'_>) {
        const SERIALIZED: &[u8] = b"java/lang/invoke/SerializedLambda";
        const CONSTRUCTOR: &[u8] =
            b"(Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;ILjava/lang/String;\
            Ljava/lang/String;Ljava/lang/String;Ljava/lang/String;[Ljava/lang/Object;)V";
        let Lambda { site, factory, erased, instantiated, implementation, .. } = self.lambda;
        let method = implementation.method;
        code.new_(SERIALIZED).dup().ldc_class(&site.host().name);
        code.ldc_string(&factory.result.name).ldc_string(site.reference.name).ldc_string(erased[0].descriptor);
        code.sipush(implementation.kind as i16)
            .ldc_string(&method.class.name)
            .ldc_string(&method.name)
            .ldc_string(&method.descriptor);
        code.ldc_string(instantiated.descriptor).sipush(self.fields.len() as i16).anewarray(b"java/lang/Object");
        for (index, field) in (0..).zip(self.fields()) {
            conversion::box_value(
                code.dup().sipush(index).load(Local::THIS).getfield(field),
                BasicType::of_descriptor(field.descriptor),
            );
            code.aastore();
        }
        code.init(SERIALIZED, CONSTRUCTOR).return_(BasicType::Reference);
    }
}
