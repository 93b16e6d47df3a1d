//! Memory pools and their managers, under the names of HotSpot's serial collector.

use std::ffi::c_char;
use std::sync::OnceLock;

use rjvm_heap::layout::{METADATA_RANGE, PAGE_SIZE};
use rjvm_heap::{CollectionTotals, PoolUsage, Statistics};
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::gc_history::{self, Record};
use rjvm_vm::known::{KnownClass, KnownMethod};
use rjvm_vm::loading::Loader;
use rjvm_vm::metadata::{Arena, Symbol};
use rjvm_vm::objects::{Handle, Root, Value, string};
use rjvm_vm::threads::Thread;
use rjvm_vm::{code_heap, vm};

use super::attributes::milliseconds;

/// What `MemoryUsage` and the thresholds take for "undefined".
const UNDEFINED: i64 = -1;
/// The library insists on one: the number of threads that collect.
pub(super) const COLLECTOR_ATTRIBUTES: i32 = 1;
pub(super) const COLLECTING_THREADS: i32 = 1;

const HELPER: &str = "sun/management/ManagementFactoryHelper";
pub(super) const EXTENDED_COLLECTOR: &str = "com/sun/management/internal/GarbageCollectorExtImpl";
const COLLECTOR_FACTORY: &str = "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/management/GarbageCollectorMXBean;";

static POOL_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryPoolMXBean");
static MANAGER_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryManagerMXBean");
static NEW_USAGE: KnownMethod = KnownMethod::new("java/lang/management/MemoryUsage", "<init>", "(JJJJ)V");
static CREATE_POOL: KnownMethod =
    KnownMethod::new(HELPER, "createMemoryPool", "(Ljava/lang/String;ZJJ)Ljava/lang/management/MemoryPoolMXBean;");
static CREATE_MANAGER: KnownMethod =
    KnownMethod::new(HELPER, "createMemoryManager", "(Ljava/lang/String;)Ljava/lang/management/MemoryManagerMXBean;");
static CREATE_COLLECTOR: KnownMethod = KnownMethod::new(HELPER, "createGarbageCollector", COLLECTOR_FACTORY);
static CREATE_EXTENDED_COLLECTOR: KnownMethod =
    KnownMethod::new(EXTENDED_COLLECTOR, "createGarbageCollector", COLLECTOR_FACTORY);

/// Something that has one bean, made when it is first asked for.
pub(super) trait Managed: Copy + 'static {
    const ALL: &[Self];

    fn root(self) -> &'static OnceLock<Root>;

    fn create_bean(self, thread: &mut Thread) -> Result<Value>;

    fn bean(self, thread: &mut Thread) -> Result<Option<Handle>> {
        if self.root().get().is_none() {
            let bean = self.create_bean(thread)?.object();
            self.root().get_or_init(|| Root::new(thread, bean));
        }
        Ok(self.root().get().and_then(|root| root.get(thread)))
    }

    fn of(thread: &mut Thread, bean: Option<Handle>) -> Result<Self> {
        let bean = thread.non_null(bean)?.raw();
        let found = Self::ALL.iter().find(|item| item.root().get().and_then(|root| root.raw()) == Some(bean));
        found.copied().ok_or_else(|| thread.throw(Exception::IllegalArgumentException, "not a bean of this VM"))
    }
}

/// The heap's pools come first, in the order of [`gc_history::History::peak_used`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pool {
    Eden,
    Survivor,
    Old,
    Metadata,
    Code,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Manager {
    Minor,
    Full,
    Metadata,
    Code,
}

impl Managed for Pool {
    const ALL: &[Self] = &[Self::Code, Self::Metadata, Self::Old, Self::Eden, Self::Survivor];

    fn root(self) -> &'static OnceLock<Root> {
        static BEANS: [OnceLock<Root>; 5] = [const { OnceLock::new() }; 5];
        &BEANS[self as usize]
    }

    fn create_bean(self, thread: &mut Thread) -> Result<Value> {
        let name = match self {
            Self::Eden => "Eden Space",
            Self::Survivor => "Survivor Space",
            Self::Old => "Tenured Gen",
            Self::Metadata => "Metaspace",
            Self::Code => "CodeCache",
        };
        let name = string::new(thread, name)?;
        // The nursery fills up all the time, so a threshold on its usage would say nothing.
        let [usage, collection] = [!Manager::Minor.manages(self), self.is_heap()]
            .map(|has_threshold| Value::Long(if has_threshold { 0 } else { UNDEFINED }));
        CREATE_POOL.call(thread, &[name.into(), self.is_heap().into(), usage, collection])
    }
}

impl Managed for Manager {
    const ALL: &[Self] = &[Self::Code, Self::Metadata, Self::Minor, Self::Full];

