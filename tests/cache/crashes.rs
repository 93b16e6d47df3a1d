//! The report of a crash, and what becomes of cached code that has crashed.

use std::fs;

use crate::common;
use crate::shop::{Shop, has_reused_full_code};

const SOURCE: &str = r#"
public class Peek {
    static sun.misc.Unsafe unsafe;

    static int peek(long address) { return unsafe.getInt(address); }

    public static void main(String[] arguments) throws Exception {
        var field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (sun.misc.Unsafe) field.get(null);
        long valid = unsafe.allocateMemory(4);
        for (int i = 0; i < 200_000; i++) peek(valid);
        peek(Long.getLong("address", valid));
    }
}"#;

#[test]
fn a_crash_is_reported_and_its_cached_code_is_dropped() {
    let shop = Shop::cold(".");
    fs::write(shop.path("Peek.java"), SOURCE).unwrap();
    assert_eq!(common::run(shop.within(common::jdk_tool(&shop.jdk, "javac")).arg("Peek.java")).code(), Some(0));
    let run = |option: &str| {
        let mut command = shop.within(common::rjvm(&shop.jdk));
        command.args(["-Xbatch", "-XX:CompileCommand=dontinline,Peek::peek", "--print-compilation", option, "Peek"]);
        common::run(command.env("PASSWORD", "swordfish"))
    };
    assert_eq!(run("--cache-fill").code(), Some(0));

    let crashed = run("-Daddress=65536");
    let (_, report) = crashed.stderr.split_once("rjvm-jit: fatal error: SIGSEGV").expect(&crashed.stderr);
    assert_eq!((crashed.code(), &*crashed.stdout), (Some(134), ""));
    for part in ["In compiled code: Peek.peek", "from the cache", "Native stack:", "-Daddress=65536", &shop.jdk.version]
    {
        assert!(report.contains(part), "{part} is not in {report}");
    }
    assert!(!report.contains("swordfish"));

    // The provisional version of the method is other code, and stays.
    assert!(has_reused_full_code(&crashed, "Peek.peek"), "{}", crashed.stderr);
    assert!(!has_reused_full_code(&run("--cache=read-only"), "Peek.peek"));
}

const HANDLER: &str = "#include <signal.h>
#include <unistd.h>
static void tell(int signal) { write(1, \"fault\\n\", 6); }
void Java_Chain_install(void) {
    struct sigaction once = {.sa_handler = tell, .sa_flags = SA_RESETHAND};
    sigaction(SIGSEGV, &once, 0);
}
void Java_Chain_crash(void) { *(volatile int *) 65536 = 1; }";

const CHAIN: &str = r#"
public class Chain {
    int field;
    static native void install();
    static native void crash();
    static int get(Chain chain) { return chain.field; }

    public static void main(String[] arguments) {
        System.load(new java.io.File("handler.so").getAbsolutePath());
        install();
        for (int i = 0; i < 200_000; i++) get(new Chain());
        try {
            get(null);
        } catch (NullPointerException e) {
            System.out.println("caught");
        }
        crash();
    }
}"#;

#[test]
fn with_libjsig_a_later_handler_gets_only_the_faults_that_the_vm_does_not_expect() {
    let shop = Shop::cold(".");
    fs::write(shop.path("Chain.java"), CHAIN).unwrap();
    fs::write(shop.path("handler.c"), HANDLER).unwrap();
    assert_eq!(common::run(shop.within(common::jdk_tool(&shop.jdk, "javac")).arg("Chain.java")).code(), Some(0));
    let mut cc = shop.within(std::process::Command::new("cc"));
    assert_eq!(common::run(cc.args(["-shared", "-fPIC", "-o", "handler.so", "handler.c"])).code(), Some(0));
    for vm in [common::jdk_tool(&shop.jdk, "java"), common::rjvm(&shop.jdk)] {
        let mut command = shop.within(vm);
        command.args(["-Xbatch", "-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,Chain::get"]);
        command.args(["-XX:-CreateCoredumpOnCrash", "Chain"]);
        let outcome = common::run(command.env("LD_PRELOAD", shop.jdk.home.join("lib/libjsig.so")));
        // The fault comes again once the handler is spent, and HotSpot reports that on stdout.
        let lines: Vec<_> = outcome.stdout.lines().take_while(|line| !line.starts_with('#')).collect();
        assert_eq!(lines, ["caught", "fault"], "{}", outcome.stderr);
        assert!(outcome.stdout.contains("SIGSEGV") || outcome.stderr.contains("SIGSEGV"), "{}", outcome.stderr);
    }
}
