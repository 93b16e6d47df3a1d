//! Checking a saved compilation against this run, by asking again what the compiler asked.

use rjvm_jit_compiler::{
    Answers, ClassId, CompiledCode, Constant, ConstantSource, Fact, FieldId, MethodId, ObjectId, Renaming,
};
use smallvec::{SmallVec, smallvec};

use super::doubts;
use super::member::{Member, is_declared, signature_of};
use super::portable::{Head, MethodName, Tables, key_of_lineages, pool_entry};
use super::version::entries_used;
use crate::cache;
use crate::compiled::answers::VmAnswers;
use crate::compiled::code::Grade;
use crate::compiled::constants::Objects;
use crate::compiled::ids::{class_of, field_of, instruction_at, method_id, method_of};
use crate::compiled::queue::Task;
use crate::compiled::report;
use crate::metadata::{Class, FieldData, InitState, MethodData};
use crate::statistics::Count;
use crate::threads::Thread;

/// Why a variant cannot be installed.
#[derive(Clone, Copy, Debug)]
pub(super) enum Obstacle {
    Lost,
    NotLoaded,
    NotInitialized,
    Changed,
    OtherDeclaration,
    Moved,
    NotLinked,
    OtherLink,
    NoConstant,
    OtherObject,
    OtherNumber,
    Hierarchy,
    NoRoom,
}

/// In the order of the discriminants.
const REASONS: [&str; 13] = [
    "evicted or damaged",
    "a class is not yet loaded",
    "a class is not yet initialised",
    "a method is changed",
    "a declaration is changed",
    "a field has moved",
    "a reference is not yet linked",
    "a reference links elsewhere",
    "a constant is not yet set",
    "a constant is another object",
    "a constant has another value",
    "a method is overridden",
    "the code heap is full",
];

static COUNTS: [Count; REASONS.len()] = [const { Count::zero() }; REASONS.len()];

impl Obstacle {
    /// Whether it will still be there later in this run. A method handle may yet come to hold the expected object.
    pub fn is_final(self) -> bool {
        !matches!(self, Self::NotLoaded | Self::NotInitialized | Self::NotLinked | Self::NoConstant | Self::OtherObject)
    }

    pub fn note(self, task: Task) {
        COUNTS[self as usize].add(1);
        report::log("not reused", format_args!("{task}: {}", REASONS[self as usize]));
    }

    pub fn statistics() -> Vec<(&'static str, String)> {
        let met = REASONS.iter().zip(&COUNTS).filter(|(_, count)| count.get() != 0);
        met.map(|(reason, count)| ("cache: tries refused", format!("{}: {reason}", count.get()))).collect()
    }
}

type Checked<T = ()> = Result<T, Obstacle>;

fn require(holds: bool, obstacle: Obstacle) -> Checked {
    if holds { Ok(()) } else { Err(obstacle) }
}

/// This run's id for each index. 0 for a method or an object that no fact has led to yet.
struct Bindings {
    classes: SmallVec<[u32; 32]>,
    methods: SmallVec<[u32; 32]>,
    fields: SmallVec<[u32; 16]>,
    objects: SmallVec<[u32; 16]>,
    is_complete: bool,
}

impl Bindings {
    fn checked(&mut self, id: u32) -> u32 {
        self.is_complete &= id != 0;
        id
    }

    /// Whether all that has been renamed so far was bound.
    fn require_complete(&self) -> Checked {
        require(self.is_complete, Obstacle::Lost)
    }

    fn class_at(&self, index: u32) -> Class {
        class_of(ClassId(self.classes[index as usize]))
    }
}

impl Renaming for Bindings {
    fn class(&mut self, class: &mut ClassId) {
        class.0 = self.classes[class.0 as usize];
    }

    fn method(&mut self, method: &mut MethodId) {
        method.0 = self.checked(self.methods[method.0 as usize]);
    }

    fn field(&mut self, field: &mut FieldId) {
        field.0 = self.fields[field.0 as usize];
    }

    fn object(&mut self, object: &mut ObjectId) {
        object.0 = self.checked(self.objects[object.0 as usize]);
    }
}

