import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.Map;

/** Defines the classes that it was given, on demand and before asking its parent. */
public class BytesLoader extends ClassLoader {
    private final Map<String, byte[]> classes = new HashMap<>();

    public BytesLoader(ClassWriter... writers) {
        for (ClassWriter writer : writers) add(writer.name.replace('/', '.'), writer.toBytes());
    }

    /** The class file of a compiled test class. */
    public static byte[] bytesOf(String name) throws IOException {
        try (InputStream in = getSystemResourceAsStream(name + ".class")) {
            return in.readAllBytes();
        }
    }

    public BytesLoader add(String name, byte[] bytes) {
        classes.put(name, bytes);
        return this;
    }

    public Class<?> initialize(String name) throws ClassNotFoundException {
        return Class.forName(name, true, this);
    }

    @SuppressWarnings("unchecked")
    public <T> T create(String name) throws ReflectiveOperationException {
        return (T) initialize(name).getConstructor().newInstance();
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        byte[] bytes = classes.get(name);
        if (bytes == null) return super.loadClass(name, resolve);
        Class<?> known = findLoadedClass(name);
        return known != null ? known : defineClass(name, bytes, 0, bytes.length);
    }
}
