//! The JDK's tools, looking at a running VM.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::common;
use crate::project::{Project, words};

/// `Stuck`, once it has its deadlock. It ends when it is dropped, which closes its input.
struct Target {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Target {
    fn start(project: &Project, options: &str) -> Self {
        let mut command = common::rjvm(&project.jdk);
        command.args(words(options)).args(["-cp", "agent", "Stuck"]).current_dir(project.path(""));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut target = Self { output: BufReader::new(process.stdout.take().unwrap()), process };
        target.read_through("stuck");
        target
    }

    fn read_through(&mut self, last_line: &str) -> String {
        let mut text = String::new();
        while text.lines().next_back() != Some(last_line) {
            assert_ne!(self.output.read_line(&mut text).unwrap(), 0, "no `{last_line}` in {text}");
        }
        text
    }

    fn socket(&self) -> PathBuf {
        format!("/tmp/.java_pid{}", self.process.id()).into()
    }

    fn reply_to(&self, request: &str) -> String {
        let (mut stream, mut reply) = (UnixStream::connect(self.socket()).unwrap(), String::new());
        stream.write_all(request.as_bytes()).unwrap();
        stream.shutdown(std::net::Shutdown::Write).unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply
    }

    fn end(mut self) {
        let socket = self.socket();
        assert!(self.process.wait().unwrap().success());
        assert!(!socket.exists());
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in {text}"));
}

const DEADLOCK: &[&str] = &[
    "java.lang.Thread.State: BLOCKED (on object monitor)\n\tat Stuck.lambda$main$",
    ")\n\t- locked <0x",
    "\"first\":\n  waiting for ownable synchronizer",
    "a java.util.ArrayList),\n  which is held by \"first\"",
    "Found 1 deadlock.",
];

#[test]
fn the_tools_find_and_inspect_a_vm() {
    for project in Project::on_each_jdk() {
        let target = Target::start(&project, "-Xmx77m -Dcolour=blue -Djava.rmi.server.hostname=127.0.0.1");
        let pid = target.process.id();
        assert_has(&project.tool("jstack", &format!("-l {pid}")), DEADLOCK);
        assert_eq!(fs::metadata(target.socket()).unwrap().permissions().mode() & 0o777, 0o600);
        assert_has(&project.tool("jps", "-v"), &[&format!("{pid} Stuck -Xmx77m")]);

        let commands = "VM.version\nVM.flags\nVM.system_properties\nGC.run\nGC.class_histogram\nGC.heap_dump a.hprof";
        project.write("commands", commands);
        let version = format!("version {}", project.jdk.version);
        let parts =
            [&version, "-XX:MaxHeapSize=80740352", "colour=blue", "1234           9872  Stuck\n", "file created"];
        assert_has(&project.tool("jcmd", &format!("{pid} -f commands")), &parts);
        assert!(project.read("a.hprof").starts_with(b"JAVA PROFILE 1.0.2\0"));

        project.agent_jar("late.jar", &["Agent-Class: Watcher"], &["Watcher.class"]);
        let mut inspector = common::jdk_tool(&project.jdk, "java");
        let seen =
            common::run(inspector.args(["-cp", "agent", "Inspector", &pid.to_string()]).current_dir(project.path("")));
        let parts = ["agentmain now", "Agent JAR not found", "no native JVMTI agents", "2 deadlocked"];
        assert_has(&(seen.stdout + &seen.stderr), &parts);
        target.end();
    }
}

#[test]
fn the_quit_signal_prints_the_threads() {
    let mut target = Target::start(&Project::on_newest_jdk(), "");
    assert!(
        Command::new("sh").args(["-c", &format!("kill -QUIT {}", target.process.id())]).status().unwrap().success()
    );
    assert_has(&target.read_through("Found 1 deadlock."), DEADLOCK);
    assert!(!target.socket().exists());
    target.end();
}

#[test]
fn bad_requests_are_refused_by_name() {
    let project = Project::on_newest_jdk();
    let target = Target::start(&project, "-XX:+StartAttachListener -XX:-EnableDynamicAgentLoading");
    while !target.socket().exists() {
        std::thread::yield_now();
    }
    assert_eq!(target.reply_to("7\0"), "101\n");
    assert_eq!(target.reply_to("1\0jcmd"), "");
    assert_has(&target.reply_to("1\0dance\0\0\0\0"), &["-1\n", "dance"]);
    assert_has(&target.reply_to("1\0jcmd\0JFR.start\0\0\0"), &["-1\n", "no Flight Recorder"]);
    assert_has(&target.reply_to("1\0load\0instrument\0false\0a.jar\0"), &["-XX:-EnableDynamicAgentLoading"]);
    assert_has(&target.reply_to("1\0jcmd\0GC.heap_dump agent/Stuck.class\0\0\0"), &["File exists"]);
    target.end();
}

#[test]
fn running_out_of_memory_dumps_the_heap() {
    let project = Project::on_newest_jdk();
    let outcome =
        project.rjvm("-Xmx16m -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=full.hprof -cp agent Stuck fill");
    assert_has(
        &outcome.stderr,
        &["Dumping heap to full.hprof", "Exception in thread \"main\" java.lang.OutOfMemoryError"],
    );
    assert!(project.read("full.hprof").len() > 8 << 20);
}
