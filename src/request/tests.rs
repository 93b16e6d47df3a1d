//! Whole command lines, and the options that they produce.

use rjvm_vm::options::Verify;

use super::*;

fn parse_with(line: &str, class_path: Option<&str>) -> Result<Request, Error> {
    let root = tempfile::tempdir().unwrap();
    let java_home_variable = Some(jdk::tests::fake_jdk(root.path(), "25"));
    let jdks = jdk::Search { java_home_variable, ..jdk::Search::default() };
    Request::parse(
        words(line),
        &Environment { class_path: class_path.map(OsString::from), jdks, ..Environment::default() },
    )
}

fn words(line: &str) -> Vec<OsString> {
    line.split_whitespace().map(OsString::from).collect()
}

fn run_with(line: &str, class_path: Option<&str>) -> (Options, Program) {
    match parse_with(line, class_path).unwrap() {
        Request::Run(options, launch) => (*options, launch.program),
        other => panic!("{line} gave {other:?}"),
    }
}

fn run(line: &str) -> (Options, Program) {
    run_with(line, None)
}

fn property<'a>(options: &'a Options, name: &str) -> Option<&'a str> {
    options.property(name)?.to_str()
}

#[test]
fn what_follows_the_main_class_jar_or_module_is_the_programs() {
    let rest = "-version --help -Xmx1x @file -- -jar";
    let program = |start: &str| run(&format!("{start} {rest}")).1;
    assert_eq!(program("a.Main"), Program::Class { name: "a.Main".into(), arguments: words(rest) });
    assert_eq!(program("-jar -Da=b Cargo.toml"), Program::Jar { path: "Cargo.toml".into(), arguments: words(rest) });
    for start in ["-m app/a.Main", "--module app/a.Main", "--module=app/a.Main"] {
        assert_eq!(program(start), Program::Module { name: "app/a.Main".into(), arguments: words(rest) });
    }
    assert_eq!(program("--source 21 script"), Program::Source { arguments: words(&format!("script {rest}")) });
}

#[test]
fn a_java_file_is_a_source_only_if_it_exists() {
    assert!(matches!(run("Absent.java").1, Program::Class { .. }));
    let file = tempfile::Builder::new().suffix(".java").tempfile().unwrap();
    let (options, program) = run(&file.path().display().to_string());
    assert_eq!(program, Program::Source { arguments: vec![file.path().into()] });
    assert_eq!(property(&options, "jdk.module.addmods.0"), Some("ALL-DEFAULT"));
}

#[test]
fn the_class_path_has_javas_precedence() {
    for (line, variable, expected) in [
        ("Main", None, "."),
        ("-m app", None, ""),
        ("Main", Some("env"), "env"),
        ("-Djava.class.path=defined Main", Some("env"), "defined"),
        ("-cp a -classpath b --class-path=c=d Main", Some("env"), "c=d"),
        ("-cp a -jar Cargo.toml", Some("env"), "Cargo.toml"),
    ] {
        assert_eq!(property(&run_with(line, variable).0, "java.class.path"), Some(expected), "{line}");
    }
}

#[test]
fn options_become_properties() {
    let (options, _) = run("-Da=1 -Da=2=3 -Dflag -p mods --add-opens m/p=n --add-opens=m/q=n -cp c -m app/Main x y");
    for (name, value) in [
        ("a", "2=3"),
        ("flag", ""),
        ("jdk.module.path", "mods"),
        ("jdk.module.addopens.0", "m/p=n"),
        ("jdk.module.addopens.1", "m/q=n"),
        ("jdk.module.main", "app"),
        ("sun.java.command", "app/Main x y"),
    ] {
        assert_eq!(property(&options, name), Some(value), "{name}");
    }
    let expected = "-Da=1 -Da=2=3 -Dflag --module-path=mods --add-opens=m/p=n --add-opens=m/q=n -Djdk.module.main=app";
    assert_eq!(options.input_arguments.join(OsStr::new(" ")), expected);
}

#[test]
fn the_last_of_a_repeated_option_wins() {
    let (options, _) = run("-Xmx1g -Xmx64m -Xms8m -Xss2m -Xcomp -Xint -Xverify -Xverify:none --stats --stats Main");
    assert_eq!([options.max_heap, options.initial_heap, options.stack_size], [64 << 20, 8 << 20, 2 << 20].map(Some));
    assert_eq!((options.mode, options.verify, options.stats), (ExecutionMode::Interpret, Verify::None, true));
}

#[test]
fn assertion_rules_keep_their_order() {
    let assertions = run("-da -ea -esa -dsa -da:a.b... -ea:a.b.C -da:... Main").0.assertions;
    assert!(assertions.user_default && !assertions.system_default);
    let rules: Vec<_> = assertions.rules.iter().map(|rule| (&*rule.name, rule.is_package, rule.enabled)).collect();
    assert_eq!(rules, [("a.b", true, false), ("a.b.C", false, true), ("", true, false)]);
}

