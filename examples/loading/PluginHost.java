// A plug-in host that reloads a class when its file changes. A loader can define a name only once, so each version of
// the plug-in gets a loader of its own, and instances of both versions can live side by side.
import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.Supplier;

public class PluginHost {
    static final String PLUGIN = "PluginHost$Greeter";

    /** Host and plug-in share only Supplier, which both get from the JDK. */
    public static class Greeter implements Supplier<String> {
        static int calls;

        public String get() {
            return "Hello from version 1, call ".concat(Integer.toString(++calls));
        }
    }

    private final Path file;
    private byte[] loadedBytes;
    private Supplier<?> plugin;

    PluginHost(Path file) {
        this.file = file;
    }

    /** The plug-in as its file is now. */
    Supplier<?> plugin() throws Exception {
        byte[] bytes = Files.readAllBytes(file);
        if (!Arrays.equals(bytes, loadedBytes)) {
            // The parent cannot see the class path, so the plug-in can come only from its folder.
            URL[] folder = {file.getParent().toUri().toURL()};
            ClassLoader loader = new URLClassLoader(folder, ClassLoader.getPlatformClassLoader());
            plugin = (Supplier<?>) loader.loadClass(PLUGIN).getConstructor().newInstance();
            loadedBytes = bytes;
        }
        return plugin;
    }

    /** Stands in for editing and compiling the plug-in. */
    static void build(Path file, int version) throws IOException {
        try (InputStream in = PluginHost.class.getResourceAsStream(PLUGIN + ".class")) {
            String classFile = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
            Files.writeString(file, classFile.replace("version 1", "version " + version), StandardCharsets.ISO_8859_1);
        }
    }

    public static void main(String[] arguments) throws Exception {
        Path file = Files.createTempDirectory("plugins").resolve(PLUGIN + ".class");
        PluginHost host = new PluginHost(file);
        build(file, 1);
        Supplier<?> old = host.plugin();
        System.out.println(old.get());
        System.out.println(host.plugin().get());

        build(file, 2);
        System.out.println(host.plugin().get());
        System.out.println(old.get());
        System.out.println("Same name: " + old.getClass().getName().equals(host.plugin().getClass().getName()));
        System.out.println("Same class: " + (old.getClass() == host.plugin().getClass()));
        Files.delete(file);
        Files.delete(file.getParent());
    }
}
