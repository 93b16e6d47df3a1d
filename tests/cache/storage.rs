//! The cache's files: options, permissions, damage, limits, and many VMs at once.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use crate::common::{self, Outcome};
use crate::shop::{Shop, has_reused};

fn mode_of(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn drafts(shop: &Shop) -> Vec<PathBuf> {
    let is_draft = |file: &PathBuf| file.file_name().unwrap().to_string_lossy().starts_with("draft");
    shop.cache_files().into_iter().filter(is_draft).collect()
}

fn manage(shop: &Shop, option: &str) -> Outcome {
    common::run(shop.within(common::rjvm(&shop.jdk)).arg(option))
}

/// The run is right, and says nothing of its own.
#[track_caller]
fn check_silent(shop: &Shop, command: &mut Command, expected: &str) {
    assert_eq!(shop.check_command(command, expected).stderr, "");
}

#[test]
fn modes_come_from_options_and_variables() {
    let (shop, listing) = (Shop::cold("shop.jar"), |shop: &Shop| shop.cache_files());
    let expected = shop.expected(&[]);
    for mode in ["off", "read-only"] {
        check_silent(&shop, &mut shop.rjvm(&[&format!("--cache={mode}")]), &expected);
        check_silent(&shop, shop.rjvm(&[]).env("RJVM_CACHE", mode), &expected);
        assert!(!shop.path("cache").exists());
    }
    let filled = shop.check_command(shop.rjvm(&[]).env("RJVM_CACHE_FILL", "1"), &expected);
    assert!(filled.stderr.contains("filling the cache [====="), "{}", filled.stderr);
    let files = listing(&shop);
    assert!(shop.reuses_code(&["--cache=read-only"]));
    assert!(!shop.reuses_code(&["--cache=off"]));
    assert_eq!(listing(&shop), files);

    for (mut command, cause) in
        [(shop.rjvm(&["--cache=maybe"]), "--cache=maybe"), (shop.rjvm(&[]), "RJVM_CACHE_LIMIT=lots")]
    {
        let outcome = common::run(command.env("RJVM_CACHE_LIMIT", "lots"));
        assert!(outcome.code() == Some(1) && outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
}

#[test]
fn the_default_folder_is_private_and_in_the_users_caches() {
    let shop = Shop::cold("shop.jar");
    let expected = shop.expected(&[]);
    let homeless = || {
        let mut command = shop.rjvm(&[]);
        command.env_remove("RJVM_CACHE_DIR").env_remove("XDG_CACHE_HOME").env_remove("HOME");
        command
    };
    check_silent(&shop, &mut homeless(), &expected);
    check_silent(&shop, homeless().env("HOME", shop.path("shop.jar")), &expected);
    check_silent(&shop, homeless().env("HOME", shop.path("home")), &expected);
    assert_eq!(mode_of(&shop.path("home/.cache/rjvm-jit")), 0o700);
    shop.check_command(homeless().env("XDG_CACHE_HOME", shop.path("xdg")).env("RJVM_CACHE_FILL", "1"), &expected);
    assert_eq!(mode_of(&shop.path("xdg/rjvm-jit")), 0o700);
}

#[test]
fn a_filled_folder_can_be_shared_and_moved_but_not_opened_to_writers() {
    let shop = Shop::cold("shop.jar");
    shop.check(&[]);
    assert_eq!(mode_of(&shop.path("cache")), 0o700);
    shop.check(&["--cache-fill"]);
    for file in shop.cache_files() {
        assert_eq!([&file, file.parent().unwrap(), &shop.path("cache")].map(mode_of), [0o644, 0o755, 0o755]);
    }

    // As a CI runner restores it: other files, with other times, beside another copy of the program.
    let restored = Shop::cold("shop.jar");
    assert!(
        Command::new("cp").arg("-r").args([shop.path("cache"), restored.path("cache")]).status().unwrap().success()
    );
    assert!(restored.reuses_code(&["--cache=read-only"]));

    fs::set_permissions(restored.path("cache"), Permissions::from_mode(0o777)).unwrap();
    assert!(!restored.reuses_code(&[]));
    assert!(manage(&restored, "--cache-info").stdout.contains("another user can write"));
    shop.cache_files().iter().for_each(|file| fs::set_permissions(file, Permissions::from_mode(0o666)).unwrap());
    assert!(manage(&shop, "--cache-info").stdout.contains(".pack"));
    assert!(!shop.reuses_code(&["--cache-fill"]));
    assert!(shop.reuses_code(&[]));
}

#[test]
fn no_work_is_done_for_a_folder_that_cannot_be_written() {
    let shop = Shop::cold("shop.jar");
    let mut command = shop.rjvm(&["--print-compilation", "--stats"]);
    let log =
        shop.check_command(command.env("RJVM_CACHE_DIR", shop.path("shop.jar/cache")), &shop.expected(&[])).stderr;
    assert!(log.contains(", read-only") && !log.contains("provisional"), "{log}");
}

#[test]
fn filling_ends_when_the_jdk_cannot_start() {
    let shop = Shop::warm("shop.jar");
    for option in ["--add-modules=absent", "-Djava.system.class.loader=Absent"] {
        assert_eq!(common::run(&mut shop.rjvm(&["--cache-fill", option])).code(), Some(1));
    }
}

#[test]
fn clearing_removes_only_the_cache() {
    let shop = Shop::warm("shop.jar");
    fs::write(shop.path("cache/notes.txt"), "mine").unwrap();
    let info = manage(&shop, "--cache-info").stdout;
    assert!(info.contains(shop.path("cache").to_str().unwrap()) && !info.contains(" 0.0 MiB of"), "{info}");
    assert_eq!(manage(&shop, "--cache-clear").code(), Some(0));
    assert_eq!(shop.cache_files(), [shop.path("cache/notes.txt")]);
    assert!(manage(&shop, "--cache-info").stdout.contains(" 0.0 MiB of 1024.0 MiB"));
}

#[test]
fn damaged_files_are_rebuilt_in_silence() {
    let shop = Shop::warm("shop.jar");
    let expected = shop.expected(&[]);
    let damages: [fn(&mut Vec<u8>); 5] = [
        |bytes| bytes.iter_mut().step_by(997).for_each(|byte| *byte ^= 0x10),
        |bytes| bytes.iter_mut().rev().skip(20).step_by(61).for_each(|byte| *byte ^= 0x01),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.fill(0),
        Vec::clear,
    ];
    for damage in damages {
        for file in shop.cache_files() {
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(file, bytes).unwrap();
        }
        check_silent(&shop, &mut shop.rjvm(&[]), &expected);
        shop.check(&["--cache-fill"]);
        assert!(shop.reuses_code(&[]));
    }
}

#[test]
fn a_full_disk_changes_nothing() {
    let shop = Shop::cold("shop.jar");
    let (expected, vm) = (shop.expected(&[]), shop.rjvm(&[]));
    // A write beyond this size fails, as on a full disk.
    let mut limited = shop.within(common::isolated("sh".into(), &shop.jdk));
    limited.args(["-c", r#"ulimit -f 8 && exec "$@""#, "sh"]).arg(vm.get_program()).args(vm.get_args());
    check_silent(&shop, &mut limited, &expected);
    assert_eq!(drafts(&shop), [] as [&Path; 0]);
    assert!(!shop.reuses_code(&[]));
}

/// Starts the shop so that it stays alive, and returns once it has done its work.
fn start_and_wait(shop: &Shop, options: &[&str], expected: &str) -> std::process::Child {
    let mut child = shop.rjvm(options).arg("stay").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    assert!(lines.take(expected.lines().count()).eq(expected.lines()));
    child
}

#[test]
fn a_vm_that_is_killed_while_it_writes_leaves_only_a_draft() {
    let shop = Shop::cold("shop.jar");
    let expected = shop.expected(&[]);
    for delay in [0, 2, 5, 10, 20, 40] {
        let mut child = shop.rjvm(&["--cache-fill"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let known = shop.cache_files().len();
        while shop.cache_files().len() <= known && child.try_wait().unwrap().is_none() {}
        std::thread::sleep(Duration::from_millis(delay));
        child.kill().and_then(|()| child.wait()).unwrap();
        check_silent(&shop, &mut shop.rjvm(&["--cache=read-only"]), &expected);
    }
    let yesterday = SystemTime::now() - Duration::from_secs(24 * 3600);
    drafts(&shop).into_iter().for_each(|draft| File::open(draft).unwrap().set_modified(yesterday).unwrap());
    shop.check(&["-XX:UseAVX=0", "--cache-fill"]);
    assert_eq!(drafts(&shop).len(), 0);
}

#[test]
fn filling_finishes_on_sigterm() {
    let shop = Shop::cold("shop.jar");
    let mut child = start_and_wait(&shop, &["--cache-fill"], &shop.expected(&[]));
    let mut kill = Command::new("sh");
    assert!(kill.args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(143));
    assert!(has_reused(&shop.check(&["--print-compilation"]), "shop.Shop.label"));
}

#[test]
fn sixteen_vms_at_once() {
    let shop = Shop::cold("shop.jar");
    let expected = shop.expected(&[]);
    for _ in 0..2 {
        std::thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(|| check_silent(&shop, &mut shop.rjvm(&[]), &expected));
            }
        });
    }
    shop.check(&["--cache-fill"]);
    assert!(shop.reuses_code(&["--cache=read-only"]));
    let packs = shop.cache_files().into_iter().filter(|file| file.extension().is_some_and(|it| it == "pack"));
    assert!(packs.count() <= 4, "they are merged");
}

#[test]
fn the_least_recently_used_files_are_evicted_at_the_limit() {
    let shop = Shop::warm("shop.jar");
    let age = |file: &PathBuf| File::open(file).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    // What a warm run does not use, such as the common boot image, would rightly go first.
    shop.cache_files().iter().for_each(age);
    shop.check(&[]);
    let is_unused = |file: &PathBuf| file.metadata().unwrap().modified().unwrap() == SystemTime::UNIX_EPOCH;
    shop.cache_files().into_iter().filter(is_unused).for_each(|file| fs::remove_file(file).unwrap());

    let size = || shop.cache_files().iter().map(|file| file.metadata().unwrap().len()).sum::<u64>();
    let (limit, folder) = (size() + (150 << 20), shop.path(&format!("cache/rjvm-{:032x}", 7)));
    fs::create_dir(&folder).unwrap();
    for (name, days) in [("older", 2), ("newer", 1)] {
        let file = File::create(folder.join(name)).unwrap();
        file.set_len(100 << 20)
            .and_then(|()| file.set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)))
            .unwrap();
    }
    // Its own files are older still, but this run uses them.
    let own = shop.cache_files().into_iter().filter(|file| !file.starts_with(&folder));
    own.for_each(|file| age(&file));
    let options = ["-Dseed=5", "--cache-fill"];
    shop.check_command(shop.rjvm(&options).env("RJVM_CACHE_LIMIT", limit.to_string()), &shop.expected(&options));
    assert!(size() <= limit);
    assert_eq!(["older", "newer"].map(|name| folder.join(name).exists()), [false, true]);
    assert!(shop.reuses_code(&[]));
}
