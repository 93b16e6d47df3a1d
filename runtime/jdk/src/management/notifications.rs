//! Telling listeners of collections, and of pools that have crossed a threshold. One thread does it, once anyone asks.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rjvm_heap::{Collection, PoolUsage};
use rjvm_vm::exception::Result;
use rjvm_vm::gc_history::{self, Record};
use rjvm_vm::known::{self, KnownMethod};
use rjvm_vm::objects::{Handle, Root, Value, string};
use rjvm_vm::threads::Thread;
use rjvm_vm::vm;

use super::attributes::milliseconds;
use super::memory::{self, EXTENDED_COLLECTOR, Managed, Manager, Pool};
use crate::system::threads;

/// How often pools that have a threshold are looked at between collections.
const POLL_TIME: Duration = Duration::from_millis(100);

// C's `jmmThresholdType`. The library gives the low thresholds the same values as these.
const USAGE: i32 = 901;
const USAGE_AFTER_COLLECTION: i32 = 903;

const SENSOR: &str = "sun/management/Sensor";
static TRIGGER: KnownMethod = KnownMethod::new(SENSOR, "trigger", "(ILjava/lang/management/MemoryUsage;)V");
static CLEAR: KnownMethod = KnownMethod::new(SENSOR, "clear", "()V");
static INFO_BUILDER: KnownMethod =
    KnownMethod::new(EXTENDED_COLLECTOR, "getGcInfoBuilder", "()Lcom/sun/management/internal/GcInfoBuilder;");
static NEW_INFO: KnownMethod = KnownMethod::new(
    "com/sun/management/GcInfo",
    "<init>",
    "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
     [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V",
);
static NOTIFY: KnownMethod = KnownMethod::new(
    EXTENDED_COLLECTOR,
    "createGCNotification",
    "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V",
);
static BOX_INT: KnownMethod = KnownMethod::new("java/lang/Integer", "valueOf", "(I)Ljava/lang/Integer;");

static IS_STARTED: AtomicBool = AtomicBool::new(false);
/// By collector.
static HAS_LISTENERS: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];
static WATCHES: Mutex<Vec<Watch>> = Mutex::new(Vec::new());

/// One threshold of one pool.
struct Watch {
    pool: Pool,
    kind: i32,
    sensor: Option<Root>,
    /// 0 for none.
    threshold: usize,
    is_exceeded: bool,
}

fn start(thread: &mut Thread) -> Result<()> {
    if IS_STARTED.swap(true, Relaxed) {
        return Ok(());
    }
    gc_history::start_queue();
    threads::spawn_system(thread, "Notification Thread", serve).inspect_err(|_| IS_STARTED.store(false, Relaxed))
}

pub(super) fn set_enabled(thread: &mut Thread, collector: Option<Handle>, is_enabled: bool) -> Result<()> {
    HAS_LISTENERS[Manager::of(thread, collector)? as usize].store(is_enabled, Relaxed);
    start(thread)
}

fn with_watch<T>(pool: Pool, kind: i32, change: impl FnOnce(&mut Watch) -> T) -> T {
    let mut watches = WATCHES.lock();
    let index = watches.iter().position(|watch| (watch.pool, watch.kind) == (pool, kind)).unwrap_or_else(|| {
        watches.push(Watch { pool, kind, sensor: None, threshold: 0, is_exceeded: false });
        watches.len() - 1
    });
    change(&mut watches[index])
}

pub(super) fn set_sensor(thread: &mut Thread, pool: Option<Handle>, kind: i32, sensor: Handle) -> Result<()> {
    let (pool, sensor) = (Pool::of(thread, pool)?, Root::new(thread, sensor));
    with_watch(pool, kind, |watch| watch.sensor = Some(sensor));
    start(thread)
}

