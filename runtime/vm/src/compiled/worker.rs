//! The compiler's thread.

use std::mem::offset_of;
use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use rjvm_heap::layout::{MIB, YOUNG_START_REFERENCE};
use rjvm_jit_compiler::{ClassLayout, CompileError, CompiledCode, Compiler, Inspection, Layout, Request, ThreadLayout};

use super::answers::{MAX_INLINE_ALLOCATION, VmAnswers, method_id};
use super::constants::Objects;
use super::install::{self, Refusal};
use super::queue::{self, Task};
use super::report::{self, Event};
use super::{call_sites, inspection, policy};
use crate::metadata::{ClassData, MethodData};
use crate::objects::mirror;
use crate::threads::{DEFAULT_STACK_SIZE, LockStack, Thread};
use crate::{REFERENT, fatal, vm};

/// A panic on this thread leaves one method interpreted, and must not end the process.
pub const THREAD_NAME: &str = "compiler";

/// Inlining recurses.
const STACK_SIZE: usize = 16 * MIB;

/// `FIRST-LAST`: only the compilations with these numbers are made. For finding a wrong one by bisection.
const RANGE_VARIABLE: &str = "RJVM_COMPILE_RANGE";

pub(super) fn spawn() {
    let spawned = std::thread::Builder::new().name(THREAD_NAME.into()).stack_size(STACK_SIZE).spawn(serve);
    spawned.unwrap_or_else(|error| fatal(format_args!("cannot start the compiler's thread: {error}")));
}

fn serve() {
    let thread = Thread::attach(DEFAULT_STACK_SIZE, Default::default())
        .unwrap_or_else(|error| fatal(format_args!("cannot attach the compiler's thread: {error}")));
    thread.enter_safe_state();
    let (mut worker, wanted) = (Worker { thread, compiler: new_compiler() }, wanted_numbers());
    for number in 1.. {
        let task = queue::take();
        let _versions = super::versions::keep();
        if wanted.contains(&number) && task.body.method.existing_body() == Some(task.body) {
            worker.run(task, number);
        } else {
            policy::note_declined(task.body);
        }
        queue::finish(task);
    }
}

fn wanted_numbers() -> RangeInclusive<u32> {
    let Ok(text) = std::env::var(RANGE_VARIABLE) else { return 0..=u32::MAX };
    let range = text.split_once('-').and_then(|(first, last)| Some(first.parse().ok()?..=last.parse().ok()?));
    range.unwrap_or_else(|| fatal(format_args!("{RANGE_VARIABLE} must be two numbers, such as 1-500")))
}

fn new_compiler() -> Compiler {
    Compiler::new(layout()).unwrap_or_else(|error| fatal(format_args!("{error}; -Xint runs without the compiler")))
}

fn layout() -> Layout {
    macro_rules! offset {
        ($type:ty, $($field:tt)+) => { offset_of!($type, $($field)+) as i32 };
    }
    Layout {
        thread: ThreadLayout {
            alloc_top: offset!(Thread, mutator.alloc_top),
            alloc_end: offset!(Thread, mutator.alloc_end),
            stack_limit: offset!(Thread, stack_limit),
            callee: offset!(Thread, callee),
            pending_exception: offset!(Thread, pending_exception),
            current_thread: offset!(Thread, current_thread),
            carrier_thread: offset!(Thread, carrier_thread),
            lock_top: offset!(Thread, locks.top),
            lock_stack: offset!(Thread, locks.entries),
            extra_arguments: offset!(Thread, arguments),
        },
        class: ClassLayout {
            supers: offset!(ClassData, display),
            mirror: offset!(ClassData, mirror),
            component: offset!(ClassData, component),
            array_class: offset!(ClassData, state.array_class),
            lookup: offset!(ClassData, state.lookup),
            vtable: ClassData::VTABLE_OFFSET as i32,
        },
        method_entry: offset!(MethodData, entry),
        mirror_class: mirror::CLASS_ID.offset() as i32,
        reference_referent: REFERENT.offset() as i32,
        young_start: YOUNG_START_REFERENCE,
        lock_stack_capacity: LockStack::CAPACITY as u32,
        max_inline_array_bytes: MAX_INLINE_ALLOCATION,
        // Or as good as young: see `helpers::new_instance`.
        new_instances_are_young: true,
    }
}

struct Worker {
    /// In the safe state between tasks.
    thread: &'static mut Thread,
    compiler: Compiler,
}

impl Worker {
    fn run(&mut self, task: Task, number: u32) {
        let (started, objects) = (Instant::now(), Objects::default());
        let mut inspection = inspection::begin(task, number);
        let compiled = self.compile(task, &objects, inspection.as_mut());
        let mut kept = Vec::new();

        // No world stops during an installation, so no code becomes invalid in its course.
        self.thread.leave_safe_state();
        let bytecode_size = compiled.as_ref().map_or(0, |compiled| compiled.bytecode_size);
        let installed = compiled.map_err(Refusal::Compiler).and_then(|mut compiled| {
            let needed = install::objects_needed(&mut compiled);
            install::install(self.thread, task, number, compiled, self.compiler.isa()).inspect(|_| kept = needed)
        });
        if let (Some(inspection), Ok(code)) = (&mut inspection, &installed) {
            inspection.add_installed(code.start, &call_sites::copy_of(*code));
        }
        objects.release_all_but(&kept);
        self.thread.enter_safe_state();
        inspection.iter().for_each(inspection::show);

        let time = started.elapsed();
        report::add_time(time);
        match installed {
            Ok(code) => {
                let event = if task.loop_entry.is_some() { Event::CompiledLoop } else { Event::Compiled };
                event.note(format_args!("{code}: {bytecode_size} bytes to {} in {time:.1?}", code.size));
            }
            Err(refusal @ Refusal::Outdated) => {
                policy::note_broken_fact(task.body);
                Event::Discarded.note(format_args!("#{number} {task}: {refusal}"));
            }
            Err(refusal) => {
                policy::note_declined(task.body);
                let is_size = matches!(refusal, Refusal::Compiler(CompileError::TooLarge));
                (if is_size { Event::Declined } else { Event::Failed })
                    .note(format_args!("#{number} {task}: {refusal}"));
            }
        }
    }

    fn compile(
        &mut self,
        task: Task,
        objects: &Objects,
        inspection: Option<&mut Inspection>,
    ) -> Result<CompiledCode, CompileError> {
        let (options, method) = (&vm().options, task.body.method);
        let request = Request {
            osr_entry: task.loop_entry,
            stress_seed: options.stress.deopt.then_some(options.stress.seed),
            ..Request::new(method_id(method))
        };
        let answers = VmAnswers::new(self.thread, objects, task.body);
        let compile = || match inspection {
            Some(inspection) => self.compiler.compile_inspected(&answers, &request, inspection),
            None => self.compiler.compile(&answers, &request),
        };
        catch_unwind(AssertUnwindSafe(compile)).unwrap_or_else(|_| {
            eprintln!("rjvm-jit: the compiler panicked on {task}, which stays interpreted");
            self.compiler = new_compiler();
            Err(CompileError::Backend("it panicked".into()))
        })
    }
}
