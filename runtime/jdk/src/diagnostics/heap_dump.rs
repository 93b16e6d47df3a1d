//! Writing the reachable objects, their classes and the threads' stacks as an HPROF file. An id is an address.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use flate2::Compression;
use flate2::write::GzEncoder;
use rjvm_classfile::BasicType;
use rjvm_heap::layout::ARRAY_ELEMENTS_OFFSET;
use rjvm_heap::{ObjectRef, Slot};
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::metadata::{Class, Field, Symbol};
use rjvm_vm::objects::{self, Handle, Strength, mirror, string};
use rjvm_vm::threads::{Thread, World};
use rjvm_vm::unloading::{is_keeper, visible_form};
use rjvm_vm::{backtrace, gc, known};
use rustc_hash::{FxHashMap, FxHashSet};

use super::hprof::{Bytes, HeapTag, Tag, Writer, code_and_size};
use crate::management::flags::{self, Setting};
use crate::system::crash;
use crate::system::threads::snapshot;

/// The serial number of the trace that stands for an unknown place of allocation. Those of threads follow it.
const EMPTY_TRACE: u32 = 1;
const UNKNOWN_FRAME: u32 = u32::MAX;
const NO_LINE: i32 = -1;
const NATIVE_LINE: i32 = -3;

#[derive(Clone, Copy, Default)]
pub(super) struct Options {
    /// Clears weak references first.
    pub collects: bool,
    pub compression: Option<u32>,
    pub overwrites: bool,
}

/// `HotSpotDiagnosticMXBean.dumpHeap`.
pub fn dump_for_bean(thread: &mut Thread, path: Handle, collects: bool) -> Result<i32> {
    let path = string::to_string(thread, path);
    let written = write(thread, Path::new(&path), Options { collects, ..Options::default() });
    written.map(|()| 0).map_err(|error| thread.throw(Exception::IOException, reason(&error)))
}

/// At the first `OutOfMemoryError`, if the flags ask for it.
pub fn dump_on_exhaustion(thread: &mut Thread, message: &str) {
    let [is_wanted, path] =
        [flags::DUMPS_HEAP, flags::HEAP_DUMP_PATH].map(|name| flags::find(name).map(|flag| flag.setting()));
    let (Some(Setting::Switch(true)), Some(Setting::Text(path))) = (is_wanted, path) else { return };
    let mut path = PathBuf::from(path);
    if path.as_os_str().is_empty() || path.is_dir() {
        path.push("java_pid%p.hprof");
    }
    crash::print(format_args!("java.lang.OutOfMemoryError: {message}"));
    crash::print(write_and_report(thread, &with_process_id(&path), Options::default()).trim_end());
}

pub(super) fn with_process_id(path: &Path) -> PathBuf {
    path.to_string_lossy().replace("%p", &std::process::id().to_string()).into()
}

/// As C's `strerror` words it.
fn reason(error: &io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_owned()
}

pub(super) fn write_and_report(thread: &mut Thread, path: &Path, options: Options) -> String {
    let started = Instant::now();
    let outcome = match write(thread, path, options).and_then(|()| fs::metadata(path)) {
        Ok(file) => {
            format!("Heap dump file created [{} bytes in {:.3} secs]", file.len(), started.elapsed().as_secs_f64())
        }
        Err(error) => format!("Unable to create {}: {}", path.display(), reason(&error)),
    };
    format!("Dumping heap to {} ...\n{outcome}\n", path.display())
}

fn write(thread: &mut Thread, path: &Path, options: Options) -> io::Result<()> {
    // The heap holds the program's secrets.
    let mut opening = File::options();
    opening.write(true).mode(0o600).create(true).truncate(true).create_new(!options.overwrites);
    let file = thread.blocking(|| opening.open(path))?;
    if options.collects {
        gc::collect_on_request(thread);
    }
    thread.stop_the_world(|world| match options.compression {
        Some(level) => Dump::write(world, GzEncoder::new(file, Compression::new(level)))?.finish().map(drop),
        None => Dump::write(world, file).map(drop),
    })
}

struct Dump<W: Write> {
    writer: Writer<BufWriter<W>>,
    /// Their serial numbers.
    classes: FxHashMap<Class, u32>,
    texts: FxHashSet<Symbol>,
}

fn id_of(object: Option<ObjectRef>) -> usize {
    let visible = |object| if is_keeper(object) { visible_form(object).first().copied() } else { Some(object) };
    object.and_then(visible).map_or(0, ObjectRef::address)
}