/// Returns the old threshold.
pub(super) fn set_threshold(thread: &mut Thread, pool: Option<Handle>, kind: i32, threshold: i64) -> Result<i64> {
    let old =
        with_watch(Pool::of(thread, pool)?, kind, |watch| std::mem::replace(&mut watch.threshold, threshold as usize));
    gc_history::wake_reader();
    Ok(old as i64)
}

fn serve(thread: &mut Thread) {
    loop {
        let polls =
            WATCHES.lock().iter().any(|watch| watch.kind == USAGE && (watch.threshold != 0 || watch.is_exceeded));
        let record = thread.blocking(|| gc_history::next_record(polls.then_some(POLL_TIME)));
        // A listener's failure is no reason to stop.
        thread.scope(|thread| {
            if let Err(thrown) = react(thread, record) {
                thread.catch(thrown);
            }
        });
    }
}

fn react(thread: &mut Thread, record: Option<Record>) -> Result<()> {
    if let Some(record) = record {
        let collector = if record.collection == Collection::Minor { Manager::Minor } else { Manager::Full };
        check_thresholds(thread, USAGE, |pool| Some(pool.usage(&record.before)))?;
        check_thresholds(thread, USAGE_AFTER_COLLECTION, |pool| {
            collector.manages(pool).then(|| pool.usage(&record.after))
        })?;
        if HAS_LISTENERS[collector as usize].load(Relaxed) {
            announce(thread, collector, &record)?;
        }
    }
    check_thresholds(thread, USAGE, |pool| Some(pool.usage(&vm().heap.statistics())))
}

/// A usage threshold is reported when it is crossed, and a collection's threshold whenever it is exceeded.
fn check_thresholds(thread: &mut Thread, kind: i32, usage_of: impl Fn(Pool) -> Option<PoolUsage>) -> Result<()> {
    let change_of = |watch: &mut Watch| {
        let (sensor, usage) = (watch.sensor?, usage_of(watch.pool)?);
        let is_exceeded = watch.threshold != 0 && usage.used >= watch.threshold;
        let was_exceeded = std::mem::replace(&mut watch.is_exceeded, is_exceeded);
        (is_exceeded != was_exceeded || is_exceeded && kind == USAGE_AFTER_COLLECTION)
            .then_some((sensor, is_exceeded.then_some(usage)))
    };
    let changes: Vec<_> = WATCHES.lock().iter_mut().filter(|watch| watch.kind == kind).filter_map(change_of).collect();
    for (sensor, excess) in changes {
        let sensor = sensor.get(thread).into();
        match excess.map(|usage| memory::new_pool_usage(thread, usage)).transpose()? {
            Some(usage) => TRIGGER.call(thread, &[sensor, Value::Int(1), usage.into()])?,
            None => CLEAR.call(thread, &[sensor])?,
        };
    }
    Ok(())
}

fn announce(thread: &mut Thread, collector: Manager, record: &Record) -> Result<()> {
    let bean = collector.bean(thread)?.into();
    let builder = INFO_BUILDER.call(thread, &[bean])?;
    let (before, after) = (memory::all_usages(thread, &record.before)?, memory::all_usages(thread, &record.after)?);
    let attributes =
        thread.new_object_array(known::OBJECT.loaded(), [memory::COLLECTING_THREADS], |thread, count| {
            Ok(BOX_INT.call(thread, &[count.into()])?.object())
        })?;
    let ordinal = collector.totals(&record.after).count as i64;
    let [ordinal, start, end] = [ordinal, milliseconds(record.start), milliseconds(record.end)].map(Value::Long);
    let info =
        NEW_INFO.construct(thread, &[builder, ordinal, start, end, before.into(), after.into(), attributes.into()])?;

    let action = if collector == Manager::Minor { "end of minor GC" } else { "end of major GC" };
    let mut arguments = vec![bean, milliseconds(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()).into()];
    for text in [collector.name(), action, record.cause()] {
        arguments.push(string::new(thread, text)?.into());
    }
    arguments.push(info.into());
    NOTIFY.call(thread, &arguments).map(drop)
}
