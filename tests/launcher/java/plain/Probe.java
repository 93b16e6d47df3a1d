import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Optional;

/** Each argument names something to observe about the VM, or a class to look for. */
public class Probe extends ClassLoader {
    static volatile boolean finalized;

    public static void main(String[] arguments) throws Exception {
        for (String question : arguments) {
            try {
                System.out.println(answer(question));
            } catch (OutOfMemoryError | ClassNotFoundException e) {
                // The numbers of a message differ between runs.
                System.out.println(e.toString().replaceAll("[0-9]+", "N"));
            }
        }
    }

    static Object answer(String question) throws Exception {
        return switch (question) {
            case "options" -> ManagementFactory.getRuntimeMXBean().getInputArguments();
            case "processors" -> Runtime.getRuntime().availableProcessors();
            case "heap" -> "about " + Math.round(Runtime.getRuntime().maxMemory() / 64.0 / (1 << 20)) + " x 64 MiB";
            case "huge" -> new byte[1 << 30].length;
            case "direct" -> ByteBuffer.allocateDirect(2 << 20).capacity();
            case "classes" -> defineClasses();
            case "gc" -> survivesCollection();
            case "finalizer" -> runsFinalizer();
            case "boxes" -> Integer.valueOf(1000) == Integer.valueOf(1000);
            case "trace" -> frames(2000);
            case "null" -> nullPointerMessage(null);
            case "signal" -> handlesSignal();
            case "agent" -> Thread.getAllStackTraces().keySet().stream().anyMatch(t -> t.getName().startsWith("RMI"));
            default -> describe(Class.forName(question));
        };
    }

    static String describe(Class<?> type) {
        ClassLoader loader = type.getClassLoader();
        return Arrays.asList(loader == null ? "boot" : loader.getName(), type.getModule().getName(),
            Optional.ofNullable(type.getPackage()).map(Package::getImplementationVersion).orElse(null),
            type.getFields().length).toString();
    }

    static String defineClasses() throws Exception {
        byte[] bytes = Probe.class.getResourceAsStream("Probe.class").readAllBytes();
        Class<?>[] kept = new Class<?>[5_000];
        for (int i = 0; i < kept.length; i++) kept[i] = new Probe().defineClass("Probe", bytes, 0, bytes.length);
        return "all defined";
    }

    static boolean survivesCollection() {
        WeakReference<Object> reference = new WeakReference<>(new Object());
        System.gc();
        return reference.get() != null;
    }

    static boolean runsFinalizer() {
        new Object() { @Override protected void finalize() { finalized = true; } };
        System.gc();
        System.runFinalization();
        return finalized;
    }

    static int frames(int depth) {
        return depth == 0 ? new Throwable().getStackTrace().length : frames(depth - 1);
    }

    static String nullPointerMessage(int[] array) {
        try {
            return "" + array.length;
        } catch (NullPointerException e) {
            return e.getMessage();
        }
    }

    static String handlesSignal() {
        try {
            sun.misc.Signal.handle(new sun.misc.Signal("TERM"), signal -> {});
            return "handled";
        } catch (IllegalArgumentException e) {
            return e.getMessage();
        }
    }
}
