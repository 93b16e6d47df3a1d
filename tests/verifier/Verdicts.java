import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.lang.module.ModuleReader;
import java.lang.module.ResolvedModule;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;

/**
 * Defines and links classes, and prints a line for each, with tabs between: what it is, "ok" or the error's class, and
 * the names that its loader was asked for or the error's message. The names of a fresh loader include "*".
 *
 * <pre>
 * Verdicts jars BATCH JAR...   a fresh loader for every BATCH classes, and after each error
 * Verdicts jdk                 every class of every module; give -Xverify:all and --add-modules ALL-SYSTEM
 * Verdicts mutants FILE        a fresh loader for each mutant that Mutants wrote to the file
 * </pre>
 */
public final class Verdicts {
    private static final PrintStream OUT = new PrintStream(new BufferedOutputStream(System.out, 1 << 16));

    /** Defines what it has before asking the JDK, and notes each request. */
    static class Recorder extends ClassLoader {
        final Set<String> asked = new TreeSet<>(Set.of("*"));
        private final Map<String, byte[]> classes;

        Recorder(Map<String, byte[]> classes) {
            super(getPlatformClassLoader());
            this.classes = classes;
        }

        Class<?> define(String name, byte[] bytes) {
            return defineClass(name, bytes, 0, bytes.length);
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            asked.add(name);
            byte[] bytes = classes.get(name);
            return bytes == null || name.startsWith("java.") ? super.loadClass(name, resolve) : define(name, bytes);
        }
    }

    /** Makes up an empty class for any other name, so that a damaged name does not end verification early. */
    static final class Inventor extends Recorder {
        Inventor(Map<String, byte[]> classes) {
            super(classes);
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (name.startsWith("java.") || !name.chars().allMatch(c -> c > 0 && c < 128)) return super.findClass(name);
            String internal = name.replace('.', '/');
            return define(name, new ClassWriter(ClassWriter.JAVA_8, Op.PUBLIC, internal, ClassWriter.OBJECT).toBytes());
        }
    }

    interface Source {
        Class<?> load() throws ClassNotFoundException;
    }

    private static boolean judge(String label, Set<String> asked, Source source) {
        String verdict = "ok";
        String detail;
        try {
            Linker.link(source.load());
            detail = String.join(" ", asked);
            asked.clear();
        } catch (Throwable error) {
            verdict = error.getClass().getName();
            String message = String.valueOf(error.getMessage());
            detail = message.substring(0, Math.min(message.length(), 300));
        }
        OUT.append(label).append('\t').append(verdict).append('\t').println(detail.replace('\n', ' '));
        return verdict.equals("ok");
    }

    private static void jars(int batch, List<String> jars) throws IOException {
        Map<String, byte[]> classes = Jars.classes(jars);
        Recorder loader = null;
        int left = 0;
        for (String name : classes.keySet()) {
            if (left == 0) {
                loader = new Recorder(classes);
                left = batch;
            }
            Recorder current = loader;
            // What is loaded before an error depends on the order of methods, which HotSpot takes from addresses.
            left = judge(name, loader.asked, () -> Class.forName(name, false, current)) ? left - 1 : 0;
        }
    }

    private static void jdk() throws IOException {
        for (ResolvedModule module : ModuleLayer.boot().configuration().modules()) {
            ClassLoader loader = ModuleLayer.boot().findLoader(module.name());
            try (ModuleReader reader = module.reference().open()) {
                reader.list().map(Jars::binaryName).filter(Objects::nonNull)
                    .forEach(name -> judge(name, new TreeSet<>(), () -> Class.forName(name, false, loader)));
            }
        }
    }

    private static void mutants(String file) throws IOException {
        try (DataInputStream in = new DataInputStream(new BufferedInputStream(new FileInputStream(file)))) {
            Map<String, byte[]> originals = new HashMap<>();
            for (int left = in.readInt(); left > 0; left--) originals.put(in.readUTF(), in.readNBytes(in.readInt()));
            for (int left = in.readInt(); left > 0; left--) {
                String label = in.readUTF();
                byte[] bytes = in.readNBytes(in.readInt());
                Recorder loader = new Inventor(originals);
                judge(label, loader.asked, () -> loader.define(null, bytes));
                // If the VM dies, the last line tells where.
                OUT.flush();
            }
        }
    }

    public static void main(String[] arguments) throws IOException {
        switch (arguments[0]) {
            case "jars" -> jars(Integer.parseInt(arguments[1]), List.of(arguments).subList(2, arguments.length));
            case "jdk" -> jdk();
            case "mutants" -> mutants(arguments[1]);
            default -> throw new IllegalArgumentException(arguments[0]);
        }
        OUT.flush();
    }
}
