//! The module options, the boot class path, and images made by `jlink`.

use crate::jars::Jar;
use crate::project::{PATCHED, Project, words};

#[test]
fn runs_a_module() {
    for project in Project::on_each_jdk() {
        project.tool("jar", "-c -f app.jar -e app.Show -C app .");
        project.prints("-p app.jar --limit-modules app -m app one", "reads Optional.empty");
        project.prints(
            "-Dshow=jdk.module.main,jdk.module.path,java.class.path,sun.java.launcher --module-path=app \
             --add-modules java.sql --add-reads app=java.sql --add-opens java.base/java.lang=app \
             --add-exports=java.base/sun.nio.ch=app --enable-native-access app --patch-module app=versioned \
             --module=app/app.Show",
            "version versioned\nopens true\nexports true\nreads Optional[true]",
        );
        project.prints("--upgrade-module-path app -Djdk.module.path=ignored -m app/app.Show", "module app");
        assert!(project.like_java(&words("-m absent"), 1).stdout.contains("Module absent not found"));
    }
}

#[test]
fn reports_on_modules() {
    for project in Project::on_each_jdk() {
        project.prints("--list-modules -p app", "\napp file:");
        project.prints("-p app -d app", "contains app");
        project.like_java(&words("--describe-module absent"), 1);
        project.prints("--show-module-resolution -p app --limit-modules app --dry-run -m app/app.Show", "root app");
        project.write("broken/a.jar", "not a jar");
        assert!(project.like_java(&words("--validate-modules -p broken"), 1).stdout.contains("a.jar"));
    }
}

#[test]
fn patches_the_jdks_modules() {
    for project in Project::on_each_jdk() {
        Jar::new(&project, "").with("patches/java.logging", "").write("logging.jar");
        let patches = PATCHED.map(|module| format!("--patch-module {module}=absent:patches/{module}")).join(" ");
        let patches = patches.replace("patches/java.logging", "logging.jar");
        project.prints(
            &format!("{patches} -cp plain Probe java.lang.Void java.util.logging.Added java.sql.Added"),
            "[boot, java.base, null, 2]\n[boot, java.logging, null, 0]\n[platform, java.sql, null, 0]",
        );
    }
}

#[test]
fn appends_to_the_boot_class_path() {
    for project in Project::on_each_jdk() {
        // A package of a named module cannot be extended this way.
        project.prints(
            "-Xbootclasspath/a:absent:patches/java.logging -Xbootclasspath/a:plain Probe boot.Appended java.util.logging.Added",
            "[boot, null, null, 0]\njava.lang.ClassNotFoundException",
        );
        for name in Jar::new(&project, "Implementation-Version: 7\n").with("plain/boot", "boot/").write_forms() {
            project.prints(&format!("-Xbootclasspath/a:{name} -cp plain Probe boot.Appended"), "[boot, null, ");
        }
    }
}

#[test]
fn runs_on_linked_images() {
    // Debian's JDKs may come without the jmods that `jlink` needed before JDK 24.
    let linkable =
        Project::on_each_jdk().filter(|project| project.jdk.home.join("jmods").exists() || project.jdk.release >= 24);
    // 2 deflates each class, and 1 shares strings between them.
    for (mut project, compression) in linkable.zip([2, 1, 2]) {
        project.tool("jlink", &format!("--compress={compression} -p app --add-modules app --output image"));
        project.jdk.home = project.path("image");
        project.prints("-m app/app.Show one", "module app");
        project.write("S.java", "class S {}");
        project.fails("S.java", "jdk.compiler");
    }
}
