import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Times defining, verifying and linking classes that are already in memory. Prints lines of a name, the thread's CPU
 * nanoseconds, wall nanoseconds, the growth of peak memory in KiB and a checksum, with tabs between.
 *
 * <pre>
 * LinkTime jar COPIES JAR...     all classes, in each of COPIES loaders
 * LinkTime extremes SIZE COPIES  each of Extremes, which is also run
 * </pre>
 */
public final class LinkTime {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    /** Unloading would hide the memory that classes take. */
    private static final List<ClassLoader> KEPT = new ArrayList<>();

    static final class MapLoader extends ClassLoader {
        private final Map<String, byte[]> classes;

        MapLoader(Map<String, byte[]> classes) {
            super(getPlatformClassLoader());
            this.classes = classes;
            KEPT.add(this);
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            byte[] bytes = classes.get(name);
            return bytes == null ? super.loadClass(name, resolve) : defineClass(name, bytes, 0, bytes.length);
        }
    }

    interface Work {
        long checksum() throws Exception;
    }

    private static long peakKibibytes() throws Exception {
        for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
            if (line.startsWith("VmHWM:")) return Long.parseLong(line.replaceAll("\\D", ""));
        }
        throw new IllegalStateException("the kernel reports no VmHWM");
    }

    private static void measure(String name, int copies, Work work) throws Exception {
        Files.writeString(Path.of("/proc/self/clear_refs"), "5"); // Resets the peak.
        long memory = peakKibibytes(), cpu = THREADS.getCurrentThreadCpuTime(), wall = System.nanoTime(), checksum = 0;
        for (int copy = 0; copy < copies; copy++) checksum += work.checksum();
        cpu = THREADS.getCurrentThreadCpuTime() - cpu;
        wall = System.nanoTime() - wall;
        // Linux records a peak only roughly, so it can read a little lower once memory has been freed.
        long growth = Math.max(0, peakKibibytes() - memory);
        System.out.println(name + "\t" + cpu + "\t" + wall + "\t" + growth + "\t" + checksum);
    }

    private static void jar(int copies, Map<String, byte[]> classes) throws Exception {
        // It links the class, and is the cheapest call that does.
        Method publicFields = Class.class.getDeclaredMethod("getDeclaredFields0", boolean.class);
        publicFields.setAccessible(true);
        publicFields.invoke(Object.class, true);
        Map<String, byte[]> hashed = new HashMap<>(classes);
        measure("jar", copies, () -> {
            ClassLoader loader = new MapLoader(hashed);
            long linked = 0;
            for (String name : classes.keySet()) {
                try {
                    publicFields.invoke(Class.forName(name, false, loader), true);
                    linked++;
                } catch (LinkageError | ReflectiveOperationException lacksADependency) {
                    // The checksums show that both VMs skip as many.
                }
            }
            return linked;
        });
    }

    private static void extremes(int size, int copies) throws Exception {
        for (var entry : Extremes.ofSize(size).entrySet()) {
            Map<String, byte[]> classes = Map.of("Extreme", entry.getValue().toBytes());
            measure(entry.getKey(), copies,
                () -> (int) new MapLoader(classes).loadClass("Extreme").getMethod("run", int.class).invoke(null, 7));
        }
    }

    public static void main(String[] arguments) throws Exception {
        int number = Integer.parseInt(arguments[1]);
        switch (arguments[0]) {
            case "jar" -> jar(number, Jars.classes(List.of(arguments).subList(2, arguments.length)));
            case "extremes" -> extremes(number, Integer.parseInt(arguments[2]));
            default -> throw new IllegalArgumentException(arguments[0]);
        }
    }
}
