//! The compiler's thread.

use std::cell::Cell;
use std::ops::{RangeFrom, RangeInclusive};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use rjvm_heap::layout::MIB;
use rjvm_jit_compiler::{CompileError, CompiledCode, Compiler, Inspection, Request};

use super::answers::VmAnswers;
use super::code::Grade;
use super::constants::Objects;
use super::ids::method_id;
use super::install::{self, Origin, Refusal};
use super::layout::{layout, processor};
use super::queue::{self, Ending, Task, Work};
use super::report::{self, Event};
use super::reuse::{self, Notes};
use super::{bisection, call_sites, ending, inspection, policy, renewal, versions};
use crate::threads::{DEFAULT_STACK_SIZE, Thread};
use crate::{fatal, footprint, vm};

const THREAD_NAME: &str = "compiler";

thread_local! {
    static IS_COMPILING: Cell<bool> = const { Cell::new(false) };
}

/// Inlining recurses.
const STACK_SIZE: usize = 16 * MIB;

/// How often it looks after other things while it has nothing to compile.
const IDLE_TIME: Duration = Duration::from_millis(250);

/// A busy compiler's buffers are given back this often. They are as large as the largest method has needed.
const BUFFER_LIFE: Duration = Duration::from_secs(1);

/// Whether a panic here and now only leaves a method interpreted. A compilation changes nothing that others use, unlike
/// the rest of what its thread does.
pub fn survives_panic() -> bool {
    IS_COMPILING.get()
}

/// Says whether the system granted the thread.
pub(super) fn spawn() -> bool {
    std::thread::Builder::new().name(THREAD_NAME.into()).stack_size(STACK_SIZE).spawn(serve).is_ok()
}

fn serve() {
    let Ok(thread) = Thread::attach(DEFAULT_STACK_SIZE, Default::default()) else { return queue::abandon() };
    thread.enter_safe_state();
    footprint::file_pages::start_releasing();
    let wanted = bisection::wanted_numbers();
    let mut worker = Worker { thread, compiler: None, compiler_made: Instant::now(), numbers: 1.., wanted };
    loop {
        match queue::take(worker.patience()) {
            Work::Idle => worker.look_around(),
            Work::End(ending) => worker.end(ending),
            work => {
                let _versions = versions::keep();
                worker.run(work);
            }
        }
        if worker.compiler_made.elapsed() > BUFFER_LIFE {
            worker.release_buffers();
        }
    }
}

fn new_compiler() -> Compiler {
    Compiler::new(layout(), processor())
        .unwrap_or_else(|error| fatal(format_args!("{error}; -Xint runs without the compiler")))
}

struct Worker {
    /// In the safe state between tasks, until the VM ends.
    thread: &'static mut Thread,
    /// Kept only while there is work for it.
    compiler: Option<Compiler>,
    compiler_made: Instant,
    numbers: RangeFrom<u32>,
    wanted: RangeInclusive<u32>,
}

impl Worker {
    fn run(&mut self, work: Work) {
        match work {
            Work::Hot(task) => {
                let grade = policy::grade_for(task);
                if !policy::is_served(task, grade) {
                    self.make(task, grade);
                }
                queue::finish(task);
            }
            Work::Warm(body) => self.make(Task { body, loop_entry: None }, Grade::Provisional),
            Work::Idle | Work::End(_) => unreachable!("neither is a compilation"),
        }
    }

    /// How long it may be idle before it has to look around.
    fn patience(&self) -> Option<Duration> {
        let has_chores = self.compiler.is_some() || reuse::is_on();
        has_chores.then(|| if renewal::is_under_way() { renewal::STEP_PAUSE } else { IDLE_TIME })
    }

    fn look_around(&mut self) {
        self.thread.leave_safe_state();
        renewal::advance(self.thread);
        self.thread.enter_safe_state();
        if renewal::is_under_way() {
            return;
        }
        let versions = versions::keep();
        reuse::save_profiles();
        drop(versions);
        self.release_buffers();
    }

    fn release_buffers(&mut self) {
        if self.compiler.take().is_some() {
            footprint::trim_malloc();
        }
    }

    /// The program is over, so its other threads must not run on meanwhile.
    fn end(&mut self, Ending { least_heat, done }: Ending) -> ! {
        self.thread.leave_safe_state();
        self.thread.stop_the_world_for_good();
        let mut count = 0;
        while let Some((work, left)) = queue::take_last(least_heat) {
            ending::show_progress(count, left);
            self.run(work);
            count += 1;
        }
        ending::show_progress(count, 0);
        let _ = done.send(());
        loop {
            std::thread::park();
        }
    }

