//! What the compiler does, as its options show it.

mod common;

use std::fs;

use common::Outcome;
use rjvm_vm::options::Jdk;
use tempfile::TempDir;

/// The class `Main` and its helpers, compiled.
struct Program {
    jdk: Jdk,
    classes: TempDir,
}

impl Program {
    fn new(source: &str) -> Self {
        let program = Self { jdk: common::jdks().remove(0), classes: tempfile::tempdir().unwrap() };
        program.compile("Main.java", source);
        program
    }

    fn compile(&self, file: &str, source: &str) {
        fs::write(self.classes.path().join(file), source).unwrap();
        let outcome = common::run(common::jdk_tool(&self.jdk, "javac").arg(file).current_dir(&self.classes));
        assert_eq!(outcome.code(), Some(0), "{}", outcome.stderr);
    }

    fn run(&self, options: &[&str]) -> Outcome {
        let outcome = common::run(common::rjvm(&self.jdk).args(options).arg("Main").current_dir(&self.classes));
        assert_eq!(outcome.code(), Some(0), "{}\n{}", outcome.ending(), outcome.stderr);
        outcome
    }
}

/// Each step is the texts that one line has. Other lines may come between the steps.
#[track_caller]
fn assert_in_order(log: &str, steps: &[&[&str]]) {
    let mut lines = log.lines();
    for step in steps {
        if !lines.any(|line| step.iter().all(|text| line.contains(text))) {
            let own: Vec<&str> = log.lines().filter(|line| line.contains("Main")).collect();
            panic!("no line with {step:?} in its place:\n{}", own.join("\n"));
        }
    }
}

fn statistic(outcome: &Outcome, name: &str) -> u64 {
    let value = outcome.stderr.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
    value.unwrap_or_else(|| panic!("no count of {name}:\n{}", outcome.stderr))
}

#[test]
fn a_call_goes_from_the_resolution_stub_to_a_direct_call() {
    let program = Program::new(
        "public class Main {
            static class Late { static int triple(int n) { return 3 * n; } }
            static int caller(int n) { return Late.triple(n); }
            public static void main(String[] arguments) {
                int sum = 0;
                for (int i = 0; i < 100; i++) sum += caller(i);
                System.out.println(sum);
            }
        }",
    );
    let outcome = program.run(&["-Xcomp", "--print-compilation"]);
    assert_eq!(outcome.stdout, "14850\n");
    assert_in_order(
        &outcome.stderr,
        &[
            &["compiled", "Main.caller(I)I"],
            &["resolved", "call at Main.caller@1", "resolution stub"],
            &["patched", "call at Main.caller@1", "direct call to the thunk of Main$Late.triple"],
            &["patched", "call at Main.caller@1", "direct call to compiled Main$Late.triple"],
        ],
    );
    let mentions = outcome.stderr.lines().filter(|line| line.contains("call at Main.caller@1"));
    assert_eq!(mentions.count(), 3, "the other 99 calls go straight to the callee");
}

#[test]
fn a_link_error_is_thrown_by_compiled_code_at_the_first_use() {
    let program = Program::new(
        r#"class Library { static int field; static void method() {} }
        class Absent {}
        public class Main {
            static void use(int what) {
                if (what == 1) Library.method();
                if (what == 2) Library.field++;
                if (what == 3) new Absent();
            }
            public static void main(String[] arguments) {
                for (int what = 0; what < 4; what++) {
                    try {
                        use(what);
                        System.out.println("fine");
                    } catch (LinkageError error) {
                        System.out.println(error.getClass().getSimpleName());
                        System.out.println(error.getStackTrace()[0]);
                    }
                }
            }
        }"#,
    );
    program.compile("Library.java", "class Library {}");
    fs::remove_file(program.classes.path().join("Absent.class")).unwrap();
    let outcome = program.run(&["-Xcomp", "--print-compilation"]);
    let expected = "fine\nNoSuchMethodError\nMain.use(Main.java:5)\nNoSuchFieldError\nMain.use(Main.java:6)\n\
                    NoClassDefFoundError\nMain.use(Main.java:7)\n";
    assert_eq!(outcome.stdout, expected);
    let events: Vec<&str> = outcome.stderr.lines().filter(|line| line.contains("Main.use(I)V")).collect();
    assert!(matches!(events[..], [only] if only.contains("compiled")), "it never leaves its code: {events:#?}");
}

