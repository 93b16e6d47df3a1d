//! `ObjectMethods`: a record's `equals`, `hashCode` and `toString`.

use rjvm_classfile::writer::{CodeWriter, Local, MemberName};
use rjvm_classfile::{BasicType, Condition, Constant, Kind, ReferenceKind};

use super::Site;
use crate::exception::Result;
use crate::known::KnownMethod;
use crate::linking::Link;
use crate::linking::method_handles::accessible_type;
use crate::metadata::{Field, Symbol};
use crate::objects::{boxing, string};
use crate::threads::Thread;

static SIMPLE_NAME: KnownMethod = KnownMethod::new("java/lang/Class", "getSimpleName", "()Ljava/lang/String;");

const SUFFIX: &str = "$$ObjectMethods";
const BUILDER: &[u8] = b"java/lang/StringBuilder";

pub(super) fn link(thread: &mut Thread, site: &Site) -> Result<Option<Link>> {
    let (record, descriptor) = (site.host(), site.reference.descriptor);
    let Some(fields) = components(site) else { return Ok(None) };
    let Some(rest) = descriptor.strip_prefix(b"(").and_then(|rest| rest.strip_prefix(&record.descriptor()[..])) else {
        return Ok(None);
    };
    for field in &fields {
        accessible_type(thread, record, &field.descriptor)?;
    }
    let parameters = Local::parameters(descriptor, 0);
    match (site.reference.name, rest) {
        (b"equals", b"Ljava/lang/Object;)Z") => {
            site.link_to_nestmate(thread, SUFFIX, |code| equals(code, &record.name, &fields, &parameters))
        }
        (b"hashCode", b")I") => site.link_to_nestmate(thread, SUFFIX, |code| hash_code(code, &fields, parameters[0])),
        (b"toString", b")Ljava/lang/String;") => {
            let name = SIMPLE_NAME.call(thread, &[record.into()])?.object();
            let name = thread.non_null(name).map(|name| string::to_mutf8(thread, name))?;
            site.link_to_nestmate(thread, SUFFIX, |code| to_string(code, &name, &fields, parameters[0]))
        }
        _ => Ok(None),
    }
}

/// The host's own fields, if the arguments are the host, those fields' names, and a getter for each.
fn components(site: &Site) -> Option<Vec<Field>> {
    let ([class, names], getters) = site.arguments.split_first_chunk()?;
    let (pool, constants) = (site.pool, site.pool.constants());
    let field = |&getter: &u16| {
        let Constant::MethodHandle { kind: ReferenceKind::GetField, member } = site.constant(getter) else {
            return None;
        };
        let member = Some(constants.member(member)).filter(|member| member.class == pool.this_class)?;
        pool.class
            .declared_field(*Symbol::lease(member.name), *Symbol::lease(member.descriptor))
            .filter(|field| !field.is_static())
    };
    let fields: Vec<Field> = getters.iter().map(field).collect::<Option<_>>()?;
    let own_names = fields.iter().map(|field| field.name.bytes()).collect::<Vec<_>>().join(&b';');
    (*class == pool.this_class && site.string(*names)? == own_names).then_some(fields)
}

fn get<'a, 'b>(code: &'a mut CodeWriter<'b>, object: Local, field: Field) -> &'a mut CodeWriter<'b> {
    code.load(object).getfield(MemberName {
        class: field.class.name.bytes(),
        name: field.name.bytes(),
        descriptor: field.descriptor.bytes(),
    })
}

/// The class with the static methods for values of a type, and the descriptor by which they take one.
fn utilities(type_: BasicType) -> (&'static str, String) {
    boxing::box_name(type_).map_or_else(
        || ("java/util/Objects", "Ljava/lang/Object;".into()),
        |class| (class, char::from(type_.descriptor_char()).into()),
    )
}

fn equals(code: &mut CodeWriter<'_>, record: &[u8], fields: &[Field], parameters: &[Local]) {
    let (this, other) = (parameters[0], parameters[1]);
    let distinct = code.load(this).load(other).if_acmpne();
    code.sipush(1).return_(BasicType::Boolean).land([distinct]);
    let mut unequal = vec![code.load(other).instanceof(record).if_zero(Condition::Eq)];
    let other = code.load(other).checkcast(record).store_new(Kind::Reference);
    // The JDK compares the last component first.
    for &field in fields.iter().rev() {
        let (class, type_) = utilities(field.basic_type);
        let code = get(get(code, this, field), other, field);
        unequal.push(match field.basic_type.kind() {
            Kind::Int => code.if_icmp(Condition::Ne),
            Kind::Reference => code
                .invokestatic(MemberName::new(class, "equals", &format!("({type_}{type_})Z")))
                .if_zero(Condition::Eq),
            _ => code
                .invokestatic(MemberName::new(class, "compare", &format!("({type_}{type_})I")))
                .if_zero(Condition::Ne),
        });
    }
    code.sipush(1).return_(BasicType::Boolean).land(unequal).sipush(0).return_(BasicType::Boolean);
}

fn hash_code(code: &mut CodeWriter<'_>, fields: &[Field], this: Local) {
    code.sipush(0);
    for &field in fields {
        let (class, type_) = utilities(field.basic_type);
        get(code.sipush(31).imul(), this, field)
            .invokestatic(MemberName::new(class, "hashCode", &format!("({type_})I")))
            .iadd();
    }
    code.return_(BasicType::Int);
}

fn to_string(code: &mut CodeWriter<'_>, name: &[u8], fields: &[Field], this: Local) {
    let append = |code: &mut CodeWriter<'_>| {
        _ = code.invokevirtual(MemberName::new(BUILDER, "append", "(Ljava/lang/String;)Ljava/lang/StringBuilder;"))
    };
    append(code.new_(BUILDER).dup().init(BUILDER, b"()V").ldc_string(name));
    append(code.ldc_string(b"["));
    for (position, &field) in fields.iter().enumerate() {
        append(code.ldc_string(&[if position == 0 { &b""[..] } else { b", " }, &field.name, b"="].concat()));
        let type_ = if matches!(field.basic_type, BasicType::Byte | BasicType::Short) {
            BasicType::Int
        } else {
            field.basic_type
        };
        let descriptor = format!("({})Ljava/lang/String;", utilities(type_).1);
        append(get(code, this, field).invokestatic(MemberName::new("java/lang/String", "valueOf", &descriptor)));
    }
    append(code.ldc_string(b"]"));
    code.invokevirtual(MemberName::new(BUILDER, "toString", "()Ljava/lang/String;")).return_(BasicType::Reference);
}
