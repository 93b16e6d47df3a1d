//! Creating the VM, up to the point where Java code can run.

use std::cell::LazyCell;
use std::sync::{LazyLock, OnceLock};
use std::time::Instant;

use rjvm_heap::layout::MIB;
use rjvm_heap::{Heap, HeapConfig, HeapError, Host, ReferenceLayout};
use rjvm_kernels::leaf::LeafClass;

use crate::exception::Result;
use crate::known::{self, KnownField};
use crate::loading::{self, BootPath, Image, ImageError};
use crate::metadata::{self, Method};
use crate::native::NativeFn;
use crate::options::{Collector, Options};
use crate::threads::{DEFAULT_STACK_SIZE, Thread};
use crate::{host, stubs};

pub static REFERENT: KnownField = KnownField::new("java/lang/ref/Reference", "referent");
static NEXT: KnownField = KnownField::new("java/lang/ref/Reference", "next");
static DISCOVERED: KnownField = KnownField::new("java/lang/ref/Reference", "discovered");

static MEMORY: LazyLock<usize> = LazyLock::new(host::memory_limit);
static VM: OnceLock<Vm> = OnceLock::new();

/// What the VM needs from the layer above it.
pub struct Hooks {
    /// Finds the code of a native method at its first call, or throws `UnsatisfiedLinkError`.
    pub find_native: fn(&mut Thread, Method) -> Result<NativeFn>,
    /// The leaves that need the VM. Outside `Reference`, each counts only in the releases where its method is native.
    pub leaves: &'static [LeafClass],
    /// Told of the first `OutOfMemoryError` and its message, before it is thrown. It must not allocate.
    pub on_exhaustion: fn(&mut Thread, &str),
    /// The address of JNI's function table.
    pub jni_functions: usize,
}

/// The one VM of this process.
pub struct Vm {
    pub options: Options,
    pub heap: Heap,
    pub image: Image,
    pub boot_path: BootPath,
    pub hooks: Hooks,
    pub started: Instant,
}

#[derive(Debug, thiserror::Error)]
pub enum BootError {
    #[error(transparent)]
    Image(#[from] ImageError),
    #[error(transparent)]
    Heap(#[from] HeapError),
    #[error(transparent)]
    Log(#[from] crate::log::LogError),
    #[error("cannot reserve address space: {0}")]
    AddressSpace(#[from] std::io::Error),
}

#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has been created")
}

/// For a crash, which may come before there is one.
pub fn try_vm() -> Option<&'static Vm> {
    VM.get()
}

impl Vm {
    /// Reserves memory and opens the JDK. Next, a thread attaches and calls [`crate::boot_image::load_classes`].
    pub fn create(options: Options, hooks: Hooks) -> std::result::Result<&'static Vm, BootError> {
        let started = Instant::now();
        crate::log::start(&options.log)?;
        let image = Image::open(&options.jdk.home.join("lib/modules"))?;
        crate::cache::start(&options, &image);
        metadata::reserve_regions()?;
        crate::code_heap::map()?;
        host::configure(&options);
        let (initial, max) = heap_sizes(&options);
        let boot_path = BootPath::new(&options);
        let Collector { aim, pause_goal, soft_time_per_mib, .. } = options.collector;
        let (verify, host) = (options.verify_heap, Host { processors: host::processor_count, memory: || *MEMORY });
        let config = HeapConfig { max, initial, aim, pause_goal, host, soft_time_per_mib, verify };
        let heap = Heap::new(config, &crate::root_set::GlobalRoots)?;
        let vm = VM.get_or_init(|| Vm { options, heap, image, boot_path, hooks, started });
        if vm.options.perf_map {
            crate::perf_map::open();
        }
        stubs::generate();
        crate::leaves::install();
        Ok(vm)
    }

    /// The `-Xss` of a thread that asks for none.
    pub fn default_stack_size(&self) -> usize {
        self.options.stack_size.filter(|&size| size != 0).unwrap_or(DEFAULT_STACK_SIZE)
    }
}

/// The initial and the maximum size. By default, as on HotSpot, that is a quarter of the memory or half of a small one.
fn heap_sizes(options: &Options) -> (usize, usize) {
    const SMALL_HEAP: usize = 128 * MIB;
    let shares = &options.heap_shares;
    let memory = LazyCell::new(|| shares.memory.unwrap_or_else(|| *MEMORY));
    let share = |percent: f64| (*memory as f64 * percent / 100.0) as usize;
    let max = options.max_heap.unwrap_or_else(|| {
        let usual = share(shares.max_percent).max(share(shares.small_max_percent).min(SMALL_HEAP));
        usual.min(rjvm_heap::layout::MAX_USABLE_HEAP_SIZE).max(options.initial_heap.unwrap_or(0))
    });
    let initial_share = || (shares.initial_percent > 0.0).then(|| share(shares.initial_percent).min(max));
    (options.initial_heap.or_else(initial_share).unwrap_or(0), max)
}

impl Thread {
    /// Loads the classes that the VM itself relies on. It runs no Java code.
    pub(crate) fn load_first_classes(&mut self) -> Result<()> {
        for class in [&known::OBJECT, &known::CLASS] {
            class.load(self)?;
        }
        loading::complete_first_mirrors(self);
        let others = [
            &known::STRING,
            &known::CLONEABLE,
            &known::SERIALIZABLE,
            &known::THROWABLE,
            &known::THREAD,
            &known::CLASS_LOADER,
            &known::REFERENCE,
        ];
        for class in others {
            class.load(self)?;
        }
        describe_references();
        loading::create_primitive_classes(self)
    }
}

/// Tells the collector the layout of `java.lang.ref.Reference`.
pub(crate) fn describe_references() {
    let [referent, next, discovered] = [&REFERENT, &NEXT, &DISCOVERED].map(|field| field.get().offset);
    vm().heap.set_reference_layout(ReferenceLayout { referent, next, discovered });
}
