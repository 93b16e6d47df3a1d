//! What most programs use of the JDK: the usage of a small one, which another process runs from a jar.

use std::io::{Cursor, Read, Write};
use std::process::Stdio;

use rjvm_classfile::writer::{ClassWriter, CodeWriter, MemberName};
use rjvm_classfile::{Access, BasicType, InvokeKind};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use self::Step::*;
use super::errand::Errand;
use crate::cache;

const JAR: &str = "training.jar";
const MAIN_CLASS: &str = "Training";
/// The jar is its standard input.
const JAR_PATH: &str = "/proc/self/fd/0";
const MANIFEST: &str = "Manifest-Version: 1.0\r\nMain-Class: Training\r\n\r\n";

/// A bytecode or two. A method is `class.name(parameters)result`.
enum Step {
    Text(&'static str),
    Int(i16),
    Class(&'static str),
    /// An array of this class with no elements.
    Empty(&'static str),
    /// An array of the value that is on the stack.
    Wrap,
    New(&'static str),
    StandardError,
    Static(&'static str),
    StaticOfInterface(&'static str),
    Virtual(&'static str),
    Interface(&'static str),
}

/// Each leaves values on the stack, which nothing reads.
const STATEMENTS: &[&[Step]] = &[
    &[StandardError, Text("text"), Virtual("java/io/PrintStream.println(Ljava/lang/String;)V")],
    &[
        StandardError,
        Text("%-5s %1$5d %1$,d%n"),
        Int(1000),
        Static("java/lang/Integer.valueOf(I)Ljava/lang/Integer;"),
        Wrap,
        Virtual("java/io/PrintStream.printf(Ljava/lang/String;[Ljava/lang/Object;)Ljava/io/PrintStream;"),
    ],
    &[
        Text("1.5"),
        Static("java/lang/Double.parseDouble(Ljava/lang/String;)D"),
        Static("java/lang/Double.toString(D)Ljava/lang/String;"),
    ],
    &[
        Text("\\s*([,;]|\\d+)\\s*"),
        Static("java/util/regex/Pattern.compile(Ljava/lang/String;)Ljava/util/regex/Pattern;"),
        Text("b, a; c 1 a"),
        Virtual("java/util/regex/Pattern.split(Ljava/lang/CharSequence;)[Ljava/lang/String;"),
        StaticOfInterface("java/util/List.of([Ljava/lang/Object;)Ljava/util/List;"),
        Interface("java/util/List.stream()Ljava/util/stream/Stream;"),
        StaticOfInterface("java/util/function/Function.identity()Ljava/util/function/Function;"),
        Interface("java/util/stream/Stream.map(Ljava/util/function/Function;)Ljava/util/stream/Stream;"),
        Interface("java/util/stream/Stream.distinct()Ljava/util/stream/Stream;"),
        Interface("java/util/stream/Stream.sorted()Ljava/util/stream/Stream;"),
        StaticOfInterface("java/util/function/Function.identity()Ljava/util/function/Function;"),
        Static("java/util/stream/Collectors.groupingBy(Ljava/util/function/Function;)Ljava/util/stream/Collector;"),
        Interface("java/util/stream/Stream.collect(Ljava/util/stream/Collector;)Ljava/lang/Object;"),
        Virtual("java/lang/Object.toString()Ljava/lang/String;"),
    ],
    &[
        New("java/util/TreeMap"),
        Text("key"),
        Text("value"),
        Interface("java/util/Map.put(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;"),
    ],
    &[New("java/util/LinkedList"), Text("element"), Interface("java/util/List.add(Ljava/lang/Object;)Z")],
    &[New("java/util/Random"), Virtual("java/util/Random.nextInt()I")],
    &[New("java/lang/Exception"), Virtual("java/lang/Throwable.printStackTrace()V")],
    &[Text("HOME"), Static("java/lang/System.getenv(Ljava/lang/String;)Ljava/lang/String;")],
    &[
        Text("java.home"),
        Static("java/lang/System.getProperty(Ljava/lang/String;)Ljava/lang/String;"),
        Empty("java/lang/String"),
        StaticOfInterface("java/nio/file/Path.of(Ljava/lang/String;[Ljava/lang/String;)Ljava/nio/file/Path;"),
        Text("release"),
        Interface("java/nio/file/Path.resolve(Ljava/lang/String;)Ljava/nio/file/Path;"),
        Static("java/nio/file/Files.readAllLines(Ljava/nio/file/Path;)Ljava/util/List;"),
    ],
    &[
        New("java/util/Properties"),
        Class(MAIN_CLASS),
        Text("/META-INF/MANIFEST.MF"),
        Virtual("java/lang/Class.getResourceAsStream(Ljava/lang/String;)Ljava/io/InputStream;"),
        Virtual("java/util/Properties.load(Ljava/io/InputStream;)V"),
    ],
    &[
        Class("java/lang/String"),
        Text("length"),
        Empty("java/lang/Class"),
        Virtual("java/lang/Class.getMethod(Ljava/lang/String;[Ljava/lang/Class;)Ljava/lang/reflect/Method;"),
        Text("text"),
        Empty("java/lang/Object"),
        Virtual("java/lang/reflect/Method.invoke(Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/Object;"),
    ],
];

impl Step {
    fn write(&self, code: &mut CodeWriter<'_>) {
        let method = |text: &'static str| {
            let (class, rest) = text.split_once('.').expect("a class and a method");
            let (name, descriptor) = rest.split_at(rest.find('(').expect("a descriptor"));
            MemberName::new(class, name, descriptor)
        };
        match *self {
            Text(text) => code.ldc_string(text.as_bytes()),
            Int(value) => code.sipush(value),
            Class(name) => code.ldc_class(name.as_bytes()),
            Empty(element) => code.sipush(0).anewarray(element.as_bytes()),
            Wrap => {
                let value = code.store_new(rjvm_classfile::Kind::Reference);
                code.sipush(1).anewarray(b"java/lang/Object").dup().sipush(0).load(value).aastore()
            }
            New(class) => code.new_(class.as_bytes()).dup().init(class.as_bytes(), b"()V"),
            StandardError => code.getstatic(MemberName::new("java/lang/System", "err", "Ljava/io/PrintStream;")),
            Static(text) => code.invokestatic(method(text)),
            StaticOfInterface(text) => code.invoke(InvokeKind::Static, method(text), true),
            Virtual(text) => code.invokevirtual(method(text)),
            Interface(text) => code.invoke(InvokeKind::Interface, method(text), true),
        };
    }
}

fn jar() -> zip::result::ZipResult<Vec<u8>> {
    let mut class = ClassWriter::new(crate::release::max_class_version(), MAIN_CLASS.as_bytes());
    let steps = STATEMENTS.iter().copied().flatten();
    class.method(
        Access::PUBLIC | Access::STATIC,
        b"main",
        b"([Ljava/lang/String;)V",
        steps.clone().count() as u16,
        |code| {
            steps.for_each(|step| step.write(code));
            code.return_(BasicType::Void);
        },
    );
    let mut jar = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in
        [("META-INF/MANIFEST.MF", Vec::from(MANIFEST)), (&format!("{MAIN_CLASS}.class"), class.finish())]
    {
        jar.start_file(name, SimpleFileOptions::default())?;
        jar.write_all(&bytes)?;
    }
    Ok(jar.finish()?.into_inner())
}

/// The encoded usage.
pub(super) fn run() -> Option<Vec<u8>> {
    cache::write_file(JAR, |file| file.write_all(&jar()?));
    let mut command = Errand::ReportUsage.command();
    command.args(["--cache=off", "-jar", JAR_PATH]).stdin(cache::open_file(JAR)?).stdout(Stdio::piped());
    let (mut child, mut usage) = (command.spawn().ok()?, Vec::new());
    let read = child.stdout.take()?.read_to_end(&mut usage);
    // There is no status if `SIGCHLD` is ignored.
    let has_failed = child.wait().is_ok_and(|status| !status.success());
    (read.is_ok() && !has_failed).then_some(usage)
}
