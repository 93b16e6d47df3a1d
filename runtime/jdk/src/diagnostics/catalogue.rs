//! The diagnostic commands, under HotSpot's names.

use std::ffi::{CStr, OsStr};
use std::path::Path;

use rjvm_heap::layout::KIB;
use rjvm_vm::exception::{Exception, Result};
use rjvm_vm::known::KnownMethod;
use rjvm_vm::objects::{Value, string};
use rjvm_vm::threads::Thread;
use rjvm_vm::{gc, vm};

use super::command::Kind::{Optional, Required, Setting, Switch};
use super::command::{self, Arguments, Command, Kind, Parameter};
use super::{heap_dump, histogram, thread_dump};
use crate::classes::modules;
use crate::management::flags;
use crate::{VM_NAME, jvmti, release};

const SUPPORT: &str = "jdk/internal/vm/VMSupport";
static SYSTEM_PROPERTIES: KnownMethod = KnownMethod::new(SUPPORT, "serializePropertiesToByteArray", "()[B");
static AGENT_PROPERTIES: KnownMethod = KnownMethod::new(SUPPORT, "serializeAgentPropertiesToByteArray", "()[B");
static RUN_FINALIZATION: KnownMethod = KnownMethod::new("java/lang/System", "runFinalization", "()V");

const DUMPER: &str = "jdk/internal/vm/ThreadDumper";
static DUMP_THREADS: KnownMethod = KnownMethod::new(DUMPER, "dumpThreads", "(Ljava/lang/String;Z)[B");
static DUMP_THREADS_AS_JSON: KnownMethod = KnownMethod::new(DUMPER, "dumpThreadsToJson", "(Ljava/lang/String;Z)[B");

const AGENT: &str = "jdk/internal/agent/Agent";
static START_LOCAL_AGENT: KnownMethod = KnownMethod::new(AGENT, "startLocalManagementAgent", "()V");
static START_AGENT: KnownMethod = KnownMethod::new(AGENT, "startRemoteManagementAgent", "(Ljava/lang/String;)V");
static STOP_AGENT: KnownMethod = KnownMethod::new(AGENT, "stopRemoteManagementAgent", "()V");
static AGENT_STATUS: KnownMethod = KnownMethod::new(AGENT, "getManagementAgentStatus", "()Ljava/lang/String;");

const LOW: &CStr = c"Low";
const PAUSE: &CStr = c"Medium: all threads stop while their stacks are read";
const LONG_PAUSE: &CStr = c"High: all threads stop while the heap is walked";

const NO_COLLECTION: Parameter = parameter(c"-all", Switch, c"Do not collect first");
const ONE_THREAD: Parameter = parameter(c"-parallel", Setting, c"Accepted; one thread does the work");
const OVERWRITE: Parameter = parameter(c"-overwrite", Switch, c"Replace the file if it exists");

const fn parameter(name: &'static CStr, kind: Kind, description: &'static CStr) -> Parameter {
    Parameter { name, kind, description }
}

