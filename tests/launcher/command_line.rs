//! Naming the program, where options come from, and what the launcher reports.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::jars::Jar;
use crate::project::{CLASSES, Project, words};

#[test]
fn what_follows_the_main_class_is_the_programs() {
    for project in Project::on_each_jdk() {
        project.like_java(&["-cp", "app", "app.Show", "-version", "", "two words", "@x", "-Xfoo", "ünï 字 😀"], 0);
        Jar::of_app(&project).write("lib/the app.jar");
        let jar = project.path("lib/the app.jar");
        project.like_java(&["-cp", "ignored", "-jar", "-ea", "-esa", jar.to_str().unwrap(), "--help"], 0);
    }
}

#[test]
fn arguments_are_in_the_locales_encoding() {
    for mut project in Project::on_each_jdk() {
        let line = [&b"-Dshow=a"[..], b"-Da=\xc3\xbc \xff", b"-cp", b"app", b"app.Show", b"\xe9t\xc3\xa9"];
        project.like_java(&line.map(OsStr::from_bytes), 0);
        project.set_variables(&[("LC_ALL", "C")]);
        // In this locale the JDK cannot name the project's own folder.
        let classes = CLASSES.join("app");
        project.like_java(&["-Dshow=a", "-Da=ü", "-cp", classes.to_str().unwrap(), "app.Show", "é"], 0);
    }
}

#[test]
fn reads_wildcards_and_argument_files() {
    for mut project in Project::on_each_jdk() {
        Jar::of_app(&project).write("lib/the app.jar");
        project.prints("-cp absent:lib/* -ea -da:app... app/Show", "assertions false");
        project.write("options", "# a comment\r\n-cp \"lib/the app.jar\"\r\n-Dshow=a '-Da=б\\tc' app.Show first\n");
        project.prints("-server -Xshare:auto -XX:+UseSerialGC @options @options", "argument=@options");
        project.set_variables(&[("CLASSPATH", "lib/*")]);
        project.prints("-ea:app.Show app.Show", "\nassertions true");
        project.fails("@absent", "could not open `absent'");
    }
}

#[test]
fn reads_option_variables_in_order() {
    for mut project in Project::on_each_jdk() {
        project.write("more", "-Dfrom=arguments");
        project.write("vm", "-Dfrom='vm file'\n-Xss2m");
        project.write("flags", "# a comment\nActiveProcessorCount=3\n");
        project.set_variables(&[
            ("JAVA_TOOL_OPTIONS", "-Da=\"x y\" -XX:ActiveProcessorCount=5"),
            ("JDK_JAVA_OPTIONS", "-cp plain --add-opens java.base/java.lang=ALL-UNNAMED '-Db=it\"s' @more"),
            ("_JAVA_OPTIONS", "-XX:ActiveProcessorCount=7"),
        ]);
        let [java, ours] =
            project.both(&words("-XX:ActiveProcessorCount=6 -XX:VMOptionsFile=vm Probe options processors"), 0);
        assert!(ours.stdout.ends_with("\n7\n"), "{ours:?}");
        assert_eq!((ours.stdout, ours.stderr), (java.stdout, java.stderr));
        project.set_variables(&[]);
        project.prints("-XX:Flags=flags -cp plain Probe processors", "3");
    }
}

#[test]
fn a_variable_cannot_name_the_program() {
    for mut project in Project::on_each_jdk() {
        for (name, value, cause) in [
            ("JDK_JAVA_OPTIONS", "-jar", "Option -jar is not allowed in environment variable JDK_JAVA_OPTIONS"),
            ("JDK_JAVA_OPTIONS", "--version", "Option --version is not allowed"),
            ("JDK_JAVA_OPTIONS", "-ea Main", "Cannot specify main class"),
            ("JDK_JAVA_OPTIONS", "-Da='b", "Unmatched quote"),
            ("JAVA_TOOL_OPTIONS", "-cp app", "Unrecognized option: -cp"),
        ] {
            project.set_variables(&[(name, value)]);
            project.fails("Main", cause);
        }
    }
}

#[test]
fn runs_a_source_file() {
    for project in Project::on_each_jdk() {
        project.write("S.java", "class S { public static void main(String[] a) { System.out.println(a[0]); } }");
        project.prints("S.java два", "два");
    }
    let project = Project::on_newest_jdk();
    project.write("script", "#!/bin/false\nclass S { public static void main(String[] a) { System.exit(a.length); } }");
    project.like_java(&words("--source 17 script a b c"), 3);
}