/// Gives the code with this run's ids if all its facts hold. It reaches no safepoint.
pub(super) fn replay(
    thread: &mut Thread,
    bytes: &'static [u8],
    task: Task,
    grade: Grade,
    objects: &Objects,
) -> Checked<CompiledCode> {
    let (head, rest): (Head, _) = postcard::take_from_bytes(bytes).map_err(|_| Obstacle::Lost)?;
    require((head.loop_entry, head.grade) == (task.loop_entry, grade), Obstacle::Lost)?;
    let mut classes: SmallVec<[u32; 32]> = smallvec![0; head.classes.len()];
    for need in &head.classes {
        let class = cache::class_with(need.key).ok_or(Obstacle::NotLoaded)?;
        require(!class.cohort().is_some_and(|it| it.is_doomed_for(task.body.method.class)), Obstacle::NotLoaded)?;
        require(!need.is_initialized || class.is_initialized(), Obstacle::NotInitialized)?;
        require(!(need.is_original && class.is_redefined()), Obstacle::Changed)?;
        // Only verified code may be translated.
        require(
            !need.is_original || class.is_from_image() || class.init_state() != InitState::Loaded,
            Obstacle::NotInitialized,
        )?;
        classes[need.index as usize] = class.id();
    }
    let (tables, mut code): (Tables, CompiledCode) = postcard::from_bytes(rest).map_err(|_| Obstacle::Lost)?;
    let mut bindings = bind(classes, &tables).ok_or(Obstacle::OtherDeclaration)?;
    let has_stayed =
        |&(index, offset): &(u32, u32)| field_of(FieldId(bindings.fields[index as usize])).offset == offset;
    require(tables.offsets.iter().all(has_stayed), Obstacle::Moved)?;
    for &(index, version) in &tables.versions {
        let method = method_of(MethodId(bindings.methods[index as usize]));
        if !version.has_file_of(method) {
            require(version.is_that_of(method), Obstacle::Changed)?;
            let (used, entries) = (entries_used(method), code.facts.iter_mut().filter_map(pool_entry));
            let own = entries.zip(&tables.entries).filter(|((user, _), _)| user.0 == index);
            own.for_each(|((_, entry), &position)| *entry = used[position as usize]);
        }
    }
    for &(viewer, seen, name) in &tables.sightings {
        let (viewer, seen) = (bindings.class_at(viewer), bindings.class_at(seen));
        require(cache::Key::of_bytes(&seen.name) == name, Obstacle::OtherLink)?;
        let found = viewer.loader.type_quietly(&seen.name).ok_or(Obstacle::NotLinked)?;
        require(found == seen, Obstacle::OtherLink)?;
    }

    let answers = VmAnswers::for_replay(thread, objects, task.body);
    for index in 0..code.facts.len() {
        let checked = Replay { answers: &answers, tables: &tables, bindings: &mut bindings }.check(code.facts[index]);
        if let (Err(Obstacle::OtherNumber), Fact::Constant { mut source, .. }) = (checked, code.facts[index]) {
            source.rename(&mut bindings);
            doubts::cast_on(source, &code.facts[..index]);
        }
        checked?;
        code.facts[index].rename(&mut bindings);
    }
    Replay { answers: &answers, tables: &tables, bindings: &mut bindings }.check_members()?;
    code.rename(&mut bindings);
    bindings.require_complete()?;
    code.move_fields(|field| field_of(field).offset).ok_or(Obstacle::Moved)?;
    Ok(code)
}

/// `None` if a class or a member is not as it was.
fn bind(classes: SmallVec<[u32; 32]>, tables: &Tables) -> Option<Bindings> {
    (key_of_lineages(classes.iter().map(|&id| class_of(ClassId(id)))) == tables.lineages).then_some(())?;
    let holder = |member: Member| class_of(ClassId(classes[member.class as usize]));
    let methods = tables.methods.iter().map(|name| match *name {
        MethodName::Declared(member) => Some(member.find_in::<MethodData>(holder(member))?.id()),
        MethodName::Made { .. } => Some(0),
    });
    let fields = tables.fields.iter().map(|&member| Some(member.find_in::<FieldData>(holder(member))?.id()));
    let (methods, fields) = (methods.collect::<Option<_>>()?, fields.collect::<Option<_>>()?);
    Some(Bindings { classes, methods, fields, objects: smallvec![0; tables.objects.len()], is_complete: true })
}

struct Replay<'a, 'b> {
    answers: &'a VmAnswers<'b>,
    tables: &'a Tables,
    bindings: &'a mut Bindings,
}

