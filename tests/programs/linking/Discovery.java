// Finding code at run time: jars, parent-first and child-first loaders, services, JDBC drivers and module layers.
import java.io.IOException;
import java.lang.module.Configuration;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.lang.module.ModuleReader;
import java.lang.module.ModuleReference;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.DriverPropertyInfo;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.IntSupplier;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.logging.Logger;
import java.util.stream.Stream;

public class Discovery implements Op {
    static final String OBJECT = ClassWriter.OBJECT;

    public static class LoudDriver implements Driver {
        static {
            System.out.println("the driver is initialised");
            try {
                DriverManager.registerDriver(new LoudDriver());
            } catch (SQLException e) {
                throw new AssertionError(e);
            }
        }
        public Connection connect(String url, Properties info) throws SQLException { throw new SQLException("reached " + url); }
        public boolean acceptsURL(String url) { return true; }
        public DriverPropertyInfo[] getPropertyInfo(String url, Properties info) { return null; }
        public int getMajorVersion() { return 1; }
        public int getMinorVersion() { return 0; }
        public boolean jdbcCompliant() { return false; }
        public Logger getParentLogger() { return null; }
    }

    public static class Client implements Callable<Object> {
        public Object call() throws SQLException { return DriverManager.getConnection("jdbc:loud:"); }
    }

    static ClassWriter supplier(String name, int number) {
        return ClassWriter.concrete(ClassWriter.JAVA_11, name, OBJECT, "java/util/function/IntSupplier")
            .method(PUBLIC, "getAsInt", "()I").op(BIPUSH, number, IRETURN).end();
    }

    /** A supplier that asks a new instance of another. */
    static ClassWriter relay(String name, String other) {
        return ClassWriter.concrete(ClassWriter.JAVA_11, name, OBJECT, "java/util/function/IntSupplier")
            .method(PUBLIC, "getAsInt", "()I").construct(other).member(INVOKEVIRTUAL, other, "getAsInt", "()I").op(IRETURN)
            .end();
    }

    static int ask(ClassLoader loader, String name) throws Exception {
        return ((IntSupplier) loader.loadClass(name).getConstructor().newInstance()).getAsInt();
    }