    fn make(&mut self, task: Task, grade: Grade) {
        let number = self.numbers.next().expect("the range has no end");
        if !self.wanted.contains(&number) || task.body.method.existing_body() != Some(task.body) {
            return policy::note_declined(task.body);
        }
        let (started, objects, was_safe) = (Instant::now(), Objects::default(), self.thread.is_in_safe_state());
        if !objects.hold(self.thread, task.body.method.class) {
            return;
        }
        let mut inspection = inspection::begin(task, number);
        let compile = || self.compile(task, grade, &objects, inspection.as_mut());
        let compiled = super::post_mortem::while_compiling(task.body.method, compile);

        // No world stops during an installation, so no code becomes invalid in its course.
        if was_safe {
            self.thread.leave_safe_state();
        }
        let sizes = compiled.as_ref().map_or((0, 0), |(compiled, _)| (compiled.bytecode_size, compiled.bytes.len()));
        let installed = compiled.map_err(Refusal::Compiler).and_then(|(compiled, notes)| {
            reuse::save(task, grade, &compiled, &notes);
            if !policy::is_wanted_now(task, grade) {
                policy::note_made(task.body, grade);
                return Ok(None);
            }
            let isa = self.compiler.as_ref().expect("it has just compiled").isa();
            let origin = Origin::Compiler { number, isa, used_saved_profile: notes.used_saved_profile };
            install::install(self.thread, task, grade, compiled, &objects, origin).map(Some)
        });
        if let (Some(inspection), Ok(Some(code))) = (&mut inspection, &installed) {
            inspection.add_installed(code.start, &call_sites::copy_of(*code));
        }
        objects.release();
        if was_safe {
            self.thread.enter_safe_state();
        }
        inspection.iter().for_each(inspection::show);

        let time = started.elapsed();
        report::add_time(time);
        let event = if task.loop_entry.is_some() { Event::CompiledLoop } else { Event::Compiled };
        let effort = format_args!("{} bytes to {} in {time:.1?}", sizes.0, sizes.1);
        match installed {
            Ok(Some(code)) => event.note(format_args!("{code}: {effort}")),
            Ok(None) => event.note(format_args!("#{number} {task} (for the cache): {effort}")),
            Err(refusal @ Refusal::Outdated) => {
                policy::note_broken_fact(task.body);
                Event::Discarded.note(format_args!("#{number} {task}: {refusal}"));
            }
            Err(refusal @ Refusal::NoRoom) => {
                policy::postpone(task.body);
                Event::Discarded.note(format_args!("#{number} {task}: {refusal}"));
            }
            Err(refusal) => {
                policy::note_uncompilable(task, grade);
                let is_size = matches!(refusal, Refusal::Compiler(CompileError::TooLarge));
                (if is_size { Event::Declined } else { Event::Failed })
                    .note(format_args!("#{number} {task}: {refusal}"));
            }
        }
    }

    fn compile(
        &mut self,
        task: Task,
        grade: Grade,
        objects: &Objects,
        inspection: Option<&mut Inspection>,
    ) -> Result<(CompiledCode, Notes), CompileError> {
        let (options, method) = (&vm().options, method_id(task.body.method));
        let request = Request {
            osr_entry: task.loop_entry,
            stress_seed: options.stress.deopt.then_some(options.stress.seed),
            ..if grade == Grade::Full { Request::new(method) } else { Request::provisional(method) }
        };
        let answers = VmAnswers::new(self.thread, objects, task.body, grade);
        let compiler = self.compiler.get_or_insert_with(|| {
            self.compiler_made = Instant::now();
            new_compiler()
        });
        let compile = || match inspection {
            Some(inspection) => compiler.compile_inspected(&answers, &request, inspection),
            None => compiler.compile(&answers, &request),
        };
        IS_COMPILING.set(true);
        let outcome = catch_unwind(AssertUnwindSafe(compile));
        IS_COMPILING.set(false);
        let compiled = outcome.unwrap_or_else(|_| {
            eprintln!("rjvm-jit: the compiler panicked on {task}, which stays interpreted");
            self.compiler = None;
            Err(CompileError::Backend("it panicked".into()))
        });
        Ok((compiled?, answers.into_notes()))
    }
}