#[test]
fn diagnostics() {
    assert_eq!(run("--print-ir Main").0.inspect.unwrap().pattern, "*");
    let stages = |line| run(line).0.inspect.map(|inspect| inspect.stages.iter().map(|stage| stage.name()).collect());
    assert_eq!(stages("Main"), None);
    assert_eq!(stages("--print-ir Main"), Some(vec!["cranelift"]));
    assert_eq!(stages("--ir-stage=ssa,machine Main"), Some(vec!["ssa", "machine"]));
    assert_eq!(stages("--ir-html=pages Main"), stages("--ir-stage=all Main"));
    assert_eq!(run("--print-ir=Foo.bar Main").0.inspect.unwrap().pattern, "Foo.bar");
    let (options, _) = run("--stress=gc,seed=7 Main");
    assert!(options.stress.gc && !options.stress.deopt && options.stress.seed == 7 && options.verify_heap);
    assert!(!run("--stress=deopt Main").0.verify_heap);
}

#[test]
fn tuning_options_are_ignored() {
    let (options, program) = run("-server -Xshare:off -Xmn8m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 --version");
    assert_eq!((options.mode, program), (ExecutionMode::Mixed, Program::Nothing));
}

#[test]
fn hotspots_flags_and_their_short_forms_override_each_other() {
    let (options, _) = run("-Xmx1g -XX:MaxHeapSize=0x4000000 -Xss1m -XX:ThreadStackSize=512 -XX:MaxRAMFraction=2 Main");
    assert_eq!([options.max_heap, options.stack_size], [Some(64 << 20), Some(512 << 10)]);
    assert_eq!(options.heap_shares.max_percent, 50.0);
    assert!(run("-XX:+DisableExplicitGC -XX:-DisableExplicitGC Main").0.explicit_collections);
    assert_eq!(run("-XX:ActiveProcessorCount=-1 Main").0.processor_count, None);
}

#[test]
fn refusals_name_their_cause() {
    for (line, expected) in [
        ("", "Usage:"),
        ("-Xfoo Main", "Unrecognized option: -Xfoo"),
        ("--max-heap=1g Main", "Unrecognized option: --max-heap=1g"),
        ("-XX:+Foo Main", "Unrecognized VM option 'Foo'"),
        ("-XX:+UseG1Gc Main", "Did you mean '-XX:+UseG1GC'?"),
        ("-XX:UseG1GC Main", "Did you mean '-XX:+UseG1GC'?"),
        ("-XX:MaxMetaSpaceSize=1g Main", "Did you mean '-XX:MaxMetaspaceSize=<value>'?"),
        ("-XX:+MaxHeapSize Main", "Did you mean '-XX:MaxHeapSize=<value>'?"),
        ("--classpath a Main", "Did you mean '-classpath'?"),
        ("--add-open=a/b=c Main", "Did you mean '--add-opens'?"),
        ("-xmx512m Main", "Did you mean '-Xmx'?"),
        ("-Xlog:clas+load Main", "invalid tag 'clas'.\nDid you mean 'class'?"),
        ("-Xlog:gc=loud Main", "invalid level 'loud'"),
        ("-Xlog:gc::when Main", "invalid decorator 'when'"),
        ("-XX:MaxRAMPercentage=101 Main", "Improperly specified VM option 'MaxRAMPercentage=101'"),
        ("-XX:ThreadStackSize=1 Main", "-XX:ThreadStackSize=1\nSpecify at least 136k"),
        ("-XX:+IgnoreUnrecognizedVMOptions -agentpath:a.so Main", "no native JVMTI agents"),
        ("-XX:StartFlightRecording:dumponexit=true Main", "no Flight Recorder"),
        ("-XX:+IgnoreUnrecognizedVMOptions -XX:-IgnoreUnrecognizedVMOptions -Xfoo Main", "-Xfoo"),
        ("-Djava.ext.dirs=lib Main", "Use -classpath"),
        ("--patch-module java.base Main", "Missing '='"),
        ("-cp", "-cp requires class path specification"),
        ("-p -m app", "-p requires module path specification"),
        ("-jar", "-jar requires jar file specification"),
        ("--source 21 -jar Cargo.toml", "-jar cannot be used with --source"),
        ("-Xmx1x Main", "Invalid maximum heap size: -Xmx1x"),
        ("-Xmx Main", "Invalid maximum heap size: -Xmx"),
        ("-Xmx32g Main", "31 GiB"),
        ("-Xms2g -Xmx1g Main", "larger value than the maximum"),
        ("-Xss1k Main", "at least 136k"),
        ("--stress=heat Main", "Invalid --stress=heat"),
        ("--stress=seed=1 Main", "Invalid --stress=seed=1"),
        ("--stats=yes Main", "--stats"),
        ("@/no/such/file", "could not open `/no/such/file'"),
    ] {
        let message = parse_with(line, None).unwrap_err().to_string();
        assert!(message.contains(expected), "{line}: {message}");
    }
}
