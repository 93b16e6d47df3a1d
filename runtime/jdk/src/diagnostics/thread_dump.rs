//! The thread dump of `jstack` and `SIGQUIT`, in the form that HotSpot's analysers read.

use std::fmt::{self, Write};

use rjvm_classfile::mutf8;
use rjvm_vm::metadata::Class;
use rjvm_vm::objects::Handle;
use rjvm_vm::stack::JavaFrame;
use rjvm_vm::threads::{Status, Thread};
use rjvm_vm::{backtrace, known, log, vm};

use crate::classes::modules;
use crate::management::thread_state::{self, Detail, ThreadState};
use crate::management::thread_usage;
use crate::system::properties;
use crate::system::threads::{self, name_of};

pub(super) fn describe_all(thread: &mut Thread, synchronizers: bool) -> String {
    let states =
        thread_state::capture_all(thread, Detail { depth: backtrace::MAX_DEPTH, monitors: true, synchronizers });
    // Nothing below is a safepoint, so an object has one address throughout.
    let mut dump = Dump { thread, text: String::new() };
    dump.write(&states, synchronizers).expect("a string takes any text");
    dump.text
}

struct Dump<'a> {
    thread: &'a mut Thread,
    text: String,
}

impl Dump<'_> {
    fn write(&mut self, states: &[ThreadState], synchronizers: bool) -> fmt::Result {
        let (version, mode) = (&vm().options.jdk.version, properties::mode_name(&vm().options));
        writeln!(self.text, "{}\nFull thread dump {} ({version} {mode}):\n", log::local_time(), properties::VM_NAME)?;
        for state in states {
            self.write_heading(state)?;
            self.write_stack(state)?;
            if synchronizers {
                let owned: Vec<_> = state.synchronizers.iter().map(|&object| describe_object(object)).collect();
                let owned = if owned.is_empty() { "None".into() } else { owned.join("\n\t- ") };
                writeln!(self.text, "\n   Locked ownable synchronizers:\n\t- {owned}")?;
            }
            writeln!(self.text)?;
        }
        let deadlocks = thread_state::deadlocks(states, false);
        deadlocks.iter().try_for_each(|cycle| self.write_deadlock(cycle))?;
        match deadlocks.len() {
            0 => Ok(()),
            1 => writeln!(self.text, "Found 1 deadlock.\n"),
            count => writeln!(self.text, "Found {count} deadlocks.\n"),
        }
    }

    fn write_heading(&mut self, state: &ThreadState) -> fmt::Result {
        let (activity, status) = match state.status {
            Status::New => ("allocated", "NEW"),
            Status::Terminated => ("zombie", "TERMINATED"),
            Status::Runnable => ("runnable", "RUNNABLE"),
            Status::Sleeping => ("waiting on condition", "TIMED_WAITING (sleeping)"),
            Status::Waiting => ("in Object.wait()", "WAITING (on object monitor)"),
            Status::TimedWaiting => ("in Object.wait()", "TIMED_WAITING (on object monitor)"),
            Status::Parked => ("waiting on condition", "WAITING (parking)"),
            Status::TimedParked => ("waiting on condition", "TIMED_WAITING (parking)"),
            Status::Blocked => ("waiting for monitor entry", "BLOCKED (on object monitor)"),
        };
        let (name, id) = (name_of(self.thread, state.object), thread_usage::id_of(state.object));
        let (is_daemon, priority) = threads::rank_of(self.thread, state.object);
        let (daemon, os_id) = (if is_daemon { " daemon" } else { "" }, state.os_id.unwrap_or(0));
        let cpu = thread_usage::read_cpu_clock(state.os_id, true).max(0) as f64 / 1e6;
        let address = state.object.raw().address();
        let (tag, os_id) = match crate::release::dumps_decimal_thread_ids() {
            true => (format!(" [{os_id}]"), os_id.to_string()),
            false => (String::new(), format!("{os_id:#x}")),
        };
        write!(self.text, "\"{name}\" #{id}{tag}{daemon} prio={priority} os_prio=0 cpu={cpu:.2}ms ")?;
        writeln!(self.text, "tid={address:#018x} nid={os_id} {activity}\n   java.lang.Thread.State: {status}")
    }

    fn write_stack(&mut self, state: &ThreadState) -> fmt::Result {
        let locked_at = |depth| state.monitors.iter().filter(move |&&(_, at)| at == depth).map(|&(object, _)| object);
        for (depth, &frame) in state.frames.iter().enumerate() {
            writeln!(self.text, "\tat {}", describe_frame(frame))?;
            if let Some(awaited) = state.awaited.filter(|_| depth == 0) {
                let relation = match state.status {
                    Status::Blocked => "waiting to lock",
                    _ if state.is_parked() => "parking to wait for ",
                    _ => "waiting on",
                };
                writeln!(self.text, "\t- {relation} {}", describe_object(awaited))?;
            }
            locked_at(Some(depth))
                .try_for_each(|object| writeln!(self.text, "\t- locked {}", describe_object(object)))?;
        }
        locked_at(None).try_for_each(|object| writeln!(self.text, "\t- locked {}", describe_object(object)))
    }

    fn write_deadlock(&mut self, cycle: &[&ThreadState]) -> fmt::Result {
        writeln!(self.text, "Found one Java-level deadlock:\n{}", "=".repeat(29))?;
        for state in cycle {
            let Some((awaited, owner)) = state.awaited.zip(state.owner) else { continue };
            let (address, class) = (awaited.raw().address(), awaited.class());
            let wait = match state.is_parked() {
                true => format!("for ownable synchronizer {address:#018x}, (a {class})"),
                false => format!("to lock monitor {address:#018x} (object {address:#018x}, a {class})"),
            };
            let [name, owner] = [state.object, owner].map(|object| name_of(self.thread, object));
            writeln!(self.text, "\"{name}\":\n  waiting {wait},\n  which is held by \"{owner}\"\n")?;
        }
        writeln!(self.text, "Java stack information for the threads listed above:\n{}", "=".repeat(51))?;
        for state in cycle {
            writeln!(self.text, "\"{}\":", name_of(self.thread, state.object))?;
            self.write_stack(state)?;
        }
        writeln!(self.text)
    }
}

fn describe_object(object: Handle) -> String {
    let subject =
        if known::CLASS.is(object.class()) { format!(" for {}", Class::from_mirror(object)) } else { String::new() };
    format!("<{:#018x}> (a {}{subject})", object.raw().address(), object.class())
}

fn describe_frame(frame: JavaFrame) -> String {
    let method = frame.method();
    let module = modules::describe(method.class.module).map(|module| module + "/").unwrap_or_default();
    let place = match (frame.body.pool.attributes().source_file().map(mutf8::to_string_lossy), frame.line()) {
        _ if method.is_native() => "Native Method".into(),
        (Some(file), Some(line)) => format!("{file}:{line}").into(),
        (file, _) => file.unwrap_or("Unknown Source".into()),
    };
    format!("{}.{}({module}{place})", method.class, method.name)
}