const LOOP: &str = "public class Main {
    static int square(int n) { return n * n; }
    public static void main(String[] arguments) {
        long sum = 0;
        for (int i = 0; i < 200_000; i++) sum += square(i & 0xff);
        System.out.println(sum);
    }
}";

#[test]
fn print_ir_shows_the_methods_that_match() {
    let program = Program::new(LOOP);
    let printed = |pattern: &str| {
        let outcome = program.run(&["-Xbatch", &format!("--print-ir={pattern}")]);
        assert_eq!(outcome.stdout, "4342195424\n");
        outcome.stderr
    };
    let one = printed("Main.square");
    assert_in_order(&one, &[&["Cranelift IR", "Main.square(I)I"], &["function"], &["imul"], &["return"]]);
    assert_eq!(one.matches("Cranelift IR").count(), 1);
    assert_in_order(&printed("Ma*"), &[&["Cranelift IR", "Main.square"], &["Cranelift IR", "Main.main"]]);
    assert_eq!(printed("Main.cube"), "");
}

#[test]
fn a_compile_command_keeps_a_method_from_being_inlined() {
    let program = Program::new(LOOP);
    let inlines_square = |command: &str| {
        let ir = program.run(&["-Xbatch", "--print-ir=Main.main", &format!("-XX:CompileCommand={command}")]).stderr;
        assert!(ir.contains("Cranelift IR"), "{ir}");
        ir.contains("imul")
    };
    assert!(inlines_square("dontinline,Main.cube"));
    assert!(!inlines_square("dontinline,Main.square"));
    assert!(!inlines_square("blackhole,Main::sq*"));
}

#[test]
fn a_long_loop_is_replaced_on_the_stack() {
    let program = Program::new(LOOP);
    let outcome = program.run(&["-Xbatch", "--print-compilation", "--stats"]);
    assert_in_order(
        &outcome.stderr,
        &[&["compiled", "Main.main", "OSR at 4"], &["deoptimised", "OSR at 4", "a guard failed"]],
    );
    assert!(statistic(&outcome, "loops compiled (OSR)") > 0);
    assert_eq!(statistic(&outcome, "compilations failed"), 0);
    assert_eq!(statistic(&program.run(&["-Xint", "--stats"]), "methods compiled"), 0);
}

#[test]
fn code_is_dropped_when_a_guess_or_a_fact_turns_out_wrong() {
    let program = Program::new(
        "public class Main {
            static class Base { int value() { return 1; } }
            static class Derived extends Base { int value() { return 2; } }
            static int sign(int n) { return n < 0 ? -1 : 1; }
            static int value(Base base) { return base.value(); }
            public static void main(String[] arguments) throws Exception {
                int sum = 0;
                for (int i = 0; i < 5000; i++) sum += sign(i) + value(new Base());
                for (int i = 0; i < 5000; i++) sum += sign(-1 - i);
                sum += value((Base) Class.forName(\"Main$Derived\").getDeclaredConstructor().newInstance());
                System.out.println(sum);
            }
        }",
    );
    let outcome = program.run(&["-Xbatch", "--print-compilation"]);
    assert_eq!(outcome.stdout, "5002\n");
    assert_in_order(
        &outcome.stderr,
        &[
            &["compiled", "Main.sign(I)I"],
            &["deoptimised", "Main.sign(I)I", "a guard failed"],
            &["compiled", "Main.sign(I)I"],
            &["invalidated", "Main.value", "Main$Derived overrides a method"],
        ],
    );
}
