//! The command line, as a user or a script meets it.

mod common;

use std::fs;
use std::path::Path;
use std::process::Command;

use common::Outcome;
use rjvm_vm::options::Jdk;
use tempfile::TempDir;

/// Prints its arguments and whatever `-Dshow=a,b` names.
const SHOW: &str = r#"package app;
public class Show {
    public static void main(String[] arguments) {
        System.out.println(String.join("|", arguments));
        for (String name : System.getProperty("show", "java.class.path,sun.java.command").split(",")) {
            System.out.println(name + "=" + System.getProperty(name));
        }
        Module module = Show.class.getModule();
        System.out.println(module.getName() + " " + Object.class.getModule().isOpen("java.lang", module));
        System.out.println("assertions " + Show.class.desiredAssertionStatus());
    }
}"#;

/// A folder with a space and other scripts in its name, in which both VMs are run.
struct Project {
    jdk: Jdk,
    folder: TempDir,
}

impl Project {
    fn empty(jdk: Jdk) -> Self {
        Self { jdk, folder: tempfile::Builder::new().prefix("my проект 计划 ").tempdir().unwrap() }
    }

    fn on_newest_jdk() -> Self {
        Self::empty(common::jdks().remove(0))
    }

    /// Has the module `app` in `classes` and in `lib/the app.jar`.
    fn built(jdk: Jdk) -> Self {
        let project = Self::empty(jdk);
        project.write("app/Show.java", SHOW);
        project.write("module-info.java", "module app {}");
        project.tool("javac", &["-d", "classes", "module-info.java", "app/Show.java"]);
        fs::create_dir(project.path().join("lib")).unwrap();
        project.tool("jar", &["-c", "-f", "lib/the app.jar", "-e", "app.Show", "-C", "classes", "."]);
        project
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn run(&self, mut command: Command, arguments: &[&str]) -> Outcome {
        common::run(command.args(arguments).current_dir(self.path()))
    }

    fn tool(&self, name: &str, arguments: &[&str]) {
        let outcome = self.run(common::jdk_tool(&self.jdk, name), arguments);
        assert_eq!(outcome.code(), Some(0), "{name}: {}", outcome.stderr);
    }

    fn rjvm(&self, arguments: &[&str]) -> Outcome {
        self.run(common::rjvm(&self.jdk), arguments)
    }

    #[track_caller]
    fn like_java_with(&self, variables: &[(&str, &str)], arguments: &[&str], status: i32) -> Outcome {
        let [java, ours] = [common::jdk_tool(&self.jdk, "java"), common::rjvm(&self.jdk)].map(|mut command| {
            command.envs(variables.iter().copied());
            self.run(command, arguments)
        });
        let context = format!("JDK {} {arguments:?}", self.jdk.release);
        assert_eq!(java.code(), Some(status), "HotSpot on {context}: {}", java.stderr);
        assert_eq!(ours.code(), Some(status), "{context}: {}\n{}", ours.ending(), ours.stderr);
        assert_eq!(ours.stdout, java.stdout, "{context}");
        ours
    }

    #[track_caller]
    fn succeeds_like_java(&self, arguments: &[&str]) {
        self.like_java_with(&[], arguments, 0);
    }

    #[track_caller]
    fn fails_like_java(&self, arguments: &[&str], message: &str) {
        let stderr = self.like_java_with(&[], arguments, 1).stderr;
        assert!(stderr.contains(message), "{arguments:?}: {stderr}");
    }
}

#[test]
fn runs_a_class_a_jar_and_a_module() {
    for project in common::jdks().into_iter().map(Project::built) {
        let jar = project.path().join("lib/the app.jar");
        project.succeeds_like_java(&["-cp", "classes", "app.Show", "-version", "", "two words", "@x", "ünï 字 😀"]);
        project.succeeds_like_java(&["-cp", "ignored", "-jar", "-ea", jar.to_str().unwrap(), "--help"]);
        project.succeeds_like_java(&["-p", "lib", "-m", "app", "one"]);
        project.succeeds_like_java(&[
            "-Dshow=jdk.module.main,jdk.module.path,java.class.path,sun.java.launcher",
            "--module-path=classes",
            "--add-opens",
            "java.base/java.lang=app",
            "--module=app/app.Show",
        ]);
    }
}

#[test]
fn reads_wildcards_variables_and_argument_files() {
    let project = Project::built(common::jdks().remove(0));
    project.succeeds_like_java(&["-cp", "absent:lib/*", "-ea", "-da:app...", "app/Show"]);
    project.like_java_with(&[("CLASSPATH", "lib/*")], &["-ea:app.Show", "app.Show"], 0);
    project.write("options", "# a comment\n-cp \"lib/the app.jar\"\n-Dshow=a '-Da=б\\tc' app.Show first\n");
    project.succeeds_like_java(&["-server", "-Xshare:auto", "-XX:+UseSerialGC", "@options", "@options"]);
}

#[test]
fn runs_a_source_file() {
    for project in common::jdks().into_iter().map(Project::empty) {
        project.write("app/Show.java", SHOW);
        project.succeeds_like_java(&["app/Show.java", "one", "два"]);
    }
}

#[test]
fn runs_a_script_with_the_source_option() {
    let project = Project::on_newest_jdk();
    project.write("script", "#!/bin/false\nclass S { public static void main(String[] a) { System.exit(a.length); } }");
    project.like_java_with(&[], &["--source", "17", "script", "a", "b", "c"], 3);
}

#[test]
fn names_what_cannot_be_run() {
    for project in common::jdks().into_iter().map(Project::empty) {
        project.write("damaged.jar", "not a jar");
        project.write("Junk.class", "not a class");
        project.fails_like_java(&["Absent"], "Could not find or load main class Absent");
        project.fails_like_java(&["Junk"], "ClassFormatError");
        project.fails_like_java(&["java.lang.Object"], "Main method not found in class java.lang.Object");
        project.fails_like_java(&["-jar", "absent.jar"], "absent.jar");
        project.fails_like_java(&["-jar", "damaged.jar"], "damaged.jar");
        project.like_java_with(&[], &["-m", "absent"], 1);
    }
}

#[test]
fn prints_the_version_where_build_tools_look() {
    for project in common::jdks().into_iter().map(Project::empty) {
        let release = project.jdk.release;
        let old = project.like_java_with(&[], &["-version"], 0).stderr;
        assert!(old.contains(&format!(" version \"{release}")) && old.contains("rjvm-jit"), "{old}");
        let new = project.rjvm(&["--version"]);
        let version = new.stdout.split_whitespace().nth(1).unwrap_or_default();
        assert!(new.code() == Some(0) && version.starts_with(&release.to_string()), "{new:?}");
    }
}

#[test]
fn prints_help() {
    let project = Project::on_newest_jdk();
    let (long, short, nothing) = (project.rjvm(&["--help"]), project.rjvm(&["-?"]), project.rjvm(&[]));
    assert!(long.stdout.starts_with("Usage: rjvm-jit") && long.stderr.is_empty(), "{long:?}");
    assert_eq!([long.code(), short.code(), nothing.code()], [Some(0), Some(0), Some(1)]);
    assert_eq!([&short.stderr, &nothing.stderr], [&long.stdout; 2]);
}

#[test]
fn refuses_bad_options_by_name() {
    let project = Project::on_newest_jdk();
    project.fails_like_java(&["-Xfoo", "Main"], "Unrecognized option: -Xfoo");
    project.fails_like_java(&["-XX:+Foo", "Main"], "Unrecognized VM option 'Foo'");
    project.fails_like_java(&["-Xmx1x", "Main"], "Invalid maximum heap size: -Xmx1x");
    project.fails_like_java(&["-cp"], "-cp requires class path specification");
    let too_large = project.rjvm(&["-Xmx32g", "Main"]);
    assert!(too_large.code() == Some(1) && too_large.stderr.contains("31 GiB"), "{too_large:?}");
}

#[test]
fn says_which_jdk_to_install() {
    let project = Project::on_newest_jdk();
    project.write("old/release", "JAVA_VERSION=\"11.0.2\"\n");
    for (home, reason) in [("absent", "is not a JDK"), ("old", "is JDK 11")] {
        let mut with_variable = common::rjvm(&project.jdk);
        with_variable.env("JAVA_HOME", home);
        for outcome in [project.run(with_variable, &["Main"]), project.rjvm(&["--java-home", home, "Main"])] {
            assert_eq!((outcome.code(), outcome.stdout.as_str()), (Some(1), ""));
            assert!(outcome.stderr.contains(reason) && outcome.stderr.contains("Install OpenJDK"), "{outcome:?}");
        }
    }
}

#[test]
fn stress_prints_its_seed() {
    let outcome = Project::on_newest_jdk().rjvm(&["--stress=deopt,seed=42", "--version"]);
    assert!(outcome.code() == Some(0) && outcome.stderr.contains("seed=42"), "{outcome:?}");
}
