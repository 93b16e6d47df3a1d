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

const PUBLISHES: &str = "
public class Main {
    static class Cell { int value; }
    static class Holder {
        final Cell cell;
        Holder(Cell cell) { cell.value = 1111; this.cell = cell; }
    }
    Holder shared;
    void fill() {
        Cell cell = new Cell();
        shared = new Holder(cell);
        cell.value = 2222;
    }
    static void publish(Main[] all) {
        for (Main one : all) one.fill();
    }
    public static void main(String[] args) {
        Main[] all = new Main[100];
        for (int i = 0; i < all.length; i++) all[i] = new Main();
        for (int i = 0; i < 2000; i++) publish(all);
    }
}";

#[test]
fn a_store_behind_a_final_field_comes_before_its_publication() {
    let options = ["-Xbatch", "--print-ir=Main.publish", "--ir-stage=optimized"];
    let ir = Program::new(PUBLISHES).run(&options).stderr;
    assert_in_order(&ir, &[&["Store.Int", ", 1111"], &["Store.Reference", "Main.shared"], &["Store.Int", ", 2222"]]);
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

const SHAPES: &str = r#"public class Main {
    interface Shape { int area(); }
    static class Square implements Shape {
        int side = 3;
        public int area() { return side * side; }
    }
    static int total;
    static void opaque(String text) {}
    static void measure(Shape shape, int n) {
        if (n % 4 == 0) opaque("</p><script>alert(1)</script>");
        total += shape.area();
    }
    public static void main(String[] arguments) {
        for (int i = 0; i < 20_000; i++) measure(new Square(), i);
        System.out.println(total);
    }
}"#;

/// What the options print about `SHAPES`.
fn inspect(program: &Program, options: &[&str]) -> String {
    let outcome = program.run(&[&["-Xbatch", "-XX:CompileCommand=dontinline,Main.opaque"], options].concat());
    assert_eq!(outcome.stdout, "180000\n");
    outcome.stderr
}

#[test]
fn each_stage_has_names_and_source_lines() {
    let program = Program::new(SHAPES);
    let inlined: &[&str] = &["; Main$Square.area (Main.java:5) < Main.measure (Main.java:11)"];
    let steps: &[&[&str]] = &[
        &["; Inlining of", "Main.measure(LMain$Shape;I)V"],
        &["@8 called Main.opaque(Ljava/lang/String;)V", "marked not to be inlined"],
        &["@15 inlined Main$Square.area()I", "trivial"],
        &["; Bytecode of"],
        &["3 ifne 11", "[AI | I]", "taken x"],
        &["15 invokeinterface Main$Shape.area()I", "[AI | IA]", "always Main$Square"],
        inlined,
        &["getfield Main$Square.side"],
        &["; SSA of"],
        &["; Optimised SSA of"],
        &["Class(Main$Square)"],
        &["Guard", "[Main.measure at"],
        inlined,
        &["Load", "; Main$Square.side"],
        &["; Cranelift IR of"],
        &["symbol_value", "StaticField(Main.total)"],
        inlined,
        &["imul"],
        &["; Machine code of"],
        &["push rbp"],
        &["; thread.stack_limit"],
        inlined,
        &["imul"],
    ];
    assert_in_order(&inspect(&program, &["--print-ir=Main.measure", "--ir-stage=all"]), steps);

    let machine = inspect(&program, &["--print-ir=Main.measure", "--ir-stage=machine"]);
    assert_in_order(&machine, &[&["call 0x3", "; Main.opaque(Ljava/lang/String;)V"]]);
    assert_in_order(&machine, &[&["call 0x3", "; Helper(Deoptimize)"]]);
    assert!(!machine.contains("Cranelift IR") && !machine.contains("(bad)"), "{machine}");
}

#[test]
fn pages_keep_names_as_text_in_files_of_their_own() {
    let program = Program::new(SHAPES);
    let class = program.classes.path().join("Main.class");
    let mut bytes = fs::read(&class).unwrap();
    for (old, new) in [(&b"measure"[..], &b"a\"&\\\n*'"[..]), (b"Main.java", b"<img src>")] {
        let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
        bytes[at..at + old.len()].copy_from_slice(new);
    }
    fs::write(class, bytes).unwrap();
    assert_eq!(inspect(&program, &["--print-ir=Main.a*", "--ir-html=new/pages"]), "");

    let file = fs::read_dir(program.classes.path().join("new/pages")).unwrap().next().unwrap().unwrap();
    let name = file.file_name().into_string().unwrap();
    assert_eq!(name.trim_start_matches(char::is_numeric), "-Main-a-LMain-Shape-I-V.html");
    let page = fs::read_to_string(file.path()).unwrap();
    assert!(page.contains(r"Main.a&#34;&#38;\\n*&#39; (&#60;img src&#62;:11)"), "{page}");
    assert!(!page.contains("<img") && !page.contains("<script>alert"), "{page}");

    let multiplication = page.lines().find(|line| line.contains(" imul")).unwrap();
    let position = &multiplication[..multiplication.find('>').unwrap()];
    let stages = page.split("<section class=\"stage\">").skip(1);
    assert_eq!(stages.filter(|stage| stage.contains(position)).count(), 5, "{position} is in every stage");

    let complaint = inspect(&program, &["--ir-html=Main.class"]);
    assert_eq!(complaint.matches("--ir-html cannot write Main.class/").count(), 1, "{complaint}");
}

