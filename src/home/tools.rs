//! The JDK's tools other than `java`. Each is a main class in a module, and its command line becomes one of `java`'s.

use std::ffi::{OsStr, OsString};

use clap_lex::OsStrExt;
use rjvm_vm::options::Jdk;

use crate::class_path::expand_wildcards;
use crate::prefixed;

const ALL_MODULES: &[&str] = &["--add-modules=ALL-DEFAULT"];
const CONSOLE_OPTIONS: &[&str] = &[
    "--add-modules=ALL-DEFAULT",
    "--add-opens=java.base/java.io=jdk.jconsole",
    "-Djconsole.showOutputViewer",
    "-Djdk.attach.allowAttachSelf=true",
];

pub struct Tool {
    name: &'static str,
    main: &'static str,
    vm_options: &'static [&'static str],
    /// It has a class path of its own, whose wildcards are the launcher's to expand.
    has_class_path: bool,
    /// It builds images out of the files in `java.home`, and checks that those are as they were installed.
    pub copies_the_jdk: bool,
}

const fn tool(name: &'static str, main: &'static str) -> Tool {
    Tool { name, main, vm_options: &[], has_class_path: false, copies_the_jdk: false }
}

const fn reading_classes(name: &'static str, main: &'static str) -> Tool {
    Tool { has_class_path: true, ..tool(name, main) }
}

static TOOLS: &[Tool] = &[
    tool("jar", "jdk.jartool/sun.tools.jar.Main"),
    tool("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main"),
    Tool { vm_options: ALL_MODULES, ..reading_classes("javac", "jdk.compiler/com.sun.tools.javac.Main") },
    Tool { vm_options: ALL_MODULES, ..reading_classes("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main") },
    reading_classes("javap", "jdk.jdeps/com.sun.tools.javap.Main"),
    tool("jcmd", "jdk.jcmd/sun.tools.jcmd.JCmd"),
    Tool { vm_options: CONSOLE_OPTIONS, ..tool("jconsole", "jdk.jconsole/sun.tools.jconsole.JConsole") },
    tool("jdb", "jdk.jdi/com.sun.tools.example.debug.tty.TTY"),
    reading_classes("jdeprscan", "jdk.jdeps/com.sun.tools.jdeprscan.Main"),
    reading_classes("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main"),
    tool("jfr", "jdk.jfr/jdk.jfr.internal.tool.Main"),
    tool("jhsdb", "jdk.hotspot.agent/sun.jvm.hotspot.SALauncher"),
    tool("jimage", "jdk.jlink/jdk.tools.jimage.Main"),
    tool("jinfo", "jdk.jcmd/sun.tools.jinfo.JInfo"),
    Tool { vm_options: ALL_MODULES, copies_the_jdk: true, ..tool("jlink", "jdk.jlink/jdk.tools.jlink.internal.Main") },
    tool("jmap", "jdk.jcmd/sun.tools.jmap.JMap"),
    tool("jmod", "jdk.jlink/jdk.tools.jmod.Main"),
    reading_classes("jnativescan", "jdk.jdeps/com.sun.tools.jnativescan.Main"),
    Tool { copies_the_jdk: true, ..tool("jpackage", "jdk.jpackage/jdk.jpackage.main.Main") },
    tool("jps", "jdk.jcmd/sun.tools.jps.Jps"),
    Tool { vm_options: ALL_MODULES, ..tool("jrunscript", "java.scripting/com.sun.tools.script.shell.Main") },
    reading_classes("jshell", "jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider"),
    tool("jstack", "jdk.jcmd/sun.tools.jstack.JStack"),
    tool("jstat", "jdk.jcmd/sun.tools.jstat.Jstat"),
    tool("jstatd", "jdk.jstatd/sun.tools.jstatd.Jstatd"),
    tool("jwebserver", "jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer"),
    tool("keytool", "java.base/sun.security.tools.keytool.Main"),
    tool("rmiregistry", "java.rmi/sun.rmi.registry.RegistryImpl"),
    reading_classes("serialver", "jdk.compiler/sun.tools.serialver.SerialVer"),
];

impl Tool {
    pub fn named(name: &OsStr) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| name == tool.name)
    }

    /// What `java` would be given to run the tool. `-J<option>` is for the VM, wherever it stands.
    pub fn java_arguments(&self, typed: Vec<OsString>, class_path: Option<&OsStr>, jdk: &Jdk) -> Vec<OsString> {
        let mut line: Vec<OsString> = self.vm_options.iter().map(OsString::from).collect();
        line.push(prefixed("-Dapplication.home=", &jdk.home));
        line.extend(class_path.map(|path| prefixed("-Denv.class.path=", expand_wildcards(path))));
        if self.name == "rmiregistry" && jdk.release == 21 {
            line.push("-Djava.security.manager=allow".into());
        }
        let mut arguments = Vec::new();
        for argument in typed {
            match argument.strip_prefix("-J").filter(|option| !option.is_empty()) {
                Some(option) => line.push(option.to_owned()),
                None => arguments.push(self.expanded(argument, arguments.last())),
            }
        }
        // By default, jshell runs snippets in a second VM, which it controls as a debugger.
        let chooses_engine =
            |argument: &OsString| argument.starts_with("--execution") || argument.starts_with("-execution");
        if self.name == "jshell" && !arguments.iter().any(chooses_engine) {
            line.extend(options_for_snippets(&arguments));
            arguments.insert(0, "--execution=local".into());
        }
        line.extend(["-m".into(), self.main.into()]);
        line.extend(arguments);
        line
    }

    fn expanded(&self, argument: OsString, previous: Option<&OsString>) -> OsString {
        const JOINED: &str = "--class-path=";
        let is_class_path = |option: &OsString| ["-cp", "-classpath", "--class-path"].iter().any(|name| option == name);
        match argument.strip_prefix(JOINED) {
            _ if !self.has_class_path => argument,
            Some(path) => prefixed(JOINED, expand_wildcards(path)),
            None if previous.is_some_and(is_class_path) => expand_wildcards(&argument),
            None => argument,
        }
    }
}

/// Those of jshell's arguments that it would hand to the VM that runs the snippets.
fn options_for_snippets(arguments: &[OsString]) -> Vec<OsString> {
    const WITH_VALUE: [&str; 3] = ["--class-path", "--module-path", "--add-modules"];
    let is_shared = |name: &OsStr| WITH_VALUE.iter().any(|shared| name == *shared);
    let mut options = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        match word.strip_prefix("-R") {
            Some(option) if option.is_empty() => options.extend(words.next().cloned()),
            Some(option) => options.push(option.to_owned()),
            None if is_shared(word) => options.extend([word].into_iter().chain(words.next()).cloned()),
            None if word == "--enable-preview" || word.split_once("=").is_some_and(|(name, _)| is_shared(name)) => {
                options.push(word.clone());
            }
            None => {}
        }
    }
    options
}