impl Replay<'_, '_> {
    /// Binds the method or object that the fact leads to.
    fn check(&mut self, fact: Fact) -> Checked {
        let answers = self.answers;
        let operand = |method, bci| instruction_at(method_of(method).body(), bci).member().expect("it links a member");
        match fact {
            Fact::Inlined(_) | Fact::Initialized(_) => Ok(()),
            Fact::SoleImplementation { mut receiver, method, target } => {
                self.bindings.class(&mut receiver);
                let found = answers.sole_implementation(receiver, self.method(method)?);
                require(found == Some(self.method(target)?), Obstacle::Hierarchy)
            }
            Fact::ResolvesClass { method, index, mut class } => {
                self.bindings.class(&mut class);
                let found = answers.resolved_class(self.method(method)?, index).ok_or(Obstacle::NotLinked)?;
                require(found == class, Obstacle::OtherLink)
            }
            Fact::ResolvesField { method, bci, mut field } => {
                self.bindings.field(&mut field);
                let found = answers.linked_field(self.method(method)?, bci).ok_or(Obstacle::NotLinked)?;
                require(found.id() == field.0, Obstacle::OtherLink)
            }
            Fact::ResolvesCall { method, bci, target } => {
                let method = self.method(method)?;
                let found = answers.resolved_call(method, bci, operand(method, bci)).ok_or(Obstacle::NotLinked)?;
                require(self.is_method(target, found.method), Obstacle::OtherLink)
            }
            Fact::Targets { mut object, target } => {
                self.bindings.object(&mut object);
                self.bindings.require_complete()?;
                let found = answers.handle_target(object).or_else(|| answers.member_target(object));
                require(self.is_method(target, found.ok_or(Obstacle::NoConstant)?), Obstacle::OtherObject)
            }
            Fact::Constant { mut source, value } => {
                source.rename(self.bindings);
                self.bindings.require_complete()?;
                let found = match source {
                    ConstantSource::Static(field) => answers.constant_static(field),
                    ConstantSource::Pool { method, index } => answers.resolved_constant(method, index),
                    ConstantSource::Appendix { method, bci } => {
                        answers.resolved_call(method, bci, operand(method, bci)).and_then(|call| call.appendix)
                    }
                    ConstantSource::Field { object, field } => answers.constant_field(object, field),
                    ConstantSource::Element { array, index } => {
                        self.length_of(array).filter(|&it| index < it).and_then(|_| answers.array_element(array, index))
                    }
                    ConstantSource::Length(array) => self.length_of(array).map(|length| Constant::Int(length as i32)),
                };
                self.match_constant(value, found.ok_or(Obstacle::NoConstant)?)
            }
        }
    }

    fn check_members(&mut self) -> Checked {
        for &(receiver, method, selected) in &self.tables.selections {
            let found = self.answers.select(ClassId(self.bindings.classes[receiver as usize]), self.method(method)?);
            require(found == Some(self.method(selected)?), Obstacle::Hierarchy)?;
        }
        let size_of = |class: u32| self.answers.instance_size(ClassId(self.bindings.classes[class as usize]));
        require(self.tables.allocatable.iter().all(|&class| size_of(class).is_some()), Obstacle::OtherDeclaration)
    }

    fn method(&mut self, mut method: MethodId) -> Checked<MethodId> {
        self.bindings.method(&mut method);
        self.bindings.require_complete().map(|()| method)
    }

    fn length_of(&self, object: ObjectId) -> Option<u32> {
        class_of(self.answers.class_of(object)).is_array().then(|| self.answers.array_length(object))
    }

    fn is_method(&mut self, expected: MethodId, found: MethodId) -> bool {
        let (index, method) = (expected.0 as usize, method_of(found));
        if let MethodName::Made { class, signature } = self.tables.methods[index]
            && self.bindings.methods[index] == 0
            && (method.class, signature_of(method)) == (self.bindings.class_at(class), signature)
            && !is_declared(method)
        {
            self.bindings.methods[index] = method_id(method).0;
        }
        self.bindings.methods[index] == found.0
    }

    fn match_constant(&mut self, mut expected: Constant, found: Constant) -> Checked {
        if let (Constant::Object(ObjectId(index)), Constant::Object(object)) = (expected, found)
            && self.bindings.objects[index as usize] == 0
        {
            // The compiler has taken objects with different ids to be different.
            let is_new = !self.bindings.objects.contains(&object.0);
            let has_class = |class| self.answers.class_of(object).0 == self.bindings.classes[class as usize];
            require(is_new && self.tables.objects[index as usize].is_none_or(has_class), Obstacle::OtherObject)?;
            self.bindings.objects[index as usize] = object.0;
        }
        let is_reference = matches!(expected, Constant::Object(_) | Constant::Mirror(_) | Constant::Null);
        expected.rename(self.bindings);
        require(expected == found, if is_reference { Obstacle::OtherObject } else { Obstacle::OtherNumber })
    }
}