#[test]
fn the_perf_map_names_methods_and_stubs() {
    let program = Program::new(
        r#"public class Main {
            static int square(int n) { return n * n; }
            public static void main(String[] arguments) throws Exception {
                for (int i = 0; i < 20_000; i++) square(i);
                System.out.print(new java.io.File("/proc/self").getCanonicalFile().getName());
            }
        }"#,
    );
    let path = |outcome: &Outcome| format!("/tmp/perf-{}.map", outcome.stdout);
    let outcome = program.run(&["-Xbatch", "--perf-map", "--print-ir=Main.square", "--ir-stage=machine"]);
    let map = fs::read_to_string(path(&outcome)).unwrap();
    fs::remove_file(path(&outcome)).unwrap();
    assert_in_order(&map, &[&["stub: interpreter"], &["stub: Deoptimize"]]);
    let entry = map.lines().find_map(|line| line.strip_suffix(" Main.square(I)I")).unwrap();
    let (address, size) = entry.split_once(' ').unwrap();
    let size = format!("; {} bytes", u32::from_str_radix(size, 16).unwrap());
    assert_in_order(&outcome.stderr, &[&["entry:", &size], &[address, "push rbp"]]);
}

#[test]
fn cold_code_makes_room_and_a_dead_class_takes_its_code_along() {
    let program = Program::new(
        "import java.lang.invoke.MethodHandles;
        import java.lang.management.*;
        import java.util.*;
        public class Main {
            static class Work implements Runnable {
                static long total;
                static int step(int n) { return String.format(\"%x\", n).length(); }
                public void run() { for (int i = 0; i < 1000; i++) total += step(i); }
            }
            static long codeSize() {
                return ManagementFactory.getMemoryPoolMXBeans().stream()
                    .filter(pool -> pool.getName().contains(\"Code\")).findAny().get().getUsage().getUsed();
            }
            public static void main(String[] arguments) throws Exception {
                byte[] bytes = Main.class.getResourceAsStream(\"Main$Work.class\").readAllBytes();
                List<Runnable> kept = new ArrayList<>();
                long before = 0;
                // Each copy is hot once, and stays loaded. Only eviction can make the code shrink so much.
                for (long size = 0; size >= before - 20_000; size = codeSize()) {
                    before = Math.max(before, size);
                    Class<?> copy = MethodHandles.lookup().defineHiddenClass(bytes, true).lookupClass();
                    kept.add((Runnable) copy.getDeclaredConstructor().newInstance());
                    kept.get(kept.size() - 1).run();
                }
                kept.clear();
                System.gc();
            }
        }",
    );
    let outcome = program.run(&["-Xbatch", "-XX:ReservedCodeCacheSize=512k", "--print-compilation", "-verbose:class"]);
    assert_in_order(&outcome.stderr, &[&["evicted", "Main$Work"], &["freed", "Main$Work"]]);
    assert!(outcome.stdout.contains("[class,unload] unloading class Main$Work/0x"));
}

/// HotSpot keeps such classes, so this cannot be among the programs.
#[test]
fn code_that_always_has_a_frame_lets_go_of_classes_that_it_has_inlined() {
    let program = Program::new(
        r#"import java.lang.ref.WeakReference;
        import java.net.*;
        import java.util.*;
        import java.util.function.IntUnaryOperator;
        public class Main {
            public static class Servlet implements IntUnaryOperator {
                public int applyAsInt(int request) { return request + 1; }
            }
            static IntUnaryOperator servlet;
            static int serve(int request) {
                int response = servlet.applyAsInt(request);
                if (request % 15_000 == 0) System.gc();
                return response;
            }
            static WeakReference<Class<?>> deploy() throws Exception {
                var loader = new URLClassLoader(new URL[] {new java.io.File(".").toURI().toURL()}, null);
                servlet = (IntUnaryOperator) loader.loadClass("Main$Servlet").getConstructor().newInstance();
                return new WeakReference<>(servlet.getClass());
            }
            static long serveMany() {
                long sum = 0;
                for (int i = 1; i <= 30_000; i++) sum += serve(i);
                return sum;
            }
            public static void main(String[] arguments) throws Exception {
                var deployments = new ArrayList<WeakReference<Class<?>>>();
                long sum = 0;
                for (int i = 0; i < 10; i++) {
                    deployments.add(deploy());
                    sum += serveMany();
                }
                System.out.println(sum + " " + deployments.stream().limit(8).filter(it -> !it.refersTo(null)).count());
            }
        }"#,
    );
    for policy in ["-XX:+UseG1GC", "-XX:+UseShenandoahGC"] {
        let outcome = program.run(&["-Xbatch", "--verify-heap", "--print-compilation", policy]);
        assert_eq!(outcome.stdout, "4500450000 0\n");
        assert_in_order(&outcome.stderr, &[&["invalidated", "Main.serve", "only its frames keep a class loaded"]]);
    }
}
