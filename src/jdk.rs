//! Finding the JDK whose class library the VM runs.

use std::path::{Path, PathBuf};
use std::{env, fs};

use rjvm_vm::options::Jdk;

use crate::{Error, home};

const SUPPORTED_RELEASES: [u16; 3] = [17, 21, 25];
/// Folders whose children are JDKs: those of distributions, then those of per-user installers.
const SYSTEM_FOLDERS: [&str; 5] = ["/usr/lib/jvm", "/usr/lib64/jvm", "/usr/java", "/opt/java", "/opt"];
const USER_FOLDERS: [&str; 2] = [".sdkman/candidates/java", ".jdks"];

/// The places to look, in order.
#[derive(Default)]
pub struct Search {
    pub java_home_variable: Option<PathBuf>,
    pub path: Vec<PathBuf>,
    pub install_folders: Vec<PathBuf>,
}

impl Search {
    pub fn from_environment() -> Self {
        let user_folders = env::home_dir().into_iter().flat_map(|home| USER_FOLDERS.map(|folder| home.join(folder)));
        Self {
            java_home_variable: env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from),
            path: env::var_os("PATH").map(|path| env::split_paths(&path).collect()).unwrap_or_default(),
            install_folders: SYSTEM_FOLDERS.into_iter().map(PathBuf::from).chain(user_folders).collect(),
        }
    }

    /// A JDK that the user named is used or refused; one that we merely came across may be passed over.
    pub fn find(&self, java_home_option: Option<&Path>) -> Result<Jdk, Error> {
        if let Some(home) = java_home_option {
            return open("--java-home", home);
        }
        if let Some(home) = &self.java_home_variable {
            return open("JAVA_HOME", home);
        }
        if let Some(jdk) = self.on_path().find(is_supported) {
            return Ok(jdk);
        }
        let found = self.on_path().chain(self.in_install_folders());
        supported(found.max_by_key(|jdk| (is_supported(jdk), version_numbers(&jdk.version))).ok_or(Error::NoJdk)?)
    }

    /// Every supported JDK that is not a made home, in the order of the search. One may appear twice.
    pub fn all(&self) -> impl Iterator<Item = Jdk> {
        let named = self.java_home_variable.iter().filter_map(|home| inspect(home).ok());
        named
            .chain(self.on_path())
            .chain(self.in_install_folders())
            .filter(|jdk| is_supported(jdk) && !home::is_made(&jdk.home))
    }

    fn on_path(&self) -> impl Iterator<Item = Jdk> {
        let ourselves = env::current_exe().ok();
        self.path
            .iter()
            .filter_map(|folder| folder.join("java").canonicalize().ok())
            .filter(move |java| Some(java) != ourselves.as_ref())
            .filter_map(|java| inspect(java.parent()?.parent()?).ok())
    }

    fn in_install_folders(&self) -> impl Iterator<Item = Jdk> {
        let entries = self.install_folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten();
        // A conda environment keeps its JDK in `lib/jvm`.
        let open = |folder: PathBuf| inspect(&folder).or_else(|_| inspect(&folder.join("lib/jvm"))).ok();
        entries.filter_map(move |entry| open(entry.ok()?.path()))
    }
}

/// The supported JDK at `home`. `origin` is where the user named it.
pub fn open(origin: &'static str, home: &Path) -> Result<Jdk, Error> {
    let jdk = inspect(home).map_err(|flaw| Error::NotAJdk { origin, home: home.to_owned(), flaw });
    jdk.and_then(supported).map_err(|error| {
        let Some(installed) = home::installed_jdk(home) else { return error };
        let fate = match error {
            Error::UnsupportedJdk { .. } => "is now of a release that rjvm-jit does not support",
            _ if home::is_made(&installed) => "now leads to a made home",
            _ => "is gone",
        };
        Error::HomeWithoutJdk { home: home.to_owned(), installed, fate }
    })
}

fn is_supported(jdk: &Jdk) -> bool {
    SUPPORTED_RELEASES.contains(&jdk.release)
}

fn supported(jdk: Jdk) -> Result<Jdk, Error> {
    if is_supported(&jdk) { Ok(jdk) } else { Err(Error::UnsupportedJdk { home: jdk.home, release: jdk.release }) }
}

