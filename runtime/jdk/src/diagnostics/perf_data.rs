//! The file by which `jps` and `jcmd` find a VM and learn its command line: `/tmp/hsperfdata_<user>/<pid>`.
//!
//! It has HotSpot's format, but only constant entries. It is written off the main thread, and only once the VM has run
//! for [`DELAY`], so a short program pays nothing.

use std::ffi::{CStr, OsStr};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use rjvm_heap::layout::PAGE_SIZE;
use rjvm_vm::host::user_id;
use rjvm_vm::vm;

use crate::system::properties::{self, TEMPORARY_DIRECTORY};

/// Less than a tool takes to start.
pub const DELAY: Duration = Duration::from_millis(40);

const FOLDER_PREFIX: &str = "hsperfdata_";
const PROLOGUE_SIZE: usize = 32;
const ENTRY_HEADER_SIZE: usize = 20;

/// Without the file the VM is only missing from lists, so a failure is not reported.
pub fn publish() {
    super::attach::remove_stale_socket();
    if vm().options.attach.is_listed
        && let Some(folder) = own_folder()
    {
        // Its lock tells VMs in other containers that the file is in use.
        let _ = super::publish(folder.join(process::id().to_string()), |path| create(path)).map(std::mem::forget);
        remove_stale_files(&folder);
    }
}

/// Those of VMs that were killed.
fn remove_stale_files(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let process_id = entry.file_name().to_str().and_then(|name| name.parse::<u32>().ok());
        let has_ended = process_id.is_some_and(|id| !Path::new(&format!("/proc/{id}")).exists());
        if has_ended
            && Path::new("/proc/self").exists()
            && File::open(entry.path()).is_ok_and(|it| it.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

fn own_folder() -> Option<PathBuf> {
    let (mut found, mut texts) = (std::ptr::null_mut(), [0; 4096]);
    // SAFETY: the call is told the buffer's size, and leaves a C string there if it finds the user.
    let user = unsafe {
        let mut entry: libc::passwd = std::mem::zeroed();
        libc::getpwuid_r(user_id(), &mut entry, texts.as_mut_ptr(), texts.len(), &mut found);
        (!found.is_null()).then(|| CStr::from_ptr(entry.pw_name).to_string_lossy())?
    };
    let folder = Path::new(TEMPORARY_DIRECTORY).join(format!("{FOLDER_PREFIX}{user}"));
    let _ = DirBuilder::new().mode(0o755).create(&folder);
    // Anyone may have made it first.
    let found = fs::symlink_metadata(&folder).ok()?;
    (found.is_dir() && found.uid() == user_id() && found.mode() & 0o022 == 0).then_some(folder)
}

fn create(path: &Path) -> io::Result<File> {
    let mut file = File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?;
    file.try_lock()?;
    file.set_len(0).and_then(|()| file.write_all(&contents())).inspect_err(|_| _ = fs::remove_file(path))?;
    Ok(file)
}

fn contents() -> Vec<u8> {
    let options = &vm().options;
    let arguments = options.input_arguments.join(OsStr::new(" "));
    let capabilities = format!("{:0<64}", u8::from(options.attach.is_enabled));
    let entries = [
        ("sun.rt.javaCommand", options.property("sun.java.command").unwrap_or_default()),
        ("sun.rt.jvmCapabilities", capabilities.as_ref()),
        ("java.rt.vmArgs", &arguments),
        ("java.rt.vmFlags", "".as_ref()),
        ("java.property.java.home", options.jdk.home.as_os_str()),
        ("java.property.java.vm.name", properties::VM_NAME.as_ref()),
        ("java.property.java.vm.version", options.jdk.version.as_ref()),
    ];
    let body = entries.map(|(name, value)| text_entry(name, value.as_bytes())).concat();
    // The magic number, the byte order, the version, and that the file is complete.
    let mut bytes = vec![0xca, 0xfe, 0xc0, 0xc0, 1, 2, 0, 1];
    // The bytes in use and those that did not fit, the two halves of a time stamp, and where how many entries are.
    bytes.extend(words([PROLOGUE_SIZE + body.len(), 0, 0, 0, PROLOGUE_SIZE, entries.len()]));
    bytes.extend(body);
    bytes.resize((bytes.len() + 1).next_multiple_of(PAGE_SIZE), 0);
    bytes
}

fn words<const N: usize>(values: [usize; N]) -> impl Iterator<Item = u8> {
    values.into_iter().flat_map(|value| (value as u32).to_le_bytes())
}

fn text_entry(name: &str, value: &[u8]) -> Vec<u8> {
    const UNIT_TEXT: u8 = 5;
    const CONSTANT: u8 = 1;
    let value_offset = ENTRY_HEADER_SIZE + name.len() + 1;
    let size = (value_offset + value.len() + 1).next_multiple_of(8);
    let mut entry: Vec<u8> = words([size, ENTRY_HEADER_SIZE, value.len() + 1]).collect();
    entry.extend([b'B', name.starts_with("java.").into(), UNIT_TEXT, CONSTANT]);
    entry.extend(words([value_offset]).chain(name.bytes()).chain([0]).chain(value.iter().copied()));
    entry.resize(size, 0);
    entry
}

/// The file of a running VM of any kind, for a tool that runs on this one.
pub fn open(process_id: u32) -> Option<File> {
    let owner = fs::metadata(format!("/proc/{process_id}")).ok()?.uid();
    let folders = fs::read_dir(TEMPORARY_DIRECTORY).ok()?.flatten();
    let folders = folders.filter(|folder| folder.file_name().as_bytes().starts_with(FOLDER_PREFIX.as_bytes()));
    let mut opening = File::options();
    opening.read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let mut files = folders.filter_map(|folder| opening.open(folder.path().join(process_id.to_string())).ok());
    files.find(|file| file.metadata().is_ok_and(|file| file.is_file() && file.uid() == owner))
}
