//! Java agents that start with the program.

use crate::project::{Project, words};

#[test]
fn agents_run_in_order_with_their_options_and_paths() {
    for project in Project::on_each_jdk() {
        let paths = ["Class-Path: helper.jar", "Boot-Class-Path: shared.jar"];
        project.agent_jar("a.jar", &["Premain-Class: Watcher", paths[0], paths[1]], &["Watcher.class"]);
        project.agent_jar("b.jar", &["Premain-Class: Watcher", "Can-Retransform-Classes: true"], &["Watcher.class"]);
        project.agent_jar("helper.jar", &[], &["Helper.class"]);
        project.agent_jar("shared.jar", &[], &["Shared.class"]);
        let expected = "premain paths false\nboot true true, helper\npremain null true\nmain after null";
        project.prints("-javaagent:a.jar=paths -javaagent:b.jar Watcher", expected);
        project.prints("-javaagent:b.jar=x=y --limit-modules java.base Watcher", "premain x=y true");
    }
}

#[test]
fn a_jar_starts_its_own_agent() {
    let project = Project::on_newest_jdk();
    project.agent_jar("app.jar", &["Main-Class: Watcher", "Launcher-Agent-Class: Watcher"], &["Watcher.class"]);
    project.prints("-jar app.jar", "main after agentmain");
}

#[test]
fn an_agent_that_cannot_start_stops_the_vm() {
    let project = Project::on_newest_jdk();
    project.agent_jar("a.jar", &["Premain-Class: Watcher"], &["Watcher.class"]);
    project.agent_jar("bare.jar", &[], &["Watcher.class"]);
    for (jar, cause) in [("missing.jar", "Error opening zip file"), ("bare.jar", "Premain-Class")] {
        let [_, ours] = project.both(&words(&format!("-javaagent:{jar} -cp agent Watcher")), 1);
        assert!(ours.stderr.contains(cause) && ours.stderr.contains(jar), "{}", ours.stderr);
    }
    let failed = project.rjvm("-javaagent:a.jar=fail Watcher");
    assert!(failed.code() != Some(0) && failed.stderr.contains("premain failed"), "{}", failed.stderr);
    assert!(!failed.stdout.contains("main after"));
}