#[test]
fn instance_main_methods_follow_the_release() {
    for project in Project::on_each_jdk() {
        let release = project.jdk.release;
        let preview = if release == 21 { "--enable-preview" } else { "" };
        for class in ["Instance", "NoArguments", "Both", "Inherited"] {
            project.like_java(&words(&format!("{preview} -cp plain Mains${class} one")), i32::from(release == 17));
        }
        project.like_java(&words("-cp plain Mains$Defaulted"), i32::from(release < 25));
    }
}

#[test]
fn preview_classes_need_the_option() {
    for project in Project::on_each_jdk() {
        let mut class = project.read("plain/Probe.class");
        class[4..8].copy_from_slice(&[0xff, 0xff, 0, 44 + project.jdk.release as u8]);
        project.write("Probe.class", class);
        project.fails("Probe", "Preview features are not enabled");
        project.prints("--enable-preview Probe boxes", "false");
    }
}

#[test]
fn names_what_cannot_be_run() {
    for project in Project::on_each_jdk() {
        project.write("Junk.class", "not a class");
        project.fails("Absent", "Could not find or load main class Absent");
        project.fails("Junk", "ClassFormatError");
        project.fails("-cp app/app Show", "wrong name");
        project.fails("java.lang.Object", "Main method not found in class java.lang.Object");
        project.fails("-cp plain Mains$Private", "Main method not found");
        project.fails("-cp plain Mains$ReturnsInt", "Main method");
        project.fails("-cp plain Mains$NoConstructor", "Mains$NoConstructor");
        project.fails("-cp plain Mains$FailsToInitialize", "ExceptionInInitializerError");
        project.like_java(&words("--dry-run -cp plain Mains$FailsToInitialize"), 0);
    }
}

#[test]
fn prints_the_version_where_build_tools_look() {
    let without_vm = |text: &str| text.lines().take(2).collect::<Vec<_>>().join("\n");
    for project in Project::on_each_jdk() {
        let [java, ours] = project.both(&["-version"], 0);
        assert_eq!((without_vm(&ours.stderr), ours.stdout.as_str()), (without_vm(&java.stderr), ""));
        assert!(ours.stderr.lines().nth(2).unwrap().starts_with("rjvm-jit"), "{ours:?}");
        let [java, ours] = project.both(&["--version"], 0);
        assert_eq!((without_vm(&ours.stdout), ours.stderr.as_str()), (without_vm(&java.stdout), ""));
        assert!(project.prints("-showversion -cp plain Probe boxes", "false").stderr.contains("rjvm-jit"));
        project.prints("--full-version", "openjdk ");
    }
}

#[test]
fn shows_settings() {
    for project in Project::on_each_jdk() {
        let stderr = project.prints("-XshowSettings -Xmx64m -Da=b -cp plain Probe boxes", "false").stderr;
        assert!(
            ["Max. Heap Size: 64.00M", " a = b\n", "Locale settings"].iter().all(|part| stderr.contains(part)),
            "{stderr}"
        );
        assert!(project.fails("-XshowSettings:vm", "Usage:").stderr.starts_with("VM settings"));
    }
}

#[test]
fn prints_help() {
    let project = Project::on_newest_jdk();
    let (long, short, nothing) = (project.rjvm("--help"), project.rjvm("-?"), project.rjvm(""));
    assert!(long.stdout.starts_with("Usage: rjvm-jit") && long.stderr.is_empty(), "{long:?}");
    assert_eq!([long.code(), short.code(), nothing.code()], [Some(0), Some(0), Some(1)]);
    assert_eq!([&short.stderr, &nothing.stderr], [&long.stdout; 2]);
}

#[test]
fn says_which_jdk_to_install() {
    let mut project = Project::on_newest_jdk();
    project.write("old/release", "JAVA_VERSION=\"11.0.2\"\n");
    for (home, reason) in [("absent", "is not a JDK"), ("old", "is JDK 11")] {
        let with_option = project.rjvm(&format!("--java-home {home} Main"));
        project.set_variables(&[("JAVA_HOME", home)]);
        for outcome in [with_option, project.rjvm("Main")] {
            assert_eq!((outcome.code(), outcome.stdout.as_str()), (Some(1), ""));
            assert!(outcome.stderr.contains(reason) && outcome.stderr.contains("Install OpenJDK"), "{outcome:?}");
        }
    }
}

#[test]
fn stress_prints_its_seed() {
    let outcome = Project::on_newest_jdk().rjvm("--stress=deopt,seed=42 --version");
    assert!(outcome.code() == Some(0) && outcome.stderr.contains("seed=42"), "{outcome:?}");
}
