//! The program, its settings or its machine are not those that filled the cache.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use crate::common;
use crate::shop::{Classes, ORIGINAL, SOURCE, Shop, compile, has_reused, has_reused_full_code};

fn edited(old: &str, new: &str) -> Classes {
    assert!(SOURCE.contains(old));
    compile(&SOURCE.replace(old, new))
}

/// Once with what the original has left in the cache, and once with what the new classes have added.
fn check_change(class_path: &'static str, classes: &Classes) -> String {
    let shop = Shop::warm(class_path);
    let before = shop.expected(&[]);
    shop.install(class_path, classes);
    let changed = shop.check(&["--cache-fill", "--print-compilation"]);
    assert!(has_reused(&changed, "java."), "the JDK's code is still good:\n{}", changed.stderr);
    shop.check(&[]);
    shop.install(class_path, &ORIGINAL);
    assert_eq!(shop.check(&[]).stdout, before);
    changed.stdout
}

#[test]
fn a_repeat_run_starts_from_cached_code_in_every_loader() {
    for jdk in common::jdks() {
        let mut shop = Shop::cold("shop.jar");
        shop.jdk = jdk;
        assert!(!shop.reuses_code(&["--cache-fill"]));
        let log = shop.check(&["--print-compilation", "--stats"]).stderr;
        // The same bytes in three loaders are three classes.
        for method in ["shop.Shop.sell(", "shop.Shop.label("] {
            let events = log.lines().filter(|line| line.contains(method)).filter_map(|it| it.split_whitespace().nth(1));
            assert!(events.filter(|&event| event == "reused").count() >= 3, "{method}\n{log}");
        }
        assert!(log.lines().any(|line| line.starts_with("cache: code") && !line.contains(" 0 found")), "{log}");
    }
}

