//! Answers over a [`World`], with made-up profiles.

use std::hash::{Hash, Hasher};

use rjvm_classfile::{BasicType, Constant as PoolEntry, Instruction, InvokeKind, MemberRef, MethodBody};
use rjvm_jit_compiler::*;
use rustc_hash::FxHasher;

use crate::world::World;

const BOX_CACHE: FieldId = FieldId(u32::MAX);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum History {
    /// As under `-Xcomp`: nothing is resolved, and there is no profile.
    Unlinked,
    /// Everything is resolved. Branches go both ways, and nothing has thrown.
    Steady,
    /// Everything is resolved, loops turn often and handlers have run, so that all the code is built and optimised.
    Hot,
    /// Every answer is drawn from this seed.
    Random(u64),
}

pub struct Mock<'a> {
    pub world: &'a World,
    pub history: History,
    /// Overrides the `deopts` of every profile.
    pub deopts: u32,
    /// Overrides the profile of every instruction.
    pub site: Option<SiteProfile>,
    pub hoisting_failures: u32,
}

impl Mock<'_> {
    pub fn new(world: &World, history: History) -> Mock<'_> {
        Mock { world, history, deopts: 0, site: None, hoisting_failures: 0 }
    }

    /// Whether something unusual happens to a class or method, which under a random history is one time in `odds`.
    fn happens(&self, odds: u64, id: u32, question: impl Hash) -> bool {
        let History::Random(seed) = self.history else { return false };
        let mut hasher = FxHasher::default();
        (seed, self.world.name_hash(id), question).hash(&mut hasher);
        (hasher.finish() >> 8).is_multiple_of(odds)
    }

    fn is_resolved(&self, method: MethodId, index: u16) -> bool {
        self.history != History::Unlinked && !self.happens(20, method.0, index)
    }

    /// How often a branch in a loop of many turns is taken, and how often not.
    fn counts_in_loop(&self, method: MethodId, bci: Bci) -> Option<[u32; 2]> {
        let innermost = self.world.details(method).loops.iter().rfind(|range| range.contains(&bci))?;
        Some(match self.instruction(method, bci).branch_target()? {
            target if !innermost.contains(&target) => [100, 10_000],
            target if target <= bci => [10_000, 100],
            _ => [5_000; 2],
        })
    }

    fn instruction(&self, method: MethodId, bci: Bci) -> Instruction {
        self.world.body(method).expect("a method with sites has a body").code.decode(bci).0
    }

    fn member(&self, method: MethodId, index: u16) -> Option<(ClassId, MemberRef<'static>)> {
        let pool = self.world.method(method).0.pool();
        if !self.is_resolved(method, index) || matches!(pool.get(index), PoolEntry::InvokeDynamic { .. }) {
            return None;
        }
        let member = pool.member(index);
        Some((self.world.load(pool.class_name(member.class))?, member))
    }
}