const fn command(
    [name, impact, description]: [&'static CStr; 3],
    parameters: &'static [Parameter],
    run: fn(&mut Thread, &Arguments) -> Result<String>,
) -> Command {
    Command { name, description, impact, parameters, is_only_for_tools: false, run }
}

impl Command {
    const fn only_for_tools(self) -> Self {
        Self { is_only_for_tools: true, ..self }
    }
}

pub(super) static COMMANDS: &[Command] = &[
    command(
        [c"GC.class_histogram", LONG_PAUSE, c"Count the reachable objects and their bytes, by class."],
        &[NO_COLLECTION, ONE_THREAD],
        |thread, arguments| Ok(histogram::describe(thread, !arguments.is_on("-all"))),
    ),
    command(
        [c"GC.heap_dump", LONG_PAUSE, c"Write the reachable objects to an HPROF file."],
        &[
            parameter(c"filename", Required, c"The file to write"),
            parameter(c"-gz", Setting, c"Compress it with gzip, at a level from 1 to 9"),
            NO_COLLECTION,
            OVERWRITE,
            ONE_THREAD,
        ],
        dump_heap,
    )
    .only_for_tools(),
    command([c"GC.heap_info", LOW, c"Show how full the heap's spaces are."], &[], |_, _| Ok(heap_info())),
    command([c"GC.run", LONG_PAUSE, c"Collect the whole heap."], &[], |thread, _| {
        gc::collect_on_request(thread);
        Ok(String::new())
    }),
    command([c"GC.run_finalization", LOW, c"Run the pending finalizers."], &[], |thread, _| {
        RUN_FINALIZATION.call(thread, &[]).map(|_| String::new())
    }),
    command(
        [c"JVMTI.agent_load", LOW, c"Load a Java agent."],
        &[parameter(c"jar", Required, c"The agent"), parameter(c"options", Optional, c"For its agentmain")],
        load_named_agent,
    )
    .only_for_tools(),
    command(
        [c"ManagementAgent.start", LOW, c"Start the JMX agent for remote clients."],
        &[
            parameter(c"config.file", Setting, c"As -Dcom.sun.management.config.file"),
            parameter(c"jmxremote.", Setting, c"As -Dcom.sun.management.jmxremote.*"),
            parameter(c"jdp.", Setting, c"As -Dcom.sun.management.jdp.*"),
        ],
        |thread, arguments| {
            let settings = arguments.values.iter().map(|(name, value)| format!("com.sun.management.{name}={value}"));
            let settings = string::new(thread, &settings.collect::<Vec<_>>().join(","))?;
            call_management_agent(thread, &START_AGENT, &[settings.into()])
        },
    )
    .only_for_tools(),
    command([c"ManagementAgent.start_local", LOW, c"Start the JMX agent for local clients."], &[], |thread, _| {
        call_management_agent(thread, &START_LOCAL_AGENT, &[])
    })
    .only_for_tools(),
    command([c"ManagementAgent.status", LOW, c"Show the JMX agent's connectors."], &[], |thread, _| {
        call_management_agent(thread, &AGENT_STATUS, &[])
    })
    .only_for_tools(),
    command([c"ManagementAgent.stop", LOW, c"Stop the JMX agent for remote clients."], &[], |thread, _| {
        call_management_agent(thread, &STOP_AGENT, &[])
    })
    .only_for_tools(),
    command(
        [c"Thread.dump_to_file", PAUSE, c"Write all threads, virtual ones too, to a file. It needs JDK 21."],
        &[
            parameter(c"filepath", Required, c"The file to write"),
            parameter(c"-format", Setting, c"plain or json"),
            OVERWRITE,
        ],
        dump_threads,
    )
    .only_for_tools(),
    command(
        [c"Thread.print", PAUSE, c"Show the platform threads with their stacks, and any deadlocks."],
        &[
            parameter(c"-l", Switch, c"Also show java.util.concurrent locks"),
            parameter(c"-e", Switch, c"Accepted; there is no more to show"),
        ],
        |thread, arguments| Ok(thread_dump::describe_all(thread, arguments.is_on("-l"))),
    ),
    command([c"VM.command_line", LOW, c"Show how the VM was started."], &[], |_, _| Ok(command_line())),
    command(
        [c"VM.flags", LOW, c"Show the flags that were set."],
        &[parameter(c"-all", Switch, c"Show every flag that has a meaning here")],
        |_, arguments| {
            let (is_all, separator) = if arguments.is_on("-all") { (true, "\n") } else { (false, " ") };
            let shown = flags::all().iter().filter(|flag| is_all || flag.is_notable()).map(ToString::to_string);
            Ok(shown.collect::<Vec<_>>().join(separator) + "\n")
        },
    ),
    command(
        [c"VM.set_flag", LOW, c"Change a flag."],
        &[parameter(c"name", Required, c"The flag"), parameter(c"value", Required, c"Its new value")],
        |thread, arguments| {
            flags::set_from_text(thread, arguments.required("name"), arguments.required("value"))
                .map(|()| String::new())
        },
    ),
    command([c"VM.system_properties", LOW, c"Show the system properties."], &[], |thread, _| system_properties(thread)),
    command([c"VM.uptime", LOW, c"Show how long the VM has run."], &[], |_, _| {
        Ok(format!("{:.3} s\n", vm().started.elapsed().as_secs_f64()))
    }),
    command([c"VM.version", LOW, c"Show the versions of the VM and of the JDK."], &[], |_, _| {
        let version = &vm().options.jdk.version;
        Ok(format!("{VM_NAME} version {version}\nJDK {}\n", version.split(['+', '-']).next().unwrap_or(version)))
    }),
    command(
        [c"help", LOW, c"List the commands, or explain one."],
        &[parameter(c"command", Optional, c"Its name")],
        help,
    ),
];

fn help(thread: &mut Thread, arguments: &Arguments) -> Result<String> {
    if let Some(name) = arguments.get("command") {
        return command::find(thread, arguments.caller, name).map(Command::help);
    }
    let names: Vec<_> = command::all(arguments.caller).map(|command| command::text(command.name)).collect();
    Ok(format!("The following commands are available:\n{}\n\n'help <command>' explains one.\n", names.join("\n")))
}

fn heap_info() -> String {
    let heap = vm().heap.statistics();
    let spaces = [("heap", heap.total()), (" eden", heap.eden), (" survivor", heap.survivor), (" old", heap.old)];
    let line = |(name, space): (&str, rjvm_heap::PoolUsage)| {
        format!("{name:<10} total {}K, used {}K, max {}K\n", space.committed / KIB, space.used / KIB, space.max / KIB)
    };
    spaces.map(line).concat()
}

fn command_line() -> String {
    let options = &vm().options;
    let [command, class_path] =
        ["sun.java.command", "java.class.path"].map(|name| options.property(name).unwrap_or_default().display());
    format!(
        "VM Arguments:\njvm_args: {}\njava_command: {command}\njava_class_path (initial): {class_path}\n",
        options.input_arguments.join(OsStr::new(" ")).display()
    )
}

/// The text in the `byte[]` that a method returns.
fn text_from(thread: &mut Thread, method: &KnownMethod, arguments: &[Value]) -> Result<String> {
    let bytes = method.call(thread, arguments)?.object();
    Ok(bytes.map(|bytes| String::from_utf8_lossy(bytes.elements(thread)).into_owned()).unwrap_or_default())
}

pub(super) fn system_properties(thread: &mut Thread) -> Result<String> {
    text_from(thread, &SYSTEM_PROPERTIES, &[])
}

pub(super) fn agent_properties(thread: &mut Thread) -> Result<String> {
    text_from(thread, &AGENT_PROPERTIES, &[])
}

pub(super) fn compression_level(thread: &mut Thread, level: Option<&str>) -> Result<Option<u32>> {
    let mut parse = |level: &str| {
        let message = format!("Compression level out of range (1-9): {level}");
        let level = level.parse().ok().filter(|level| (1..=9).contains(level));
        level.ok_or_else(|| thread.throw(Exception::IllegalArgumentException, message))
    };
    level.map(&mut parse).transpose()
}

fn dump_heap(thread: &mut Thread, arguments: &Arguments) -> Result<String> {
    let options = heap_dump::Options {
        collects: !arguments.is_on("-all"),
        compression: compression_level(thread, arguments.get("-gz"))?,
        overwrites: arguments.is_on("-overwrite"),
    };
    Ok(heap_dump::write_and_report(
        thread,
        &heap_dump::with_process_id(Path::new(arguments.required("filename"))),
        options,
    ))
}

fn dump_threads(thread: &mut Thread, arguments: &Arguments) -> Result<String> {
    let dump = match arguments.get("-format") {
        _ if !release::has_thread_dumper() => Err("Thread.dump_to_file needs JDK 21 or later"),
        None | Some("plain") => Ok(&DUMP_THREADS),
        Some("json") => Ok(&DUMP_THREADS_AS_JSON),
        Some(_) => Err("-format is plain or json"),
    };
    let dump = dump.map_err(|message| thread.throw(Exception::IllegalArgumentException, message))?;
    let path = string::new(thread, arguments.required("filepath"))?;
    text_from(thread, dump, &[path.into(), arguments.is_on("-overwrite").into()])
}

fn call_management_agent(thread: &mut Thread, method: &KnownMethod, arguments: &[Value]) -> Result<String> {
    modules::load(thread, "jdk.management.agent")?;
    Ok(match method.call(thread, arguments)? {
        Value::Object(Some(text)) => string::to_string(thread, text),
        _ => String::new(),
    })
}

fn load_named_agent(thread: &mut Thread, arguments: &Arguments) -> Result<String> {
    let jar = arguments.required("jar");
    let agent = arguments.get("options").map_or(jar.to_owned(), |options| format!("{jar}={options}"));
    load_agent(thread, if jar.ends_with(".jar") { "instrument" } else { jar }, agent.as_ref())
}

/// The attach API takes any reply but a return code for the reason of a failure.
pub(super) fn load_agent(thread: &mut Thread, library: &str, options: &OsStr) -> Result<String> {
    if vm().options.attach.loads_agents == Some(false) {
        return Ok("Dynamic agent loading is turned off by -XX:-EnableDynamicAgentLoading\n".into());
    }
    if library != "instrument" {
        return Ok(format!("{library} was not loaded: rjvm-jit runs Java agents, but no native JVMTI agents\n"));
    }
    modules::load(thread, "java.instrument")?;
    Ok(jvmti::load_agent(thread, options).map_or_else(|reason| reason, |code| format!("return code: {code}")) + "\n")
}
