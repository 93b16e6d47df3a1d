//! What is installed: the tarball and the `.deb`, with the manual page and the completions in them.

use std::process::Command;

use crate::common;
use crate::project::Project;

/// Returns its stdout.
fn shell(project: &Project, script: &str, arguments: &[&str]) -> String {
    let bash = common::isolated("bash".into(), &project.jdk);
    let outcome = project.run(bash, &[&["-ec", script, "bash"], arguments].concat());
    assert_eq!((outcome.code(), outcome.stderr.as_str()), (Some(0), ""), "{script}");
    outcome.stdout
}

#[test]
fn both_packages_hold_a_working_vm_and_its_manual() {
    let project = Project::on_newest_jdk();
    let script = r#"{ read -r tarball; read -r deb; } < <("$1/scripts/package" "$2" packages)
        mkdir local; tar -xf "$tarball" -C local --strip-components 1; dpkg-deb --extract "$deb" .
        dpkg-deb --field "$deb" Version
        for prefix in local usr; do
            $prefix/bin/rjvm-jit --version | grep -c rjvm-jit
            zgrep -cF 'fB\-\-make\-home' $prefix/share/man/man1/rjvm-jit.1.gz
            grep -lr make-home $prefix/share/{bash-completion,zsh,fish} | wc -l
        done"#;
    let printed = shell(&project, script, &[env!("CARGO_MANIFEST_DIR"), env!("CARGO_BIN_EXE_rjvm-jit")]);
    assert_eq!(printed, format!("{}\n{}", env!("CARGO_PKG_VERSION"), "1\n1\n3\n".repeat(2)));
}

#[test]
fn bash_completes_options_and_their_values() {
    let project = Project::on_newest_jdk();
    project.write("completions", project.rjvm("--generate bash").stdout);
    project.write("agent.jar", "");
    let script = r#"source completions; COMP_LINE="rjvm-jit $1"; COMP_POINT=${#COMP_LINE}
        _rjvm_jit rjvm-jit "${1##*[ :=]}" && printf '%s\n' "${COMPREPLY[@]}" | sort | xargs"#;
    for (line, expected) in [
        ("--cache-", "--cache-clear --cache-fill --cache-info"),
        ("--cache=o", "off on"),
        ("-XX:+Exit", "+ExitOnOutOfMemoryError"),
        ("--generate ", "bash fish man zsh"),
        ("--make-home ag", "agent"),
        ("-cp app:ag", "agent agent.jar"),
        ("-javaagent:agent.", "agent.jar"),
        ("-Xint pl", "plain"),
    ] {
        assert_eq!(shell(&project, script, &[line]).trim_end(), expected, "{line}");
    }
}

#[test]
fn generates_only_what_it_knows() {
    let outcome = common::run(Command::new(env!("CARGO_BIN_EXE_rjvm-jit")).arg("--generate=csh"));
    assert_eq!((outcome.code(), &*outcome.stderr), (Some(1), "Error: --generate requires man, bash, zsh or fish\n"));
}