#[test]
fn a_long_run_replaces_cached_code_with_its_own() {
    let shop = Shop::cold("shop.jar");
    shop.check(&["-Xbatch", "--cache-fill"]);
    let mut command = shop.rjvm(&["--print-compilation", "--cache=read-only"]);
    let mut child = command.arg("stay").stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let (sender, lines) = mpsc::channel();
    let log = BufReader::new(child.stderr.take().unwrap());
    std::thread::spawn(move || log.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let mut lines = std::iter::from_fn(|| lines.recv_timeout(Duration::from_secs(60)).ok());
    let steps = [["reused", "shop.Shop."], ["invalidated", "long enough"], [" compiled  ", "shop.Shop.run"]];
    let seen = steps.map(|step| lines.any(|line| step.iter().all(|text| line.contains(text))));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(seen, [true; 3]);
}

#[test]
fn a_changed_method_or_constant_is_noticed_with_the_same_size_and_time() {
    let size = |classes: &Classes| classes.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
    let original = Shop::cold("classes").expected(&[]);
    for classes in [edited("price / 7", "price / 9"), edited(r#"parseInt("100")"#, r#"parseInt("200")"#)] {
        assert_eq!(size(&classes), size(&ORIGINAL));
        for class_path in ["classes", "shop.jar"] {
            assert_ne!(check_change(class_path, &classes), original);
        }
    }
}

#[test]
fn a_changed_method_costs_only_the_code_that_contains_it() {
    let shop = Shop::warm("shop.jar");
    shop.install("shop.jar", &edited("turn % 5000 == 4999", "turn % 5000 == 4998"));
    let outcome = shop.check(&["--print-compilation"]);
    assert!(has_reused(&outcome, "shop.Shop.label") && !has_reused(&outcome, "shop.Shop.sell"), "{}", outcome.stderr);
}

#[test]
fn code_outlasts_the_edits_of_what_it_does_not_rely_on() {
    let shop = Shop::cold("shop.jar");
    shop.check(&["-Xbatch", "--cache-fill"]);
    let refusals = |source: &str| {
        shop.install("shop.jar", &compile(source));
        let outcome = shop.check(&["--cache=read-only", "--print-compilation"]);
        let lines = outcome.stderr.lines().filter(|line| line.contains("shop.Shop.wrap(") && !line.contains("not yet"));
        let reason = |line: &str| Some(line.split_once("not reused")?.1.rsplit(": ").next()?.to_owned());
        (has_reused_full_code(&outcome, "shop.Shop.wrap"), lines.filter_map(reason).collect::<Vec<_>>())
    };
    // They move members, fields, vtable slots and the entries of the pool.
    let harmless = SOURCE
        .replace("/* more in Paper */", "long width; int fold() { return -1; }")
        .replace("/* more in Container */", "static int made; long lid; void open() {}")
        .replace("static int turn;", "static Object first, second; static int turn;")
        .replace("Item item = new Item();", r#"Item item = new Item(); first = new StringBuilder("bow");"#);
    assert_eq!(refusals(&harmless), (true, vec![]));

    for (old, new, reason) in [
        ("/* more in Box */", "int volume() { return 8; }", "a method is overridden"),
        ("/* more in Box */", "protected void finalize() { side++; }", "a declaration is changed"),
        ("int side = 3;", "volatile int side = 3;", "a declaration is changed"),
        ("class Container {", "class Container implements Cloneable {", "a declaration is changed"),
    ] {
        let (_, reasons) = refusals(&SOURCE.replace(old, new));
        assert!(reasons.iter().any(|it| it == reason), "{new}: {reasons:?}");
    }
}

#[test]
fn a_superclass_changes_its_layout() {
    let grown = edited("/* more fields */", "long origin = -1; int size = -2;");
    let goods = |(name, _): &(String, _)| name == "shop/Goods.class";
    let classes = ORIGINAL.iter().filter(|it| !goods(it)).chain(grown.iter().filter(|it| goods(it))).cloned().collect();
    check_change("shop.jar", &classes);
}

#[test]
fn a_new_subclass_overrides_what_was_the_only_implementation() {
    let added = edited(
        "class Bonus {",
        "class NewTill extends Till { int ring(int price) { return 2 * price; } }\nclass Bonus {",
    );
    let classes = ORIGINAL.iter().chain(added.iter().filter(|it| it.0 == "shop/NewTill.class")).cloned().collect();
    assert_ne!(check_change("classes", &classes), Shop::cold("classes").expected(&[]));
}

#[test]
fn a_removed_class_fails_at_its_first_use() {
    let classes = ORIGINAL.iter().filter(|it| it.0 != "shop/Bonus.class").cloned().collect();
    assert!(check_change("shop.jar", &classes).contains("NoClassDefFoundError: shop/Bonus"));
}

#[test]
fn the_order_of_the_class_path_decides() {
    let mut shop = Shop::cold("shop.jar:other.jar");
    shop.install("other.jar", &edited("return price + 1;", "return price + 5;"));
    let first = shop.check(&["--cache-fill"]).stdout;
    shop.class_path = "other.jar:shop.jar";
    assert_ne!(shop.check(&["--cache-fill"]).stdout, first);
    shop.class_path = "shop.jar:other.jar";
    assert!(shop.reuses_code(&[]));
}

#[test]
fn a_static_final_that_differs_between_runs_comes_to_be_loaded() {
    let shop = Shop::warm("shop.jar");
    shop.check(&["-Dcurrency=euros", "-Dtable=9"]);
    shop.check(&["-Dseed=2", "--cache-fill"]);
    assert!(shop.reuses_code(&["-Dseed=3"]));
}

#[test]
fn code_that_has_folded_a_static_final_is_dropped_before_the_field_is_written() {
    let shop = Shop::warm("shop.jar");
    shop.check(&["-Drewrite=true"]);
}

#[test]
fn another_heap_size_shares_the_code_and_another_processor_does_not() {
    let shop = Shop::warm("shop.jar");
    assert!(shop.reuses_code(&["-Xmx24m"]));
    assert!(shop.reuses_code(&["-Xmx20g"]));
    assert_eq!(shop.reuses_code(&["-XX:UseAVX=0", "--cache-fill"]), !is_x86_feature_detected!("avx"));
    assert!(shop.reuses_code(&["-XX:UseAVX=0"]));
    assert!(shop.reuses_code(&[]));
}

#[test]
fn another_jdk_has_entries_of_its_own() {
    let mut shop = Shop::warm("shop.jar");
    for jdk in common::jdks().into_iter().skip(1) {
        shop.jdk = jdk;
        assert!(!shop.reuses_code(&[]));
    }
    shop.jdk = common::jdks().remove(0);
    assert!(shop.reuses_code(&[]));
}

#[test]
fn a_new_program_uses_the_code_and_copies_the_profiles_of_the_libraries_that_it_shares() {
    let shop = Shop::cold("shop.jar");
    shop.check(&["-Xbatch", "--cache-fill"]);
    let mut classes = ORIGINAL.clone();
    classes.push(("META-INF/MANIFEST.MF".into(), b"Main-Class: Main\n".to_vec()));
    shop.install("renamed.jar", &classes);
    let mut command = shop.within(common::rjvm(&shop.jdk));
    command.args(["-Xbatch", "--print-compilation", "--stats", "-jar", "renamed.jar"]);
    let borrower = shop.check_command(&mut command, &shop.expected(&[]));
    assert!(has_reused(&borrower, "shop.Shop.sell"), "{}", borrower.stderr);

    // It copies only what it finds, so it has to look up the profile of each method, which the owner has no need to.
    let owner = shop.check(&["-Xbatch", "--stats"]);
    let found = |log: &str, kind: &str| -> u32 {
        let counts = log.lines().find_map(|line| line.strip_prefix(kind)).unwrap();
        counts.split_whitespace().next().unwrap().parse().unwrap()
    };
    let least = found(&owner.stderr, "cache: profiles") + found(&borrower.stderr, "cache: methods") / 2;
    assert!(found(&borrower.stderr, "cache: profiles") >= least, "{}\n{}", borrower.stderr, owner.stderr);
}
