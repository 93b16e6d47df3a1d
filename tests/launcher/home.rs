//! `--make-home`, and the programs of the home that it makes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::common::{self, Outcome};
use crate::project::{Project, words};

fn make_home(project: &Project, options: &str) {
    let outcome = project.rjvm(&format!("{options} --make-home home"));
    assert_eq!(outcome.code(), Some(0), "{outcome:?}");
}

/// `line` starts with a program of the home. `JAVA_HOME` names the installed JDK.
fn run(project: &Project, line: &str) -> Outcome {
    let line = words(line);
    let mut command = common::isolated(project.path("home/bin").join(line[0]), &project.jdk);
    command.env("RJVM_CACHE_DIR", project.path("cache"));
    project.run(command, &line[1..])
}

#[track_caller]
fn output(project: &Project, line: &str) -> String {
    let outcome = run(project, line);
    assert_eq!(outcome.code(), Some(0), "JDK {} {line}: {outcome:?}", project.jdk.release);
    outcome.stdout
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn forked_vms_stay_in_the_home() {
    for project in Project::on_each_jdk() {
        make_home(&project, "");
        let home = project.path("home").canonicalize().unwrap();
        assert_eq!(output(&project, "java -cp plain Forking"), format!("rjvm-jit in {}\n", home.display()).repeat(3));
    }
}

#[test]
fn every_tool_has_its_main_class() {
    for project in Project::on_each_jdk() {
        make_home(&project, "");
        let tools = names_in(&project.jdk.home.join("bin"));
        assert_eq!(names_in(&project.path("home/bin")), tools);
        for tool in tools.iter().filter(|tool| *tool != "java" && !project.path("home/bin").join(tool).is_symlink()) {
            assert!(output(&project, &format!("{tool} -J--show-version -J--dry-run")).contains("rjvm-jit"), "{tool}");
        }
    }
}

#[test]
fn tools_take_their_arguments_as_the_jdks_do() {
    let mut project = Project::on_newest_jdk();
    make_home(&project, "");
    project.write("User.java", "class User { Forking used; }");
    project.write("arguments", "-d out User.java");
    fs::create_dir(project.path("lib")).unwrap();
    output(&project, "jar cf lib/plain.jar -C plain Forking.class");
    output(&project, "javac -cp lib/* @arguments -J-Xmx64m");
    // The first variable is for `java` alone.
    project.set_variables(&[
        ("JDK_JAVA_OPTIONS", "--no-such-option"),
        ("CLASSPATH", "lib/*:out"),
        ("RJVM_CACHE", "on"),
    ]);
    assert_eq!(output(&project, "javap Forking User"), project.tool("javap", "Forking User"));
    assert!(run(&project, "jar -J--stats --version").stderr.contains("common"), "a tool makes no boot image");
}

#[test]
fn snippets_get_their_options() {
    for project in Project::on_each_jdk() {
        make_home(&project, "");
        let shown = r#"System.getProperty("java.vm.vendor") + System.getProperty("mark") + Class.forName("Forking")"#;
        project.write("test-execution", format!("System.out.println({shown})\n/exit\n"));
        let line = "jshell -J-Djava.util.prefs.userRoot=. --no-startup --class-path plain -R-Dmark=: test-execution";
        assert_eq!(output(&project, line), "rjvm-jit:class Forking\n");
    }
}

#[test]
fn what_is_the_users_stays() {
    let mut project = Project::on_newest_jdk();
    project.write("theirs/bin/java", "a script");
    symlink(&project.jdk.home, project.path("theirs/.jdk")).unwrap();
    assert!(project.rjvm("--make-home theirs").stderr.contains("it is not empty"));

    project.set_variables(&[("JDK_JAVA_OPTIONS", "-Xmx1g")]);
    make_home(&project, "");
    fs::remove_file(project.path("home/conf")).unwrap();
    project.write("home/conf/own", "");
    symlink("unmounted", project.path("home/shortcut")).unwrap();
    make_home(&project, "--java-home home/.rjvm-jit-jdk");
    assert!(project.path("home/conf/own").exists() && project.path("home/shortcut").is_symlink());
    assert!(output(&project, "java --full-version").contains(&project.jdk.version));
}

#[test]
fn a_home_follows_an_upgrade_and_says_when_its_jdk_is_gone() {
    let project = Project::on_newest_jdk();
    let release = fs::read_to_string(project.jdk.home.join("release")).unwrap();
    for (folder, version, extra, tool) in [("old", "+1", "demo", "jar"), ("new", "+2", "man", "javap")] {
        project.write(
            &format!("{folder}/release"),
            format!("JAVA_RUNTIME_VERSION={}{version}\n{release}", project.jdk.release),
        );
        for file in [extra, &format!("bin/{tool}"), "bin/vendors-tool"] {
            project.write(&format!("{folder}/{file}"), "");
        }
        symlink(project.jdk.home.join("lib"), project.path(folder).join("lib")).unwrap();
    }
    symlink("old", project.path("current")).unwrap();
    make_home(&project, "--java-home current");
    // Over itself, as after an upgrade of rjvm-jit with JAVA_HOME still set.
    make_home(&project, "--java-home home");
    assert!(output(&project, "java --full-version").ends_with("+1\n"));

    fs::remove_file(project.path("current")).unwrap();
    let gone = run(&project, "java -version");
    assert!(gone.code() == Some(1) && gone.stderr.contains("current, which is gone"), "{gone:?}");

    symlink("home", project.path("current")).unwrap();
    assert!(run(&project, "java -version").stderr.contains("current, which now leads to a made home"));
    fs::remove_file(project.path("current")).unwrap();

    symlink("new", project.path("current")).unwrap();
    assert!(output(&project, "java --full-version").ends_with("+2\n"));
    assert_eq!(names_in(&project.path("home")), [".rjvm-jit-jdk", ".rjvm-jit-stamp", "bin", "lib", "man", "release"]);
    assert_eq!(names_in(&project.path("home/bin")), ["java", "javap", "vendors-tool"]);
    assert_eq!(names_in(&project.path("old/bin")), ["jar", "vendors-tool"]);
    project.write("new/bin/javac", "");
    output(&project, "java --full-version");
    assert!(project.path("home/bin/javac").is_file(), "a tool that is installed later is missing");

    for (line, reason) in [
        ("--make-home new", "it would change the installed JDK"),
        ("--make-home current/inner/home", "it would change the installed JDK"),
        ("--make-home missing/../new/home", "No such file"),
        ("--dry-run --make-home other", "cannot be used with a program or options"),
        ("--make-home plain", "it is not empty"),
        ("--make-home other Main", "cannot be used with a program"),
    ] {
        let refused = project.rjvm(&format!("--java-home new {line}"));
        assert!(refused.code() == Some(1) && refused.stderr.contains(reason), "{refused:?}");
    }
    assert_eq!(names_in(&project.path("new")), ["bin", "lib", "man", "release"]);
}
