//! What the VM tells the compiler. The compiler thread is safe meanwhile, but for the answers that look at objects.

mod view;

use rjvm_classfile::{Access, BasicType, Code, InvokeKind, Kind, MethodBody};
use rjvm_jit_compiler::{
    Answers, ArrayInfo, Bci, CallInfo, ClassId, ClassInfo, Constant, Dispatch, Effect, FieldId, FieldInfo,
    HandleLayout, ImplicitException, LeafInfo, MethodId, MethodInfo, MethodProfile, ObjectId, SiteProfile,
};
use rjvm_kernels::leaf;

pub(super) use self::view::VmAnswers;
use super::code::Grade;
use super::constants::object_of;
use super::ids::{call_site_at, class_id, class_of, field_of, method_id, method_of};
use super::layout::{MAX_INLINE_ALLOCATION, handle_layout};
use super::reuse::{self, Step};
use super::{helpers, invalidation, policy};
use crate::interpreter::Body;
use crate::known;
use crate::linking::CallTarget;
use crate::linking::method_handles::{self, HANDLE_FORM, MEMBER_TARGET};
use crate::loading;
use crate::metadata::{Annotations, Class, ClassKind, DISPLAY_SIZE, Field, InitState, Method};
use crate::objects::boxing;

fn describe(method: Method) -> MethodInfo<'static> {
    let code = match method.existing_body() {
        Some(body) => body.code(),
        None => method.code_in(method.pool()).map(Code::new),
    };
    let dispatch = if method.is_statically_bound() {
        Dispatch::Direct
    } else if method.class.is_interface() {
        Dispatch::Interface
    } else {
        Dispatch::Virtual
    };
    let (class, annotations) = (method.class, method.annotations());
    let (name, descriptor) = (method.name.bytes(), method.descriptor.bytes());
    MethodInfo {
        holder: class_id(class),
        name,
        descriptor,
        is_static: method.is_static(),
        is_synchronized: method.is_synchronized(),
        dispatch,
        code_size: code.map_or(0, |code| code.bytecode.len() as u32),
        compiled_size: method
            .existing_body()
            .and_then(|body| body.compiled.code())
            .filter(|code| code.grade == Grade::Full)
            .map_or(0, |code| code.size),
        force_inline: annotations.contains(Annotations::FORCE_INLINE),
        dont_inline: annotations.contains(Annotations::DONT_INLINE)
            || annotations.contains(Annotations::CHANGES_CURRENT_THREAD)
            || crate::vm().options.never_inlined.iter().any(|pattern| super::report::is_selected(pattern, method)),
        intrinsic: super::versions::intrinsic(method),
    }
}

