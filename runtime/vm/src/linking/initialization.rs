//! Class initialisation (JVMS 5.5): who runs `<clinit>`, who waits, and what a failure leaves behind.

use std::sync::LazyLock;
use std::sync::atomic::Ordering;

use parking_lot::{Condvar, Mutex};
use rjvm_classfile::Constant;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{constraints, trace, verification};
use crate::backtrace;
use crate::exception::{self, Exception, Result, Thrown};
use crate::known::{KnownField, KnownMethod};
use crate::metadata::{Class, Field, InitState};
use crate::objects::{Handle, Root, Value, string};
use crate::threads::Thread;
use crate::unloading::Dead;

static WRAP_FAILURE: KnownMethod =
    KnownMethod::new("java/lang/ExceptionInInitializerError", "<init>", "(Ljava/lang/Throwable;)V");
static THREAD_NAME: KnownField = KnownField::new("java/lang/Thread", "name");

/// Guards every class's change of state. It is never held while Java code runs.
static TRANSITION: Mutex<()> = Mutex::new(());
static FINISHED: Condvar = Condvar::new();
/// For each class that failed, the cause that later errors give.
static CAUSES: LazyLock<Mutex<FxHashMap<Class, Root>>> = LazyLock::new(Mutex::default);

enum Turn {
    Ours,
    Done,
    Failed,
}

impl Class {
    /// Verifies and prepares the class and its supertypes.
    pub fn link(self, thread: &mut Thread) -> Result<()> {
        if self.init_state() != InitState::Loaded {
            return Ok(());
        }
        thread.check_stack()?;
        for supertype in self.superclass.iter().chain(self.interfaces.iter()) {
            supertype.link(thread)?;
        }
        if self.needs_verification {
            let verdict = verification::verify(thread, self);
            trace::verified(thread, self);
            verdict?;
        }
        thread.scope(|thread| {
            constraints::check_overriding(thread, self)?;
            if self.needs_verification && crate::vm().options.stress.translate {
                self.methods.ids().for_each(|method| _ = method.body());
            }
            self.prepare(thread)
        })
    }

    fn prepare(self, thread: &mut Thread) -> Result<()> {
        let constants = self.constant_values(thread)?;
        // Another thread may have linked the class meanwhile, and its initialiser may have changed the fields since.
        let _guard = TRANSITION.lock();
        if self.init_state() == InitState::Loaded {
            constants.into_iter().for_each(|(field, value)| self.mirror().set_value(thread, field, value));
            self.note_linked();
            self.state.init.store(InitState::Linked as u8, Ordering::Release);
        }
        Ok(())
    }

    /// Returns once the class is initialised, or is being initialised by this very thread.
    #[inline]
    pub fn initialize(self, thread: &mut Thread) -> Result<()> {
        if self.is_initialized() { Ok(()) } else { self.initialize_slowly(thread, None) }
    }

    /// `subtype` is the class whose initialisation asks for this one.
    fn initialize_slowly(self, thread: &mut Thread, subtype: Option<Class>) -> Result<()> {
        if self.is_initialized() || self.state.initializer.load(Ordering::Relaxed) == thread.id {
            return Ok(());
        }
        self.link(thread)?;
        // An overflow here would leave the subtype failed for good, though none of its code has run.
        if subtype.is_some() { thread.check_reserved_stack() } else { thread.check_stack() }?;
        let id = thread.id;
        match thread.blocking(|| self.wait_for_turn(id)) {
            Turn::Done => Ok(()),
            Turn::Failed => Err(self.repeat_failure(thread)),
            Turn::Ours => {
                trace::initializing(thread, self, subtype);
                let result = thread
                    .scope(|thread| self.run_initializers(thread).map_err(|thrown| self.note_failure(thread, thrown)));
                trace::initialized(thread, self);
                self.note_initialized();
                let guard = TRANSITION.lock();
                self.state.initializer.store(0, Ordering::Relaxed);
                let state = if result.is_ok() { InitState::Initialized } else { InitState::Failed };
                self.state.init.store(state as u8, Ordering::Release);
                drop(guard);
                FINISHED.notify_all();
                result
            }
        }
    }