fn class_id(class: Class) -> usize {
    class.mirror_ref().address()
}

/// The bits of the value at an offset in an object, or the id of the object that it refers to.
fn value_at(object: ObjectRef, offset: usize, basic_type: BasicType) -> u64 {
    let address = object.address() + offset;
    // SAFETY: the object has a value of that type there, and the world is stopped.
    unsafe {
        match basic_type.size() {
            _ if basic_type == BasicType::Reference => id_of(object.slot(offset).load()) as u64,
            1 => (address as *const u8).read().into(),
            2 => (address as *const u16).read().into(),
            4 => (address as *const u32).read().into(),
            _ => (address as *const u64).read(),
        }
    }
}

fn referents(for_each_slot: impl FnOnce(&mut dyn FnMut(Slot))) -> Vec<ObjectRef> {
    let mut objects = Vec::new();
    for_each_slot(&mut |slot| objects.extend(slot.load()));
    // A frame of a class keeps that class, and so does a dependence on it.
    objects.into_iter().flat_map(visible_form).collect()
}

fn instance_fields(class: Class) -> impl Iterator<Item = Field> + Clone {
    class.fields.ids().filter(|field| !field.is_static())
}

impl<W: Write> Dump<W> {
    fn write(world: &mut World<'_>, output: W) -> io::Result<W> {
        let (primitives, classes): (Vec<_>, Vec<_>) =
            rjvm_vm::loading::all_classes().into_iter().partition(|class| class.is_primitive());
        let writer = Writer::new(BufWriter::new(output))?;
        let mut dump =
            Self { writer, classes: classes.iter().copied().zip(1..).collect(), texts: FxHashSet::default() };
        dump.writer.record(Tag::Trace, Bytes::default().u32(EMPTY_TRACE).u32(0).u32(0))?;
        classes.iter().try_for_each(|&class| dump.announce(class))?;
        dump.write_traces(world)?;

        classes.iter().try_for_each(|&class| dump.write_class(class))?;
        primitives.iter().try_for_each(|class| dump.write_object(class.mirror_ref()))?;
        let mut outcome = Ok(());
        world.for_each_object(|object| {
            if outcome.is_ok() {
                outcome = dump.write_object(object);
            }
        });
        outcome?;
        dump.write_roots(world, &classes)?;
        dump.writer.finish()?.into_inner().map_err(io::IntoInnerError::into_error)
    }

    /// Its id. All texts must come before the first segment.
    fn text(&mut self, text: Symbol) -> io::Result<usize> {
        let id = text.bytes().as_ptr().addr();
        if self.texts.insert(text) {
            self.writer.record(Tag::Text, Bytes::default().id(id).bytes(&text))?;
        }
        Ok(id)
    }

    /// The static fields of a class, and what else its mirror holds on to, under names that no field can have.
    fn statics(class: Class) -> impl Iterator<Item = (Symbol, Field)> {
        let is_set = move |field: &Field| {
            field.basic_type == BasicType::Reference && class.mirror_ref().slot(field.offset as usize).load().is_some()
        };
        let in_mirror = instance_fields(known::CLASS.loaded()).filter(is_set);
        let declared = class.fields.ids().filter(|field| field.is_static()).map(|field| (field.name, field));
        declared.chain(in_mirror.map(|field| (Symbol::new(format!("<{}>", field.name)), field)))
    }

    fn announce(&mut self, class: Class) -> io::Result<()> {
        for name in Self::statics(class).map(|(name, _)| name).chain(instance_fields(class).map(|field| field.name)) {
            self.text(name)?;
        }
        let (serial, name) = (self.classes[&class], self.text(class.name)?);
        self.writer.record(Tag::LoadClass, Bytes::default().u32(serial).id(class_id(class)).u32(EMPTY_TRACE).id(name))
    }