impl Answers for VmAnswers<'_> {
    fn method(&self, method: MethodId) -> MethodInfo<'_> {
        *self.methods.borrow_mut().entry(method).or_insert_with(|| {
            let info = describe(method_of(method));
            if info.intrinsic.is_some() {
                self.note(|notes| notes.stood_in_for.insert(method_of(method).class));
            }
            info
        })
    }

    fn body(&self, method: MethodId) -> Option<MethodBody<'_>> {
        let method = method_of(method);
        let is_linked = match method.class.init_state() {
            InitState::Loaded => method.existing_body().is_some() && self.horizon.is_open(),
            _ => method.class.linked_at() <= self.horizon.0,
        };
        let is_linked = is_linked || method == self.root;
        is_linked.then(|| method.body()).filter(|body| body.is_compilable())?.method_body()
    }

    fn leaf(&self, method: MethodId) -> Option<LeafInfo> {
        let (leaf, body) = (method_of(method).leaf()?, method_of(method).existing_body());
        self.note(|notes| notes.stood_in_for.insert(method_of(method).class));
        Some(LeafInfo {
            effect: match leaf.effect {
                leaf::Effect::Pure => Effect::Pure,
                leaf::Effect::Reads => Effect::Reads,
                leaf::Effect::Writes => Effect::Writes,
                leaf::Effect::Any => Effect::Any,
            },
            passed: leaf.passed,
            may_decline: leaf.declined.is_some(),
            has_declined: body.is_some_and(Body::leaf_has_declined),
        })
    }

    fn caller_class(&self, methods: &[MethodId]) -> Option<ClassId> {
        let mut frames = methods.iter().rev().map(|&method| method_of(method));
        frames.next().filter(|asker| asker.annotations().contains(Annotations::CALLER_SENSITIVE))?;
        frames.find(|method| !method.is_transparent()).map(|caller| class_id(caller.class))
    }

    fn class(&self, class: ClassId) -> ClassInfo {
        let class = class_of(class);
        let innermost = class.innermost_element();
        ClassInfo {
            is_interface: class.is_interface(),
            is_primitive: class.is_primitive(),
            is_final: innermost.is_primitive() || innermost.access.contains(Access::FINAL),
            is_initialized: class.is_array() || self.horizon.shows_initialized(class),
            display_depth: (usize::from(class.depth) < DISPLAY_SIZE).then_some(class.depth),
            array: class.element_type().map(|element| ArrayInfo {
                element,
                component: class.component.filter(|_| element == BasicType::Reference).map(class_id),
            }),
        }
    }

    fn instance_size(&self, class: ClassId) -> Option<u32> {
        let (class, size) = (class_of(class), class_of(class).shape.instance_size);
        let is_plain = class.kind == ClassKind::Instance
            && !class.is_abstract()
            && !class.has_finalizer
            && !known::CLASS.is(class);
        (is_plain && size <= MAX_INLINE_ALLOCATION).then_some(())?;
        self.note(|notes| notes.allocatable.insert(class));
        Some(size)
    }

    fn layout_may_change(&self, class: ClassId) -> bool {
        reuse::is_saving() && !class_of(class).is_from_image()
    }

    fn object_class(&self) -> ClassId {
        class_id(known::OBJECT.loaded())
    }

    fn primitive_array_class(&self, element: BasicType) -> ClassId {
        class_id(loading::primitive_array_class(element))
    }

    fn array_class(&self, component: ClassId) -> Option<ClassId> {
        self.visible(class_of(component).existing_array_class())
    }

    fn is_subtype(&self, sub: ClassId, sup: ClassId) -> bool {
        class_of(sub).is_subtype_of(class_of(sup))
    }

    fn resolved_class(&self, method: MethodId, index: u16) -> Option<ClassId> {
        self.class_entry(method_of(method).pool(), index).map(class_id)
    }

    fn resolved_field(&self, method: MethodId, bci: Bci, _index: u16) -> Option<FieldInfo> {
        self.linked_field(method, bci).map(|field| self.describe_field(field))
    }

    fn resolved_call(&self, method: MethodId, bci: Bci, index: u16) -> Option<CallInfo> {
        let site = call_site_at(method_of(method).body(), bci);
        let pool = site.body.pool;
        let named = (site.kind != InvokeKind::Dynamic).then(|| pool.constants().member(index).class);
        named.map_or(Some(pool.class), |named| self.class_entry(pool, named))?;
        let target = match if self.resolves_quietly { site.link_quietly() } else { site.linked() }? {
            CallTarget::Direct(target) | CallTarget::Virtual(target) | CallTarget::Interface(target) => target,
            CallTarget::Linked(_) if !self.horizon.is_open() && method_handles::linked_at(site) > self.horizon.0 => {
                return None;
            }
            CallTarget::Linked(link) => {
                let appendix = link.appendix.map(|root| self.content(root));
                return Some(CallInfo { method: method_id(link.adapter), appendix, receiver_class: None });
            }
        };
        let receiver_class = match (site.kind, named) {
            (InvokeKind::Virtual | InvokeKind::Interface, Some(named)) => {
                self.note(|notes| notes.receivers.insert((method, named)));
                pool.resolved_class(named)
            }
            (InvokeKind::Special, _) if !target.is_constructor() => Some(pool.class).filter(|it| it.is_interface()),
            _ => None,
        };
        Some(CallInfo { method: method_id(target), appendix: None, receiver_class: receiver_class.map(class_id) })
    }

    fn resolved_constant(&self, method: MethodId, index: u16) -> Option<Constant> {
        let pool = method_of(method).pool();
        // Nothing but running the instruction resolves it, so code for a method's first calls must do that itself.
        self.horizon.is_open().then_some(())?;
        let quietly = || self.resolves_quietly.then(|| self.in_heap(|thread| pool.constant_quietly(thread, index)))?;
        let root = pool.resolved_constant(index).or_else(quietly)?;
        if pool.constants().loadable_kind(index) == Kind::Reference {
            return Some(self.content(root));
        }
        self.in_heap(|thread| {
            let (_, value) = root.get(thread).and_then(|boxed| boxing::unboxed(thread, boxed))?;
            Some(self.objects.constant(thread, value))
        })
    }

    fn select(&self, receiver: ClassId, method: MethodId) -> Option<MethodId> {
        let (receiver, method) = (class_of(receiver), method_of(method));
        let selected = receiver.is_subtype_of(method.class).then(|| receiver.try_select(method))??;
        (!selected.is_abstract()).then_some(())?;
        self.note(|notes| notes.selections.insert((receiver, method, selected)));
        Some(method_id(selected))
    }

    fn sole_implementation(&self, receiver: ClassId, method: MethodId) -> Option<MethodId> {
        let sole = invalidation::sole_implementation(class_of(receiver), method_of(method));
        self.visible_method(sole.filter(|_| self.may_assume))
    }

    fn class_of(&self, object: ObjectId) -> ClassId {
        self.note(|notes| notes.classified.insert(object));
        self.in_heap(|_| class_id(Class::of(object_of(object))))
    }

    fn constant_static(&self, field: FieldId) -> Option<Constant> {
        let is_ready = |field: &Field| self.horizon.shows_initialized(field.class) && self.is_settled(*field);
        let field = Some(field_of(field)).filter(is_ready)?;
        let value = self.in_heap(|thread| self.objects.field(thread, field.class.mirror(), field));
        self.undoubted(Some(field), Step::None, value)
    }

    fn constant_field(&self, object: Constant, field: FieldId) -> Option<Constant> {
        let field = field_of(field);
        if !self.is_settled(field) || !self.may_assume && invalidation::is_call_site_target(field) {
            return None;
        }
        let value = self.in_heap(|thread| {
            let holder = match object {
                Constant::Object(object) => thread.handle(object_of(object)),
                Constant::Mirror(class) => class_of(class).mirror(),
                _ => return None,
            };
            // Code that can never run may ask about any object.
            holder.is_instance_of(field.class).then(|| self.objects.field(thread, holder, field))?
        });
        self.undoubted(self.origin_of(object), Step::Field(field), value)
    }

    fn array_length(&self, array: ObjectId) -> u32 {
        self.in_heap(|_| object_of(array).array_length())
    }

    fn array_element(&self, array: ObjectId, index: u32) -> Option<Constant> {
        // The text of a string must not reach the cache.
        if reuse::is_saving() && self.class_of(array) == self.primitive_array_class(BasicType::Byte) {
            return None;
        }
        let value = self.in_heap(|thread| {
            let value = thread.handle(object_of(array)).element_value(thread, index as usize);
            self.objects.constant(thread, value)
        });
        self.undoubted(self.origin_of(Constant::Object(array)), Step::Element, Some(value))
    }

    fn handle_target(&self, handle: ObjectId) -> Option<MethodId> {
        self.in_heap(|thread| {
            let is_handle = Class::of(object_of(handle)).is_subtype_of(HANDLE_FORM.class().if_loaded()?);
            let target = is_handle.then(|| method_handles::handle_target(object_of(handle)))??;
            // The handle may get another form, and this one's class would then be free to go.
            self.objects.hold(thread, target.class).then(|| self.visible_method(Some(target)))?
        })
    }

    fn member_target(&self, member: ObjectId) -> Option<MethodId> {
        self.in_heap(|_| {
            let is_member = MEMBER_TARGET.class().is(Class::of(object_of(member)));
            self.visible_method(is_member.then(|| method_handles::member_target(object_of(member)))?)
        })
    }

    fn handle_layout(&self) -> Option<HandleLayout> {
        handle_layout()
    }

    fn parameter_class(&self, method: MethodId, index: usize) -> Option<ClassId> {
        let method = method_of(method);
        self.declared_class(method.class, method.signature().parameters().nth(index)?)
    }

    fn result_class(&self, method: MethodId) -> Option<ClassId> {
        let method = method_of(method);
        self.declared_class(method.class, method.signature().result())
    }

    fn is_leaf(&self, class: ClassId) -> bool {
        let class = class_of(class).innermost_element();
        !class.is_interface() && !class.has_subclass()
    }

    fn sole_implementor(&self, interface: ClassId) -> Option<ClassId> {
        self.held(class_of(interface).sole_implementor())
    }

    fn field_at(&self, class: ClassId, offset: u32, ty: BasicType) -> Option<FieldInfo> {
        let mut fields = class_of(class).ancestry().flat_map(|class| class.fields.ids());
        let found = fields.find(|field| !field.is_static() && (field.offset, field.basic_type) == (offset, ty));
        found.inspect(|&field| self.note(|notes| notes.located.insert(field))).map(|field| self.describe_field(field))
    }

    fn exception_class(&self, exception: ImplicitException) -> Option<ClassId> {
        self.visible(helpers::exception_for(exception).class().if_loaded())
    }

    fn box_cache(&self, method: MethodId) -> Option<FieldId> {
        let method = method_of(method);
        let [b'(', parameter, b')', ..] = *method.descriptor.bytes() else { return None };
        let cache = boxing::cache_of(method.class, BasicType::of_descriptor(&[parameter]));
        self.note(|notes| notes.stood_in_for.insert(method.class));
        cache.filter(|_| !method.is_rewritten()).map(|field| FieldId(field.id()))
    }

    fn profile(&self, method: MethodId) -> Option<MethodProfile> {
        let own = || method_of(method).existing_body().map(|body| body.profiled_calls());
        let invocations = self.saved_profile(method).map(|profile| profile.invocations).or_else(own)?;
        policy::profile(method_of(method), invocations, self.grade)
    }

    fn hoisting_failures(&self, method: MethodId, header: Bci) -> u32 {
        policy::hoisting_failures((self.root, method_of(method), header))
    }

    fn site_profile(&self, method: MethodId, bci: Bci) -> SiteProfile {
        let site = match self.saved_profile(method) {
            Some(profile) => profile.site(bci),
            None => method_of(method).body().site_profile(bci),
        };
        let (mut classes, mut other_classes) = ([None; SiteProfile::CLASSES], site.other_classes);
        let mut rows = classes.iter_mut();
        for (class, count) in site.classes.into_iter().flatten() {
            match self.held(Some(class)) {
                Some(class) => *rows.next().expect("there are as many rows") = Some((class, count)),
                None => other_classes = other_classes.saturating_add(count),
            }
        }
        SiteProfile {
            taken: site.taken,
            not_taken: site.not_taken,
            reached: site.reached,
            classes,
            other_classes,
            null_seen: site.null_seen,
            threw: site.threw,
        }
    }

    fn switch_count(&self, method: MethodId, bci: Bci, target: Bci) -> u32 {
        let own = || method_of(method).body().switch_count(bci, target);
        self.saved_profile(method).map_or_else(own, |profile| profile.switch_count(bci, target))
    }

    fn handler_entered(&self, method: MethodId, handler: Bci) -> bool {
        let own = || method_of(method).body().reached_handlers().any(|reached| reached == handler);
        self.saved_profile(method).map_or_else(own, |profile| profile.handler_entered(handler))
    }
}