    static URL[] jar(String name, Map<String, byte[]> entries) throws IOException {
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(Path.of(name)))) {
            for (var entry : entries.entrySet()) {
                out.putNextEntry(new JarEntry(entry.getKey()));
                out.write(entry.getValue());
            }
        }
        return new URL[] {Path.of(name).toUri().toURL()};
    }

    static void delegation() throws Exception {
        var parent = new URLClassLoader(jar("parent.jar", Map.of("a/Library.class", supplier("a/Library", 1).toBytes())));
        URL[] child = jar("child.jar", Map.of("a/Library.class", supplier("a/Library", 2).toBytes(),
            "a/User.class", relay("a/User", "a/Library").toBytes(),
            "META-INF/services/java.util.function.IntSupplier", "a.User\n# a comment\na.Library\na.Absent\n".getBytes()));
        var childFirst = new URLClassLoader(child, parent) {
            @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
                Class<?> known = findLoadedClass(name);
                return known != null ? known : name.startsWith("a.") ? findClass(name) : super.loadClass(name, resolve);
            }
        };
        Check.show("parent first, child first", ask(new URLClassLoader(child, parent), "a.User"), ask(childFirst, "a.User"));
        Class<?> user = childFirst.loadClass("a.User");
        Check.show("origin", user.getProtectionDomain().getCodeSource().getLocation().equals(child[0]), user.getPackage(),
            user.getProtectionDomain().getClassLoader() == childFirst, String.class.getProtectionDomain().getCodeSource());
        Check.explain("services", () -> {
            for (IntSupplier each : ServiceLoader.load(IntSupplier.class, childFirst)) Check.show("  found", each.getAsInt());
            return null;
        });
    }

    static void drivers() throws Exception {
        URL[] jar = jar("driver.jar", Map.of("Discovery$LoudDriver.class", BytesLoader.bytesOf("Discovery$LoudDriver"),
            "Discovery$Client.class", BytesLoader.bytesOf("Discovery$Client"),
            "META-INF/services/java.sql.Driver", "Discovery$LoudDriver".getBytes()));
        ClassLoader loader = new URLClassLoader(jar, ClassLoader.getPlatformClassLoader());
        Check.show("loadClass does not initialise", loader.loadClass("Discovery$LoudDriver"));
        Thread.currentThread().setContextClassLoader(loader);
        Check.explain("its own client", ((Callable<?>) loader.loadClass("Discovery$Client").getConstructor().newInstance())::call);
    }

    static class InMemory extends ModuleReference implements ModuleReader {
        InMemory(ModuleDescriptor descriptor) { super(descriptor, null); }
        public ModuleReader open() { return this; }
        public Optional<URI> find(String name) { return Optional.empty(); }
        public Stream<String> list() { return Stream.empty(); }
        public void close() {}
    }

    static ModuleLayer.Controller layer(ClassLoader loader, ModuleDescriptor... descriptors) {
        Map<String, ModuleReference> modules = new HashMap<>();
        for (ModuleDescriptor each : descriptors) modules.put(each.name(), new InMemory(each));
        ModuleFinder finder = new ModuleFinder() {
            public Optional<ModuleReference> find(String name) { return Optional.ofNullable(modules.get(name)); }
            public Set<ModuleReference> findAll() { return Set.copyOf(modules.values()); }
        };
        Configuration resolved = ModuleLayer.boot().configuration().resolve(finder, ModuleFinder.of(), modules.keySet());
        return ModuleLayer.defineModules(resolved, List.of(ModuleLayer.boot()), name -> loader);
    }

    static void layers() throws Exception {
        BytesLoader loader = new BytesLoader(supplier("open/Api", 1), supplier("closed/Inner", 2), supplier("far/Away", 3),
            supplier("Loose", 4), relay("app/A", "open/Api"), relay("app/B", "closed/Inner"), relay("app/C", "far/Away"),
            relay("app/D", "Loose"), relay("app/B2", "closed/Inner"), relay("app/C2", "far/Away"), relay("app/D2", "Loose"),
            ClassWriter.concrete(ClassWriter.JAVA_11, "app/Heir", "closed/Inner"), supplier("taken/Early", 5));
        ModuleLayer.Controller controller = layer(loader,
            ModuleDescriptor.newModule("library").version("1.2").exports("open")
                .provides("java.util.function.IntSupplier", List.of("closed.Inner")).build(),
            ModuleDescriptor.newModule("stranger").exports("far").build(),
            ModuleDescriptor.newModule("application").requires("library").exports("app").build());
        Module library = controller.layer().findModule("library").get();
        Module application = controller.layer().findModule("application").get();
        for (String name : "app.A app.B app.C app.D app.Heir".split(" ")) Check.explain(name, () -> ask(loader, name));
        controller.addExports(library, "closed", application)
            .addReads(application, controller.layer().findModule("stranger").get())
            .addReads(application, loader.getUnnamedModule());
        // An entry that has failed keeps failing, and a new one succeeds.
        for (String name : "app.B app.B2 app.C2 app.D2 app.Heir".split(" ")) Check.explain(name, () -> ask(loader, name));
        Check.show("provider", ServiceLoader.load(controller.layer(), IntSupplier.class).findFirst().get().getAsInt());
        Check.explain("cast", () -> (Runnable) loader.create("open.Api"));
        Check.show("by module", Class.forName(library, "open.Api"), Class.forName(library, "far.Away"));
        loader.initialize("taken.Early");
        Check.explain("package in use", () -> layer(loader, ModuleDescriptor.newModule("late").exports("taken").build()));
    }

    public static void main(String[] arguments) throws Exception {
        delegation();
        drivers();
        layers();
    }
}