    fn write_traces(&mut self, world: &mut World<'_>) -> io::Result<()> {
        let mut frame_id = 0;
        for (serial, thread) in (1..).zip(world.threads().filter(|thread| thread.carrier_ref().is_some())) {
            let frames = snapshot::visible_frames(thread, backtrace::MAX_DEPTH);
            let mut trace = Bytes::default();
            trace.u32(EMPTY_TRACE + serial).u32(serial).u32(frames.len() as u32);
            for frame in frames {
                let (method, source) = (frame.method(), frame.body.pool.attributes().source_file());
                let line = if method.is_native() { NATIVE_LINE } else { frame.line().map_or(NO_LINE, i32::from) };
                frame_id += 1;
                let mut record = Bytes::default();
                record.id(frame_id);
                for text in [method.name, method.descriptor, Symbol::new(source.unwrap_or(b"Unknown Source"))] {
                    record.id(self.text(text)?);
                }
                self.writer.record(Tag::Frame, record.u32(self.classes[&method.class]).u32(line as u32))?;
                trace.id(frame_id);
            }
            self.writer.record(Tag::Trace, &trace)?;
        }
        Ok(())
    }

    fn write_class(&mut self, class: Class) -> io::Result<()> {
        let name = |text: Symbol| text.bytes().as_ptr().addr();
        let held = |field: &known::KnownField| id_of(class.mirror_ref().slot(field.offset()).load());
        let (statics, fields) = (Self::statics(class).collect::<Vec<_>>(), instance_fields(class));
        let entry = self.writer.entry(HeapTag::Class)?;
        entry.id(class_id(class)).u32(EMPTY_TRACE).id(class.superclass.map_or(0, class_id));
        entry.id(held(&mirror::CLASS_LOADER)).id(held(&mirror::SIGNERS)).id(held(&mirror::PROTECTION_DOMAIN));
        // Two ids are reserved, and no entry of the constant pool is listed.
        entry.id(0).id(0).u32(if class.is_array() { 0 } else { class.shape.instance_size }).u16(0).u16(statics.len());
        for (text, field) in statics {
            let (code, size) = code_and_size(field.basic_type);
            entry
                .id(name(text))
                .u8(code)
                .number(value_at(class.mirror_ref(), field.offset as usize, field.basic_type), size);
        }
        entry.u16(fields.clone().count());
        fields.for_each(|field| _ = entry.id(name(field.name)).u8(code_and_size(field.basic_type).0));
        Ok(())
    }

    fn write_object(&mut self, object: ObjectRef) -> io::Result<()> {
        let class = Class::of(object);
        let Some(element) = class.element_type() else {
            let fields =
                || class.ancestry().flat_map(instance_fields).map(|field| (field, code_and_size(field.basic_type).1));
            let entry = self.writer.entry(HeapTag::Instance)?;
            entry.id(object.address()).u32(EMPTY_TRACE).id(class_id(class));
            entry.u32(fields().map(|(_, size)| size as u32).sum());
            for (field, size) in fields() {
                entry.number(value_at(object, field.offset as usize, field.basic_type), size);
            }
            return Ok(());
        };
        let ((code, size), is_primitive) = (code_and_size(element), element != BasicType::Reference);
        let length = (object.array_length() as usize).min(Writer::<W>::capacity(size));
        let entry = self.writer.entry(if is_primitive { HeapTag::PrimitiveArray } else { HeapTag::ObjectArray })?;
        entry.id(object.address()).u32(EMPTY_TRACE).u32(length as u32);
        _ = if is_primitive { entry.u8(code) } else { entry.id(class_id(class)) };
        let offsets = (0..length).map(|index| ARRAY_ELEMENTS_OFFSET + index * element.size());
        self.writer.elements(size, offsets.map(|offset| value_at(object, offset, element)))
    }

    fn write_roots(&mut self, world: &mut World<'_>, classes: &[Class]) -> io::Result<()> {
        for (serial, thread) in (1..).zip(world.threads().filter(|thread| thread.carrier_ref().is_some())) {
            self.writer
                .entry(HeapTag::ThreadRoot)?
                .id(id_of(thread.carrier_ref()))
                .u32(serial)
                .u32(EMPTY_TRACE + serial);
            for object in referents(|visit| thread.for_each_slot(visit)) {
                self.writer.entry(HeapTag::FrameRoot)?.id(object.address()).u32(serial).u32(UNKNOWN_FRAME);
            }
        }
        for object in referents(|visit| objects::for_each_root(Strength::Strong, visit)) {
            self.writer.entry(HeapTag::GlobalRoot)?.id(object.address()).id(0);
        }
        classes
            .iter()
            .filter(|class| class.cohort().is_none())
            .try_for_each(|&class| self.writer.entry(HeapTag::ClassRoot).map(|entry| _ = entry.id(class_id(class))))
    }
}
