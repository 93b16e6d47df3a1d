//! Creating the VM, up to the point where Java code can run.

use std::sync::OnceLock;
use std::time::Instant;

use rjvm_heap::layout::{CODE_RANGE, METADATA_RANGE, MIB, Protection, reserve};
use rjvm_heap::{Heap, HeapConfig, HeapError, ReferenceLayout};

use crate::exception::Result;
use crate::known::{self, KnownField};
use crate::loading::{self, Image, ImageError};
use crate::metadata::Method;
use crate::native::NativeFn;
use crate::options::Options;
use crate::threads::{DEFAULT_STACK_SIZE, Thread};
use crate::{host, stubs};

pub static REFERENT: KnownField = KnownField::new("java/lang/ref/Reference", "referent");
static NEXT: KnownField = KnownField::new("java/lang/ref/Reference", "next");
static DISCOVERED: KnownField = KnownField::new("java/lang/ref/Reference", "discovered");

static VM: OnceLock<Vm> = OnceLock::new();

/// What the VM needs from the layer above it.
pub struct Hooks {
    /// Finds the code of a native method at its first call, or throws `UnsatisfiedLinkError`.
    pub find_native: fn(&mut Thread, Method) -> Result<NativeFn>,
    /// The address of JNI's function table.
    pub jni_functions: usize,
}

/// The one VM of this process.
pub struct Vm {
    pub options: Options,
    pub heap: Heap,
    pub image: Image,
    pub hooks: Hooks,
    pub started: Instant,
}

#[derive(Debug, thiserror::Error)]
pub enum BootError {
    #[error(transparent)]
    Image(#[from] ImageError),
    #[error(transparent)]
    Heap(#[from] HeapError),
    #[error("cannot reserve address space: {0}")]
    AddressSpace(#[from] std::io::Error),
}

#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has been created")
}

impl Vm {
    /// Reserves memory and opens the JDK. Next, a thread attaches and calls [`Thread::load_first_classes`].
    pub fn create(options: Options, hooks: Hooks) -> std::result::Result<&'static Vm, BootError> {
        let started = Instant::now();
        let image = Image::open(&options.jdk.home.join("lib/modules"))?;
        reserve(METADATA_RANGE, Protection::ReadWrite)?.leak();
        reserve(CODE_RANGE, Protection::ReadWriteExecute)?.leak();
        let initial = options.initial_heap.unwrap_or(0);
        let max = options.max_heap.unwrap_or_else(|| default_max_heap().max(initial));
        let heap = Heap::new(HeapConfig { max, initial, verify: options.verify_heap })?;
        let vm = VM.get_or_init(|| Vm { options, heap, image, hooks, started });
        stubs::generate();
        Ok(vm)
    }

    /// The `-Xss` of a thread that asks for none.
    pub fn default_stack_size(&self) -> usize {
        self.options.stack_size.filter(|&size| size != 0).unwrap_or(DEFAULT_STACK_SIZE)
    }
}

/// As on HotSpot: a quarter of the memory, or half of a small one.
fn default_max_heap() -> usize {
    let memory = host::memory_limit();
    (memory / 4).max((memory / 2).min(128 * MIB)).min(rjvm_heap::layout::MAX_USABLE_HEAP_SIZE)
}

impl Thread {
    /// Loads the classes that the VM itself relies on. It runs no Java code.
    pub fn load_first_classes(&mut self) -> Result<()> {
        for class in [&known::OBJECT, &known::CLASS] {
            class.load(self)?;
        }
        loading::complete_first_mirrors(self);
        let others = [&known::STRING, &known::CLONEABLE, &known::SERIALIZABLE, &known::THROWABLE, &known::THREAD, &known::CLASS_LOADER, &known::REFERENCE];
        for class in others {
            class.load(self)?;
        }
        let [referent, next, discovered] = [&REFERENT, &NEXT, &DISCOVERED].map(|field| field.get().offset);
        vm().heap.set_reference_layout(ReferenceLayout { referent, next, discovered });
        loading::create_primitive_classes(self)
    }
}
