//! The report of a crash, and what becomes of cached code that has crashed.

use std::fs;

use crate::common;
use crate::shop::Shop;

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
    let has_reused_full_code = |outcome: &common::Outcome| {
        outcome
            .stderr
            .lines()
            .any(|line| line.contains(" reused ") && line.contains("Peek.peek") && !line.contains("provisional"))
    };
    assert!(has_reused_full_code(&crashed), "{}", crashed.stderr);
    assert!(!has_reused_full_code(&run("--cache=read-only")));
}