    fn root(self) -> &'static OnceLock<Root> {
        static BEANS: [OnceLock<Root>; 4] = [const { OnceLock::new() }; 4];
        &BEANS[self as usize]
    }

    fn create_bean(self, thread: &mut Thread) -> Result<Value> {
        let name = string::new(thread, self.name())?;
        if matches!(self, Self::Metadata | Self::Code) {
            return CREATE_MANAGER.call(thread, &[name.into()]);
        }
        // The module `jdk.management` is optional.
        let is_extended = Loader::boot().load(thread, Symbol::new(EXTENDED_COLLECTOR))?.is_some();
        let create = if is_extended { &CREATE_EXTENDED_COLLECTOR } else { &CREATE_COLLECTOR };
        create.call(thread, &[name.into(), Value::Object(None)])
    }
}

impl Pool {
    fn is_heap(self) -> bool {
        Manager::Full.manages(self)
    }

    pub fn usage(self, heap: &Statistics) -> PoolUsage {
        let growing = |used: usize, max| PoolUsage { used, committed: used.next_multiple_of(PAGE_SIZE), max };
        match self {
            Self::Eden => heap.eden,
            Self::Survivor => heap.survivor,
            Self::Old => heap.old,
            Self::Metadata => {
                let used = Arena::total_size();
                let usage = growing(
                    used,
                    vm().options
                        .max_metadata
                        .unwrap_or((METADATA_RANGE.len() + used).saturating_sub(Arena::addresses_used())),
                );
                // The option's limit does not count the boot loader, so the total may pass it.
                PoolUsage { max: usage.max.max(usage.committed), ..usage }
            }
            Self::Code => {
                growing(code_heap::used(), code_heap::limit().max(code_heap::used().next_multiple_of(PAGE_SIZE)))
            }
        }
    }
}

impl Manager {
    pub fn name(self) -> &'static str {
        match self {
            Self::Minor => "Copy",
            Self::Full => "MarkSweepCompact",
            Self::Metadata => "Metaspace Manager",
            Self::Code => "CodeCacheManager",
        }
    }

    pub fn manages(self, pool: Pool) -> bool {
        match self {
            Self::Minor => matches!(pool, Pool::Eden | Pool::Survivor),
            Self::Full => matches!(pool, Pool::Eden | Pool::Survivor | Pool::Old),
            Self::Metadata => pool == Pool::Metadata,
            Self::Code => pool == Pool::Code,
        }
    }

    pub fn totals(self, heap: &Statistics) -> CollectionTotals {
        let Statistics { minor, markings, full, .. } = *heap;
        let major = CollectionTotals { count: markings.count + full.count, time: markings.time + full.time };
        if self == Self::Minor { minor } else { major }
    }

    fn last_collection(self) -> Option<Record> {
        match self {
            Self::Minor => gc_history::get().last_minor,
            Self::Full => gc_history::get().last_full,
            Self::Metadata | Self::Code => None,
        }
    }
}

fn new_usage(thread: &mut Thread, initial: i64, usage: PoolUsage) -> Result<Handle> {
    // The constructor checks that these are in order.
    let committed = usage.committed.max(usage.used);
    let [used, committed, max] = [usage.used, committed, usage.max.max(committed)].map(|size| Value::Long(size as i64));
    NEW_USAGE.construct(thread, &[initial.into(), used, committed, max])
}

pub(super) fn new_pool_usage(thread: &mut Thread, usage: PoolUsage) -> Result<Handle> {
    new_usage(thread, UNDEFINED, usage)
}

/// A `MemoryUsage[]`, in the order of all pools.
pub(super) fn all_usages(thread: &mut Thread, heap: &Statistics) -> Result<Handle> {
    let class = NEW_USAGE.get(thread)?.class;
    thread.new_object_array(class, Pool::ALL, |thread, pool| new_pool_usage(thread, pool.usage(heap)))
}

/// The pools of a manager, or all of them.
pub(super) fn pools(thread: &mut Thread, manager: Option<Handle>) -> Result<Handle> {
    let manager = manager.map(|_| Manager::of(thread, manager)).transpose()?;
    let pools = Pool::ALL.iter().filter(|&&pool| manager.is_none_or(|manager| manager.manages(pool)));
    let class = POOL_BEAN.load(thread)?;
    thread.new_object_array(class, pools, |thread, pool| pool.bean(thread))
}

/// The managers of a pool, or all of them.
pub(super) fn managers(thread: &mut Thread, pool: Option<Handle>) -> Result<Handle> {
    let pool = pool.map(|_| Pool::of(thread, pool)).transpose()?;
    let managers = Manager::ALL.iter().filter(|manager| pool.is_none_or(|pool| manager.manages(pool)));
    let class = MANAGER_BEAN.load(thread)?;
    thread.new_object_array(class, managers, |thread, manager| manager.bean(thread))
}