    fn wait_for_turn(self, thread_id: u64) -> Turn {
        let mut guard = TRANSITION.lock();
        FINISHED.wait_while(&mut guard, |()| self.init_state() == InitState::Initializing);
        match self.init_state() {
            InitState::Initialized => Turn::Done,
            InitState::Failed => Turn::Failed,
            _ => {
                self.state.initializer.store(thread_id, Ordering::Relaxed);
                self.state.init.store(InitState::Initializing as u8, Ordering::Release);
                Turn::Ours
            }
        }
    }

    fn run_initializers(self, thread: &mut Thread) -> Result<()> {
        if let Some(superclass) = self.superclass.filter(|_| !self.is_interface()) {
            superclass.initialize_slowly(thread, Some(self))?;
            for interface in self.interfaces_to_initialize() {
                interface.initialize_slowly(thread, Some(self))?;
            }
        }
        match self
            .methods
            .ids()
            .find(|method| method.is_class_initializer() && method.is_static() && method.descriptor.is("()V"))
        {
            Some(initializer) => thread.call(initializer, &[]).map(drop),
            None => Ok(()),
        }
    }

    /// The superinterfaces with default methods that are not yet initialised, each after its own superinterfaces.
    fn interfaces_to_initialize(self) -> Vec<Class> {
        let is_due = |interface: &Class| interface.has_default_methods && !interface.is_initialized();
        let mut order = Vec::new();
        if !self.all_interfaces.iter().any(is_due) {
            return order;
        }
        let (mut seen, mut path) = (FxHashSet::default(), vec![(self, self.interfaces.as_slice().iter())]);
        while let Some((current, remaining)) = path.last_mut() {
            match remaining.find(|&&interface| seen.insert(interface)) {
                Some(&next) => path.push((next, next.interfaces.as_slice().iter())),
                None => {
                    order.extend(Some(*current).filter(is_due));
                    path.pop();
                }
            }
        }
        order
    }

    fn constant_values(self, thread: &mut Thread) -> Result<Vec<(Field, Value)>> {
        let mut values = Vec::new();
        let Some(pool) = thread.version_of(self) else { return Ok(values) };
        for field in self.fields.ids().filter(|field| field.is_static()) {
            let Some(index) = field.attributes_in(pool).and_then(|attributes| attributes.constant_value()) else {
                continue;
            };
            let value = match pool.constants().get(index) {
                Constant::Integer(value) => Value::Int(value),
                Constant::Long(value) => Value::Long(value),
                Constant::Float(value) => Value::Float(value),
                Constant::Double(value) => Value::Double(value),
                Constant::String(text) => string::intern_mutf8(thread, pool.constants().utf8(text))?.into(),
                _ => unreachable!("format checking allows no other ConstantValue"),
            };
            values.push((field, value));
        }
        Ok(values)
    }

    /// Keeps a summary of the failure, and throws it, wrapped unless it is an `Error`.
    fn note_failure(self, thread: &mut Thread, thrown: Thrown) -> Thrown {
        let failure = thread.catch(thrown);
        match summarize(thread, failure) {
            Ok(summary) => _ = CAUSES.lock().insert(self, Root::held_by(thread, self.cohort(), summary)),
            Err(secondary) => _ = thread.catch(secondary),
        }
        thread.throw_made(|thread| match Exception::Error.matches(failure) {
            true => Ok(failure),
            false => WRAP_FAILURE.construct(thread, &[failure.into()]),
        })
    }

    fn repeat_failure(self, thread: &mut Thread) -> Thrown {
        let message = format!("Could not initialize class {self}");
        let cause = CAUSES.lock().get(&self).copied();
        thread.scope(|thread| match cause.and_then(|root| root.get(thread)) {
            Some(cause) => thread.throw_caused(Exception::NoClassDefFoundError, message, cause),
            None => thread.throw(Exception::NoClassDefFoundError, message),
        })
    }
}

/// An error with the failure's text and stack trace, which does not keep the failure's objects alive.
fn summarize(thread: &mut Thread, failure: Handle) -> Result<Handle> {
    let name = thread.object().and_then(|object| object.get_object(thread, THREAD_NAME.get()));
    let name = name.map(|name| string::to_string(thread, name)).unwrap_or_default();
    let text = format!("Exception {} [in thread \"{name}\"]", exception::describe(thread, failure));
    let summary = thread.new_exception(Exception::ExceptionInInitializerError, Some(&text))?;
    backtrace::copy(thread, failure, summary);
    Ok(summary)
}

pub(super) fn forget(dead: &Dead) {
    CAUSES.lock().retain(|&class, _| !dead.has(class));
}
