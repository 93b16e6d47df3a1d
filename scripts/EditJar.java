import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;

import java.io.IOException;
import java.lang.classfile.*;
import java.lang.constant.MethodTypeDesc;
import java.net.*;
import java.nio.file.*;
import java.util.*;
import java.util.zip.*;

/**
 * For time-change: {@code EditJar JAR FOLDER CLASS[#METHOD]...} writes "original.jar", and a jar for each edit of each
 * class. Those classes get a new constant pool in all of them, so that an edit renumbers it as javac would.
 */
public class EditJar {
    public static void main(String[] arguments) throws IOException {
        Path jar = Path.of(arguments[0]), folder = Path.of(arguments[1]);
        var hierarchy = ClassHierarchyResolver.ofResourceParsing(new URLClassLoader(new URL[] {jar.toUri().toURL()}));
        var writer = ClassFile.of(ConstantPoolSharingOption.NEW_POOL, ClassHierarchyResolverOption.of(hierarchy));
        var files = read(jar);
        var names = List.of(arguments).subList(2, arguments.length);
        for (String name : names) {
            files.compute(fileOf(name), (_, bytes) -> writer.transformClass(writer.parse(bytes), ClassTransform.ACCEPT_ALL));
        }
        write(folder.resolve("original.jar"), files);
        for (String name : names) {
            ClassModel model = writer.parse(files.get(fileOf(name)));
            for (var edit : edits(model, name.contains("#") ? name.split("#")[1] : null).entrySet()) {
                var edited = new LinkedHashMap<>(files);
                edited.put(fileOf(name), writer.transformClass(model, edit.getValue()));
                write(folder.resolve(edit.getKey() + " " + name + ".jar"), edited);
            }
        }
    }

    /** Without a name, the body is the first. New members come first too, which moves all the others. */
    static Map<String, ClassTransform> edits(ClassModel model, String method) {
        var bodies = model.methods().stream().filter(it -> it.code().isPresent());
        var chosen = bodies.filter(it -> method == null || it.methodName().equalsString(method)).findFirst().orElse(null);
        CodeTransform statement = new CodeTransform() {
            public void atStart(CodeBuilder code) {
                code.ldc("edited").invokevirtual(CD_String, "isBlank", MethodTypeDesc.of(CD_boolean)).pop();
            }

            public void accept(CodeBuilder code, CodeElement element) {
                code.with(element);
            }
        };
        int constant = ACC_PUBLIC | ACC_STATIC | ACC_FINAL;
        int field = (model.flags().flagsMask() & ACC_INTERFACE) == 0 ? ACC_PRIVATE : constant;
        return Map.of(
                "body", ClassTransform.transformingMethodBodies(it -> it == chosen, statement),
                "method", adding(it -> it.withMethodBody("added", MTD_void, ACC_PUBLIC, CodeBuilder::return_)),
                "static", adding(it -> it.withField("added", CD_int, constant)),
                "field", adding(it -> it.withField("added", CD_long, field)));
    }

    static ClassTransform adding(java.util.function.Consumer<ClassBuilder> member) {
        return new ClassTransform() {
            public void atStart(ClassBuilder builder) {
                member.accept(builder);
            }

            public void accept(ClassBuilder builder, ClassElement element) {
                builder.with(element);
            }
        };
    }

    static String fileOf(String name) {
        return name.split("#")[0].replace('.', '/') + ".class";
    }

    static Map<String, byte[]> read(Path jar) throws IOException {
        var files = new LinkedHashMap<String, byte[]>();
        try (var zip = new ZipFile(jar.toFile())) {
            for (var entry : Collections.list(zip.entries())) files.put(entry.getName(), zip.getInputStream(entry).readAllBytes());
        }
        return files;
    }

    static void write(Path jar, Map<String, byte[]> files) throws IOException {
        try (var zip = new ZipOutputStream(Files.newOutputStream(jar))) {
            for (var file : files.entrySet()) {
                zip.putNextEntry(new ZipEntry(file.getKey()));
                zip.write(file.getValue());
            }
        }
    }
}