/// The JDK at `home`, of any release, or what keeps it from being one.
fn inspect(home: &Path) -> Result<Jdk, &'static str> {
    let description = fs::read_to_string(home.join("release")).map_err(|_| "has no readable release file")?;
    let value = |key: &str| {
        description.lines().find_map(|line| Some(line.strip_prefix(key)?.strip_prefix('=')?.trim().trim_matches('"')))
    };
    let version = value("JAVA_RUNTIME_VERSION").or_else(|| value("JAVA_VERSION")).unwrap_or_default();
    // Up to JDK 8, versions were written 1.8.0.
    let (&[1, release, ..] | &[release, ..]) = version_numbers(version).as_slice() else {
        return Err("has no JAVA_VERSION in its release file");
    };
    let home = home.canonicalize().map_err(|_| "cannot be read")?;
    let jdk = Jdk { home, release, version: version.to_owned() };
    if is_supported(&jdk) && !jdk.home.join("lib/modules").is_file() {
        return Err("has no lib/modules");
    }
    Ok(jdk)
}

fn version_numbers(version: &str) -> Vec<u16> {
    let dotted = version.split(['+', '-', '_']).next().unwrap_or_default();
    dotted.split('.').map_while(|number| number.parse().ok()).collect()
}

#[cfg(test)]
pub(crate) mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    pub(crate) fn fake_jdk(parent: &Path, version: &str) -> PathBuf {
        let home = parent.join(format!("jdk-{version}"));
        for folder in ["bin", "lib"] {
            fs::create_dir_all(home.join(folder)).unwrap();
        }
        fs::write(home.join("bin/java"), "").unwrap();
        fs::write(home.join("lib/modules"), "").unwrap();
        fs::write(home.join("release"), format!("JAVA_VERSION_DATE=\"2020\"\nJAVA_VERSION=\"{version}\"\n")).unwrap();
        home
    }

    #[test]
    fn searches_in_order() {
        let root = tempfile::tempdir().unwrap();
        let jdk = |version| fake_jdk(root.path(), version);
        let (option, variable, on_path) = (jdk("17.0.1"), jdk("17.0.2"), jdk("21"));
        for version in ["25.0.9", "25.0.10", "26"] {
            jdk(version);
        }
        symlink(on_path.join("bin/java"), root.path().join("java")).unwrap();
        let mut search = Search {
            java_home_variable: Some(variable),
            path: vec![root.path().join("absent"), jdk("11.0.2").join("bin"), root.path().into()],
            install_folders: vec![root.path().into()],
        };
        assert_eq!(search.find(Some(&option)).unwrap().version, "17.0.1");
        assert_eq!(search.find(None).unwrap().version, "17.0.2");
        search.java_home_variable = None;
        assert_eq!(search.find(None).unwrap().home, on_path.canonicalize().unwrap());
        search.path.clear();
        assert_eq!(search.find(None).unwrap().version, "25.0.10");
    }

    #[test]
    fn prefers_the_runtime_version() {
        let root = tempfile::tempdir().unwrap();
        let home = fake_jdk(root.path(), "25");
        fs::write(home.join("release"), "JAVA_VERSION=\"25\"\nJAVA_RUNTIME_VERSION=\"25+36-LTS\"\n").unwrap();
        let jdk = open("--java-home", &home).unwrap();
        assert_eq!((jdk.release, jdk.version.as_str()), (25, "25+36-LTS"));
    }

    #[test]
    fn says_what_is_wrong_and_what_to_install() {
        let root = tempfile::tempdir().unwrap();
        let search = Search { install_folders: vec![root.path().into()], ..Search::default() };
        let refused = |home: Option<&Path>, reason: &str| {
            let message = search.find(home).unwrap_err().to_string();
            assert!(message.contains(reason) && message.contains("Install OpenJDK 17, 21 or 25"), "{message}");
        };
        refused(None, "no JDK found");
        refused(Some(root.path()), "no readable release file");
        let old = fake_jdk(root.path(), "1.8.0_402");
        refused(None, "is JDK 8");
        let current = fake_jdk(root.path(), "21");
        refused(Some(&old), "is JDK 8");
        fs::remove_file(current.join("lib/modules")).unwrap();
        refused(Some(&current), "no lib/modules");
    }
}
