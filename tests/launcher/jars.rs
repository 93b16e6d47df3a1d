//! Jars and manifests as people really have them.

use std::fs;
use std::io::{Cursor, Seek, Write};

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::project::{Project, files_under};

const MANIFEST: &str = "META-INF/MANIFEST.MF";

pub struct Jar<'a> {
    project: &'a Project,
    files: Vec<(String, Vec<u8>)>,
    options: SimpleFileOptions,
}

impl<'a> Jar<'a> {
    pub fn new(project: &'a Project, manifest: &str) -> Self {
        Self { project, files: vec![(MANIFEST.into(), manifest.into())], options: SimpleFileOptions::default() }
    }

    pub fn of_app(project: &'a Project) -> Self {
        Self::new(project, "Manifest-Version: 1.0\nMain-Class: app.Show\n").with("app", "")
    }

    /// Adds the files of one of the project's folders, under `prefix`.
    pub fn with(mut self, folder: &str, prefix: &str) -> Self {
        let root = self.project.path(folder);
        for file in files_under(&root) {
            let name = format!("{prefix}{}", file.strip_prefix(&root).unwrap().display());
            self.files.push((name, fs::read(file).unwrap()));
        }
        self
    }

    fn fill<W: Write + Seek>(&self, mut writer: ZipWriter<W>) {
        for (name, contents) in &self.files {
            writer.start_file(name, self.options).unwrap();
            writer.write_all(contents).unwrap();
        }
        writer.finish().unwrap();
    }

    fn bytes(&self) -> Vec<u8> {
        let mut bytes = Cursor::new(Vec::new());
        self.fill(ZipWriter::new(&mut bytes));
        bytes.into_inner()
    }

    pub fn write(&self, name: &str) {
        self.project.write(name, self.bytes());
    }

    /// Writes each form that a jar takes, and gives the files' names.
    pub fn write_forms(mut self) -> [&'static str; 4] {
        self.project.write("script", [b"#!/bin/sh\nexec java -jar \"$0\" \"$@\"\n", &self.bytes()[..]].concat());
        // A writer that cannot seek puts each entry's sizes after it.
        let mut streamed = Vec::new();
        self.fill(ZipWriter::new_stream(&mut streamed));
        self.project.write("descriptors.jar", streamed);

        self.options = self.options.compression_method(CompressionMethod::Stored);
        self.write("stored.zip");
        self.options = SimpleFileOptions::default();
        self.project.write("zip64.jar", with_zip64_end(self.bytes()));
        ["script", "descriptors.jar", "stored.zip", "zip64.jar"]
    }
}

/// Moves the place of the central directory into the records that an archive with very many entries has.
fn with_zip64_end(mut zip: Vec<u8>) -> Vec<u8> {
    const END_SIZE: usize = 22;
    let end = zip.split_off(zip.len() - END_SIZE);
    let wide = |narrow: &[u8]| [narrow, &[0; 8][narrow.len()..]].concat();
    let (count, size, offset) = (wide(&end[10..12]), wide(&end[12..16]), wide(&end[16..20]));
    let position = (zip.len() as u64).to_le_bytes();
    let record = [b"PK\x06\x06", &wide(&[44])[..], &[45, 0, 45, 0], &[0; 8], &count, &count, &size, &offset].concat();
    let locator = [b"PK\x06\x07", &[0; 4][..], &position, &[1, 0, 0, 0]].concat();
    [&zip, &record, &locator, &end[..8], &[0xff; 12], &[0; 2]].concat()
}

#[test]
fn runs_every_form_of_jar() {
    for project in Project::on_each_jdk() {
        for name in Jar::of_app(&project).write_forms() {
            project.prints(&format!("-jar {name}"), "version base");
        }
    }
}

#[test]
fn obeys_the_manifest() {
    for project in Project::on_each_jdk() {
        Jar::new(&project, "Multi-Release: true\n")
            .with("app", "")
            .with("versioned", "META-INF/versions/17/")
            .write("lib/the app.jar");
        let manifest = "Manifest-Version: 1.0\r\nmain-class: app.S\r\n how \r\nClass-Path: absent.jar lib/the%2\r\n 0app.jar\r\n\
                        Add-Opens: java.base/java.lang\r\nAdd-Exports: java.base/sun.nio.ch\r\n\r\n";
        Jar::new(&project, manifest).write("main.jar");
        project.prints("-jar main.jar", "version versioned\nopens true\nexports true");
    }
}

#[test]
fn checks_signatures() {
    let signer = Project::on_newest_jdk();
    Jar::of_app(&signer).write("app.jar");
    signer.tool("keytool", "-genkeypair -keystore keys -storepass secret -alias test -keyalg RSA -dname CN=test");
    signer.tool("jarsigner", "-keystore keys -storepass secret app.jar test");
    for project in Project::on_each_jdk() {
        project.write("app.jar", signer.read("app.jar"));
        project.prints("-jar app.jar", "signed true");
        project.tool("jar", "-u -f app.jar -C versioned app/Version.class");
        project.fails("-jar app.jar", "digest error for app/Version.class");
    }
}

#[test]
fn names_what_is_wrong_with_a_jar() {
    for project in Project::on_each_jdk() {
        let mut jar = Jar::of_app(&project);
        project.write("cut.jar", &jar.bytes()[..500]);
        project.write("empty.jar", "");
        for (name, cause) in [("cut.jar", "END header not found"), ("empty.jar", "empty"), ("app", "")] {
            let stderr = project.fails(&format!("-jar {name}"), &format!("Invalid or corrupt jarfile {name}")).stderr;
            assert!(stderr.split_once("Caused by").unwrap().1.contains(cause), "{stderr}");
        }
        project.fails("-jar absent.jar", "Unable to access jarfile absent.jar");

        Jar::new(&project, "Main-Class: app.Show\nAdd-Opens:no space\n").write("bad.jar");
        assert!(project.fails("-jar bad.jar", "bad.jar").stderr.contains("invalid header field (line 2)"));
        Jar::new(&project, "Manifest-Version: 1.0\n").write("library.jar");
        project.fails("-jar library.jar", "no main manifest attribute, in library.jar");
        Jar::new(&project, "Main-Class: Absent\n").write("lost.jar");
        project.fails("-jar lost.jar", "Could not find or load main class Absent");
        jar.files.remove(0);
        jar.write("bare.jar");
        assert!(project.fails("-jar bare.jar", "bare.jar").stderr.contains("manifest not found"));
    }
}
