//! Java exceptions as Rust values, and throwing them from the VM.

use std::fmt::Display;
use std::sync::OnceLock;

use rjvm_heap::ObjectRef;

use crate::backtrace;
use crate::known::{KnownClass, KnownField, KnownMethod};
use crate::loading::Loader;
use crate::metadata::{Class, Symbol};
use crate::objects::{Handle, Root, Value, string};
use crate::threads::Thread;

/// Proof that an exception is pending on the thread.
#[derive(Debug)]
#[must_use]
pub struct Thrown(());

pub type Result<T> = std::result::Result<T, Thrown>;

pub static DETAIL_MESSAGE: KnownField = KnownField::new("java/lang/Throwable", "detailMessage");
pub static CAUSE: KnownField = KnownField::new("java/lang/Throwable", "cause");
static INIT_CAUSE: KnownMethod =
    KnownMethod::new("java/lang/Throwable", "initCause", "(Ljava/lang/Throwable;)Ljava/lang/Throwable;");

const HEAP_IS_FULL: &str = "Java heap space";

/// Thrown when there is no room even for a fresh error.
static LAST_OUT_OF_MEMORY: OnceLock<Root> = OnceLock::new();

macro_rules! exceptions {
    ($($package:literal { $($name:ident)* })*) => {
        /// The exception classes that the VM throws.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Exception { $($($name,)*)* }

        impl Exception {
            pub fn class(self) -> &'static KnownClass {
                match self {$($(Self::$name => {
                    static CLASS: KnownClass = KnownClass::new(concat!($package, "/", stringify!($name)));
                    &CLASS
                })*)*}
            }
        }
    };
}

exceptions! {
    "java/lang" {
        AbstractMethodError ArithmeticException ArrayIndexOutOfBoundsException ArrayStoreException BootstrapMethodError
        ClassCastException ClassCircularityError ClassFormatError ClassNotFoundException CloneNotSupportedException
        Error ExceptionInInitializerError IllegalAccessError IllegalAccessException IllegalArgumentException
        IllegalMonitorStateException IllegalStateException IllegalThreadStateException IncompatibleClassChangeError
        IndexOutOfBoundsException InstantiationError InstantiationException InternalError InterruptedException
        LinkageError NegativeArraySizeException NoClassDefFoundError NoSuchFieldError NoSuchMethodError
        NullPointerException OutOfMemoryError RuntimeException SecurityException StackOverflowError
        StringIndexOutOfBoundsException UnsatisfiedLinkError UnsupportedClassVersionError
        UnsupportedOperationException VerifyError VirtualMachineError
    }
    "java/io" { IOException }
    "java/lang/reflect" { InvocationTargetException }
}

impl Exception {
    pub fn matches(self, object: Handle) -> bool {
        self.class().if_loaded().is_some_and(|class| object.is_instance_of(class))
    }
}

impl Thread {
    /// Throws a new exception. If making it fails, that failure is thrown.
    #[cold]
    pub fn throw(&mut self, exception: Exception, message: impl Display) -> Thrown {
        self.throw_made(|thread| thread.new_exception(exception, Some(&message.to_string())))
    }

    #[cold]
    pub fn throw_without_message(&mut self, exception: Exception) -> Thrown {
        self.throw_made(|thread| thread.new_exception(exception, None))
    }

    #[cold]
    pub fn throw_caused(&mut self, exception: Exception, message: impl Display, cause: Handle) -> Thrown {
        self.throw_made(|thread| {
            let object = thread.new_exception(exception, Some(&message.to_string()))?;
            INIT_CAUSE.call(thread, &[object.into(), cause.into()])?;
            Ok(object)
        })
    }

    /// Throws an exception of the boot class with this internal name.
    #[cold]
    pub fn throw_named(&mut self, class: &str, message: impl Display) -> Thrown {
        self.throw_made(|thread| {
            let class = Loader::boot().resolve(thread, Symbol::new(class))?;
            let message = string::new(thread, &message.to_string())?;
            thread.new_throwable(class, Some(message))
        })
    }

    /// Throws what `make` returns, or what it throws.
    pub fn throw_made(&mut self, make: impl FnOnce(&mut Thread) -> Result<Handle>) -> Thrown {
        self.pending_exception = None;
        self.scope(|thread| make(thread).map_or_else(|thrown| thrown, |object| thread.throw_object(object)))
    }

    pub fn throw_object(&mut self, exception: Handle) -> Thrown {
        self.throw_raw(exception.raw())
    }

    pub(crate) fn throw_raw(&mut self, exception: ObjectRef) -> Thrown {
        self.pending_exception = Some(exception);
        Thrown(())
    }

    pub fn new_exception(&mut self, exception: Exception, message: Option<&str>) -> Result<Handle> {
        let class = exception.class().load(self)?;
        let message = message.map(|text| string::new(self, text)).transpose()?;
        self.new_throwable(class, message)
    }