pub(super) fn total_usage(thread: &mut Thread, is_heap: bool) -> Result<Handle> {
    let heap = vm().heap.statistics();
    if is_heap {
        return new_usage(thread, vm().options.initial_heap.unwrap_or(0) as i64, heap.total());
    }
    let [metadata, code] = [Pool::Metadata, Pool::Code].map(|pool| pool.usage(&heap));
    let (used, committed) = (metadata.used + code.used, metadata.committed + code.committed);
    new_usage(thread, 0, PoolUsage { used, committed, max: metadata.max + code.max })
}

pub(super) fn pool_usage(thread: &mut Thread, pool: Option<Handle>) -> Result<Handle> {
    let usage = Pool::of(thread, pool)?.usage(&vm().heap.statistics());
    new_usage(thread, UNDEFINED, usage)
}

/// Only a collection lowers a pool's use.
pub(super) fn peak_pool_usage(thread: &mut Thread, pool: Option<Handle>) -> Result<Handle> {
    let pool = Pool::of(thread, pool)?;
    let usage = pool.usage(&vm().heap.statistics());
    let earlier = gc_history::get().peak_used.get(pool as usize).copied().unwrap_or(0);
    new_usage(thread, UNDEFINED, PoolUsage { used: usage.used.max(earlier), ..usage })
}

pub(super) fn reset_peak(thread: &mut Thread, pool: Option<Handle>) -> Result<()> {
    let pool = Pool::of(thread, pool)?;
    if pool.is_heap() {
        gc_history::reset_peak(pool as usize);
    }
    Ok(())
}

pub(super) fn pool_usage_after_collection(thread: &mut Thread, pool: Option<Handle>) -> Result<Option<Handle>> {
    let pool = Pool::of(thread, pool)?;
    let records =
        Manager::ALL.iter().filter(|manager| manager.manages(pool)).filter_map(|manager| manager.last_collection());
    let usage = match records.max_by_key(|record| record.start) {
        Some(record) => pool.usage(&record.after),
        None => PoolUsage { max: pool.usage(&vm().heap.statistics()).max, ..PoolUsage::default() },
    };
    pool.is_heap().then(|| new_usage(thread, UNDEFINED, usage)).transpose()
}

pub(super) fn collector_totals(thread: &mut Thread, collector: Option<Handle>) -> Result<CollectionTotals> {
    Ok(Manager::of(thread, collector)?.totals(&vm().heap.statistics()))
}

/// C's `jmmExtAttributeInfo`.
#[repr(C)]
pub(super) struct AttributeDescription {
    name: *const c_char,
    descriptor: u8,
    description: *const c_char,
}

pub(super) fn describe_collector_attributes(
    _: &mut Thread,
    _collector: Handle,
    descriptions: *mut AttributeDescription,
    capacity: i32,
) -> i32 {
    if capacity < COLLECTOR_ATTRIBUTES {
        return 0;
    }
    let (name, description) = (c"GcThreadCount".as_ptr(), c"Number of GC threads".as_ptr());
    // SAFETY: the library's array has room for `capacity` descriptions.
    unsafe { descriptions.write(AttributeDescription { name, descriptor: b'I', description }) };
    COLLECTOR_ATTRIBUTES
}

/// C's `jmmGCStat`. The library supplies the three arrays.
#[repr(C)]
pub(super) struct CollectionReport {
    /// 0 before the first collection.
    ordinal: i64,
    start: i64,
    end: i64,
    usage_before: Handle,
    usage_after: Handle,
    attribute_capacity: i32,
    attributes: *mut i64,
    attribute_count: i32,
}

pub(super) fn last_collection(thread: &mut Thread, bean: Option<Handle>, report: *mut CollectionReport) -> Result<()> {
    let collector = Manager::of(thread, bean)?;
    // SAFETY: the library passes a report of its own, with arrays that are not null.
    let report = unsafe { &mut *report };
    report.ordinal = 0;
    let Some(record) = collector.last_collection() else { return Ok(()) };
    for (array, heap) in [(report.usage_before, record.before), (report.usage_after, record.after)] {
        let usages = all_usages(thread, &heap)?;
        for index in 0..array.length().min(usages.length()) {
            let usage = usages.element(thread, index);
            array.set_element(thread, index, usage);
        }
    }
    report.ordinal = collector.totals(&record.after).count as i64;
    (report.start, report.end) = (milliseconds(record.start), milliseconds(record.end));
    report.attribute_count = report.attribute_capacity.min(COLLECTOR_ATTRIBUTES);
    if report.attribute_count > 0 {
        // SAFETY: there is room for a value.
        unsafe { report.attributes.write(COLLECTING_THREADS.into()) };
    }
    Ok(())
}
