// Starts Apache Felix with two bundles that need different versions of one package, and updates one of them.
// Its argument is the folder into which scripts/check-felix has compiled the bundles' classes.
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.function.Supplier;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import org.osgi.framework.Bundle;
import org.osgi.framework.BundleContext;
import org.osgi.framework.launch.Framework;
import org.osgi.framework.launch.FrameworkFactory;

public class Host {
    static Path classes;

    static InputStream bundle(String name, int version, String folder, String file, Map<String, String> headers)
            throws IOException {
        Manifest manifest = new Manifest();
        headers.forEach(manifest.getMainAttributes()::putValue);
        Map.of("Manifest-Version", "1.0", "Bundle-ManifestVersion", "2", "Bundle-SymbolicName", name,
            "Bundle-Version", version + ".0.0").forEach(manifest.getMainAttributes()::putValue);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (JarOutputStream jar = new JarOutputStream(bytes, manifest)) {
            jar.putNextEntry(new JarEntry(file));
            Files.copy(classes.resolve(folder).resolve(file), jar);
        }
        return new ByteArrayInputStream(bytes.toByteArray());
    }

    static InputStream library(int version) throws IOException {
        return bundle("greeting", version, "v" + version, "greeting/Greeter.class",
            Map.of("Export-Package", "greeting;version=" + version));
    }

    static InputStream client(String name, int version, int needs) throws IOException {
        return bundle(name, version, "client", "client/Activator.class", Map.of("Bundle-Activator", "client.Activator",
            "Import-Package", "org.osgi.framework,greeting;version=\"[" + needs + "," + (needs + 1) + ")\""));
    }

    static void compare(BundleContext context, Bundle one, Bundle other) throws ClassNotFoundException {
        for (Bundle each : new Bundle[] {one, other}) {
            System.out.println(((Supplier<?>) context.getService(each.getRegisteredServices()[0])).get());
        }
        System.out.println("same Greeter: " + (one.loadClass("greeting.Greeter") == other.loadClass("greeting.Greeter")));
    }

    public static void main(String[] arguments) throws Exception {
        classes = Path.of(arguments[0]);
        Framework felix = ServiceLoader.load(FrameworkFactory.class).findFirst().orElseThrow().newFramework(Map.of(
            "org.osgi.framework.storage", classes.resolve("cache").toString(),
            "org.osgi.framework.storage.clean", "onFirstInit"));
        felix.start();
        try {
            BundleContext context = felix.getBundleContext();
            context.installBundle("greeting-1", library(1));
            context.installBundle("greeting-2", library(2));
            Bundle shop = context.installBundle("shop", client("shop", 1, 1));
            Bundle bank = context.installBundle("bank", client("bank", 1, 2));
            shop.start();
            bank.start();
            compare(context, shop, bank);

            Class<?> before = shop.loadClass("client.Activator");
            shop.update(client("shop", 2, 2));
            System.out.println("same Activator: " + (before == shop.loadClass("client.Activator")));
            compare(context, shop, bank);
        } finally {
            felix.stop();
            felix.waitForStop(0);
        }
    }
}
