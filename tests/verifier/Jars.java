import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** Reads class files out of jars. */
final class Jars {
    /** By binary name. The first jar that has a name wins, as on a class path. */
    static Map<String, byte[]> classes(List<String> jars) throws IOException {
        Map<String, byte[]> classes = new TreeMap<>();
        for (String jar : jars) {
            try (ZipFile zip = new ZipFile(jar)) {
                for (ZipEntry entry : Collections.list(zip.entries())) {
                    String name = binaryName(entry.getName());
                    if (name != null) classes.putIfAbsent(name, zip.getInputStream(entry).readAllBytes());
                }
            }
        }
        return classes;
    }

    /** Null unless the path is that of a class. */
    static String binaryName(String path) {
        if (!path.endsWith(".class") || path.startsWith("META-INF/") || path.equals("module-info.class")) return null;
        return path.substring(0, path.length() - ".class".length()).replace('/', '.');
    }
}