impl Answers for Mock<'_> {
    fn method(&self, method: MethodId) -> MethodInfo<'_> {
        self.world.details(method).info
    }

    fn body(&self, method: MethodId) -> Option<MethodBody<'_>> {
        self.world.body(method)
    }

    fn leaf(&self, method: MethodId) -> Option<LeafInfo> {
        let (effect, may_decline) = match self.method(method).name {
            b"pureLeaf" => (Effect::Pure, false),
            b"decliningLeaf" => (Effect::Writes, true),
            _ => return None,
        };
        Some(LeafInfo { effect, passed: 1, may_decline, has_declined: false })
    }

    fn instance_size(&self, id: ClassId) -> Option<u32> {
        let class = self.world.class(id);
        class.file.as_ref().filter(|file| !file.access.is_abstract()).map(|_| class.size)
    }

    fn class(&self, id: ClassId) -> ClassInfo {
        let class = self.world.class(id);
        let access = class.file.as_ref().map(|file| file.access);
        let is_interface = access.is_some_and(|access| access.is_interface());
        let element_is_final = || class.component.is_none_or(|component| self.class(component).is_final);
        ClassInfo {
            is_interface,
            is_primitive: false,
            is_final: access.map_or_else(element_is_final, |access| access.is_final()),
            is_initialized: self.history != History::Unlinked && !self.happens(30, id.0, "uninitialised"),
            display_depth: (access.is_some() && !is_interface && class.depth < 8).then_some(class.depth),
            array: access
                .is_none()
                .then(|| ArrayInfo { element: BasicType::of_descriptor(&class.name[1..]), component: class.component }),
        }
    }

    fn object_class(&self) -> ClassId {
        self.world.load(b"java/lang/Object").expect("the folders have the JDK's classes")
    }

    fn primitive_array_class(&self, element: BasicType) -> ClassId {
        self.world.load(&[b'[', element.descriptor_char()]).expect("the folders have the JDK's classes")
    }

    fn array_class(&self, component: ClassId) -> Option<ClassId> {
        let name = &self.world.class(component).name[..];
        self.world.load(&if name[0] == b'[' { [b"[", name].concat() } else { [b"[L", name, b";"].concat() })
    }

    fn is_subtype(&self, sub: ClassId, sup: ClassId) -> bool {
        self.world.is_subtype(sub, sup)
    }

    fn resolved_class(&self, method: MethodId, index: u16) -> Option<ClassId> {
        self.is_resolved(method, index)
            .then(|| self.world.load(self.world.method(method).0.pool().class_name(index)))?
    }

    fn resolved_field(&self, method: MethodId, bci: Bci, index: u16) -> Option<FieldInfo> {
        let (class, member) = self.member(method, index)?;
        let id = self.world.find_field(class, member.name, member.descriptor)?;
        let (holder, index) = World::split(id.0);
        let class = self.world.class(holder);
        let access = class.file.as_ref()?.fields[index as usize].access;
        let wants_static =
            matches!(self.instruction(method, bci), Instruction::GetStatic(_) | Instruction::PutStatic(_));
        (access.is_static() == wants_static).then(|| FieldInfo {
            id,
            holder,
            offset: class.first_field + 8 * index,
            is_volatile: access.is_volatile(),
            is_referent: false,
            is_final: access.is_final(),
            is_trusted: false,
            is_stable: false,
            declared_class: self.world.load_described(member.descriptor),
        })
    }

    fn resolved_call(&self, method: MethodId, bci: Bci, index: u16) -> Option<CallInfo> {
        let (class, member) = self.member(method, index)?;
        let wants_static = matches!(self.instruction(method, bci), Instruction::Invoke(InvokeKind::Static, _));
        let method = self.world.find_method(class, member.name, member.descriptor)?;
        let receiver_class = (!self.world.method(method).1.access.is_static()).then_some(class);
        (receiver_class.is_none() == wants_static).then_some(CallInfo { method, appendix: None, receiver_class })
    }

    fn resolved_constant(&self, method: MethodId, index: u16) -> Option<Constant> {
        let is_string = matches!(self.world.method(method).0.pool().get(index), PoolEntry::String(_));
        (is_string && self.is_resolved(method, index)).then_some(Constant::Object(ObjectId(index.into())))
    }

    fn select(&self, receiver: ClassId, method: MethodId) -> Option<MethodId> {
        let info = self.method(method);
        let target = self.world.find_method(receiver, info.name, info.descriptor)?;
        (self.is_subtype(receiver, info.holder) && !self.world.method(target).1.access.is_abstract()).then_some(target)
    }

    fn sole_implementation(&self, receiver: ClassId, method: MethodId) -> Option<MethodId> {
        self.happens(2, method.0, self.world.name_hash(receiver.0)).then(|| self.select(receiver, method))?
    }

    fn class_of(&self, _: ObjectId) -> ClassId {
        self.world.load(b"java/lang/String").expect("the only objects are strings")
    }

    fn box_cache(&self, method: MethodId) -> Option<FieldId> {
        let info = self.method(method);
        let is_integer =
            matches!(self.history, History::Steady | History::Hot) && info.descriptor == b"(I)Ljava/lang/Integer;";
        is_integer.then_some(BOX_CACHE)
    }

    fn constant_static(&self, field: FieldId) -> Option<Constant> {
        (field == BOX_CACHE).then_some(Constant::Object(ObjectId(u32::MAX)))
    }

    fn constant_field(&self, _: Constant, _: FieldId) -> Option<Constant> {
        None
    }

    fn hoisting_failures(&self, _: MethodId, _: Bci) -> u32 {
        self.hoisting_failures
    }

    /// The only constant array is the cache of boxes.
    fn array_length(&self, _: ObjectId) -> u32 {
        256
    }

    fn array_element(&self, _: ObjectId, _: u32) -> Option<Constant> {
        None
    }

    fn handle_target(&self, _: ObjectId) -> Option<MethodId> {
        None
    }

    fn member_target(&self, _: ObjectId) -> Option<MethodId> {
        None
    }

    fn handle_layout(&self) -> Option<HandleLayout> {
        None
    }

    fn exception_class(&self, exception: ImplicitException) -> Option<ClassId> {
        (exception == ImplicitException::DivisionByZero).then(|| self.world.load(b"java/lang/ArithmeticException"))?
    }

    fn profile(&self, method: MethodId) -> Option<MethodProfile> {
        let deopts = if self.happens(4, method.0, "deopts") { MethodProfile::DEOPT_LIMIT } else { self.deopts };
        (self.history != History::Unlinked).then_some(MethodProfile { invocations: 100, deopts })
    }

    fn site_profile(&self, method: MethodId, bci: Bci) -> SiteProfile {
        let happens = |odds, what: &str| self.happens(odds, method.0, (bci, what));
        let seen = |odds, name: &str| Some((self.world.load(name.as_bytes()).filter(|_| happens(odds, name))?, 50));
        let has_hot_loops = self.history == History::Hot || self.happens(2, method.0, "hot loops");
        let [taken, not_taken] = has_hot_loops.then(|| self.counts_in_loop(method, bci)).flatten().unwrap_or([100; 2]);
        self.site.unwrap_or_else(|| SiteProfile {
            taken: if happens(8, "never taken") { 0 } else { taken },
            not_taken: if happens(8, "always taken") { 0 } else { not_taken },
            reached: !happens(2, "unreached"),
            classes: [seen(2, "java/util/ArrayList"), seen(2, "java/lang/String"), seen(4, "java/util/Vector"), None],
            other_classes: happens(3, "other classes").into(),
            null_seen: happens(3, "null"),
            threw: happens(8, "threw"),
        })
    }

    fn switch_count(&self, method: MethodId, bci: Bci, target: Bci) -> u32 {
        if self.happens(4, method.0, (bci, target)) { 0 } else { 10 }
    }

    fn handler_entered(&self, method: MethodId, handler: Bci) -> bool {
        self.history == History::Hot || self.site.is_some_and(|site| site.threw) || self.happens(2, method.0, handler)
    }
}

pub fn layout() -> Layout {
    Layout {
        thread: ThreadLayout {
            alloc_top: 0,
            barrier_floor: 60,
            is_clearing_references: 64,
            alloc_end: 8,
            stack_limit: 16,
            callee: 24,
            pending_exception: 28,
            current_thread: 32,
            carrier_thread: 36,
            lock_top: 40,
            lock_stack: 44,
            extra_arguments: 128,
        },
        class: ClassLayout { supers: 0, mirror: 32, component: 36, has_finalizer: 52, lookup: 40, array_class: 48 },
        method_entry: 0,
        mirror_class: 8,
        reference_referent: 8,
        young_start: 0xfc00_0000,
        lock_stack_capacity: 8,
        max_inline_array_bytes: 4096,
    }
}