    /// Makes a throwable with its constructor that takes a message, or with the one that takes nothing.
    pub fn new_throwable(&mut self, class: Class, message: Option<Handle>) -> Result<Handle> {
        let descriptor = if message.is_some() { "(Ljava/lang/String;)V" } else { "()V" };
        let Some(constructor) = class.declared_method(Symbol::new("<init>"), Symbol::new(descriptor)) else {
            return Err(self.throw(Exception::NoSuchMethodError, format_args!("{class}.<init>{descriptor}")));
        };
        self.construct(constructor, message.map(Value::from).as_slice())
    }

    #[cold]
    pub fn throw_division_by_zero(&mut self) -> Thrown {
        self.throw(Exception::ArithmeticException, "/ by zero")
    }

    #[cold]
    pub fn throw_out_of_bounds(&mut self, index: i32, length: u32) -> Thrown {
        self.throw(
            Exception::ArrayIndexOutOfBoundsException,
            format_args!("Index {index} out of bounds for length {length}"),
        )
    }

    #[cold]
    pub fn throw_class_cast(&mut self, actual: Class, target: Class) -> Thrown {
        let homes = self.scope(|thread| actual.describe_homes(thread, target));
        self.throw(
            Exception::ClassCastException,
            format_args!("class {actual} cannot be cast to class {target} ({homes})"),
        )
    }

    /// The object, or a `NullPointerException`.
    #[inline]
    pub fn non_null(&mut self, object: Option<Handle>) -> Result<Handle> {
        object.ok_or_else(|| self.throw_without_message(Exception::NullPointerException))
    }

    /// An error if an exception is pending.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.pending_exception.is_some() { Err(Thrown(())) } else { Ok(()) }
    }

    /// Takes the pending exception.
    pub fn catch(&mut self, _thrown: Thrown) -> Handle {
        self.take_exception().expect("a `Thrown` means a pending exception")
    }

    pub fn take_exception(&mut self) -> Option<Handle> {
        self.pending_exception.take().map(|exception| self.handle(exception))
    }

    /// The pending exception, which stays pending.
    pub fn peek_exception(&mut self) -> Option<Handle> {
        self.pending_exception.map(|exception| self.handle(exception))
    }

    /// Makes an error without running Java code, for when there is no stack or heap to run it with.
    fn new_bare_error(&mut self, exception: Exception, message: Option<&str>) -> Result<Handle> {
        let error = self.new_instance(exception.class().loaded())?;
        let message = message.map(|text| string::new(self, text)).transpose()?;
        error.set_object(self, DETAIL_MESSAGE.get(), message);
        backtrace::fill_in(self, error)?;
        Ok(error)
    }

    #[cold]
    pub(crate) fn throw_stack_overflow(&mut self) -> Thrown {
        self.throw_made(|thread| thread.new_bare_error(Exception::StackOverflowError, None))
    }

    #[cold]
    pub(crate) fn throw_out_of_memory(&mut self) -> Thrown {
        crate::out_of_memory::react(self, HEAP_IS_FULL);
        let Some(last_resort) = LAST_OUT_OF_MEMORY.get().and_then(|root| root.raw()) else {
            crate::fatal(format_args!("the heap is too small to start the JDK"));
        };
        if self.reporting_exhaustion {
            return self.throw_raw(last_resort);
        }
        self.reporting_exhaustion = true;
        let thrown = self.throw_made(Thread::new_out_of_memory_error);
        self.reporting_exhaustion = false;
        thrown
    }

    fn new_out_of_memory_error(&mut self) -> Result<Handle> {
        self.new_bare_error(Exception::OutOfMemoryError, Some(HEAP_IS_FULL))
    }

    /// Readies the errors that must be thrown when nothing more can be loaded or allocated.
    pub fn prepare_for_exhaustion(&mut self) -> Result<()> {
        Exception::StackOverflowError.class().initialized(self)?;
        Exception::OutOfMemoryError.class().initialized(self)?;
        let error = self.new_out_of_memory_error()?;
        LAST_OUT_OF_MEMORY.get_or_init(|| Root::new(self, error));
        Ok(())
    }
}

/// The message that a throwable was made with.
pub fn message_of(thread: &mut Thread, throwable: Handle) -> Option<String> {
    throwable.get_object(thread, DETAIL_MESSAGE.get()).map(|message| string::to_string(thread, message))
}

/// The throwable's class and the message that it was made with. It runs no Java code.
pub fn describe(thread: &mut Thread, throwable: Handle) -> String {
    let message = message_of(thread, throwable).map(|message| format!(": {message}"));
    format!("{}{}", throwable.class(), message.unwrap_or_default())
}
