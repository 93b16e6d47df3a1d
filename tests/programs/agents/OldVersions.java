// The old versions of a redefined class are freed, but not while a frame, a stack trace or reflection has a use for them.
// options: -Xbatch -XX:MaxMetaspaceSize=20m --add-opens=java.instrument/sun.instrument=ALL-UNNAMED
import java.lang.annotation.*;
import java.lang.instrument.*;
import java.lang.reflect.Method;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.Supplier;

public class OldVersions {
    static final Semaphore ARRIVED = new Semaphore(0), RESUMED = new Semaphore(0);
    /** A Utf8 entry so long that a few hundred versions with it exceed the limit. */
    static final String PADDING = "\u0001\u00ea\u0060" + "x".repeat(0xea60);
    static Instrumentation instrumentation;
    static volatile boolean isDone;

    @Retention(RetentionPolicy.RUNTIME) @interface Label { String value(); }

    static class Edition {
        @Label("label-000") static String text(int number) {
            Supplier<String> prefix = () -> "text-000";
            return prefix.get() + "/" + number;
        }
        static String around(Runnable pause) throws IllegalStateException { pause.run(); return text(1) + " in text-000"; }
        static Throwable trace() { return new Throwable(); }
        static StackWalker.StackFrame frame() { return StackWalker.getInstance().walk(frames -> frames.findFirst()).get(); }
        static String padding() { return "filler"; }
    }

    static class Patched {
        static String steady() { return "steady"; }
        static int changing() { return 0x7000; }
    }

    static void redefine(Class<?> type, String... replacements) throws Exception {
        byte[] bytes = BytesLoader.bytesOf(type.getName());
        for (int i = 0; i < replacements.length; i += 2) bytes = OwnAgent.replace(bytes, replacements[i], replacements[i + 1]);
        instrumentation.redefineClasses(new ClassDefinition(type, bytes));
    }

    static void publish(int number, int label) throws Exception {
        redefine(Edition.class, "text-000", "text-" + number, "label-000", "label-" + label, "\u0001\u0000\u0006filler", PADDING);
    }

    /** Only the operand of a `sipush` changes, so the other method can keep its body. */
    static void patch(int number) throws Exception {
        redefine(Patched.class, "\u0011\u0070\u0000", "\u0011\u0070" + (char) number);
    }

    static void pause() {
        ARRIVED.release();
        RESUMED.acquireUninterruptibly();
    }

    static String caller(Runnable pause) { return Edition.around(pause); }

    static Future<String> waitIn(ExecutorService threads, Callable<String> task) {
        Future<String> result = threads.submit(task);
        ARRIVED.acquireUninterruptibly();
        return result;
    }

    static ExecutorService virtualThreadsIfAny() throws Exception {
        String factory = Runtime.version().feature() >= 21 ? "newVirtualThreadPerTaskExecutor" : "newCachedThreadPool";
        return (ExecutorService) Executors.class.getMethod(factory).invoke(null);
    }

    public static void main(String[] arguments) throws Throwable {
        instrumentation = OwnAgent.load();
        ExecutorService threads = Executors.newCachedThreadPool(), virtual = virtualThreadsIfAny();
        List<Future<String>> waiting = new ArrayList<>();
        // Each of these uses is the only one of its version.
        publish(100, 100);
        waiting.add(waitIn(threads, () -> Edition.around(OldVersions::pause)));
        publish(101, 100);
        waiting.add(waitIn(virtual, () -> Edition.around(OldVersions::pause)));
        publish(102, 100);
        // Several receivers keep the pause a call, so that a compiled frame waits in it.
        Runnable[] idle = {() -> {}, () -> {}, () -> {}};
        Check.hot("inlined", i -> caller(idle[i % 3]).hashCode());
        waiting.add(waitIn(threads, () -> caller(OldVersions::pause)));
        publish(103, 100);
        Throwable trace = Edition.trace();
        publish(104, 100);
        StackWalker.StackFrame frame = Edition.frame();
        publish(105, 105);
        Method labelled = Edition.class.getDeclaredMethod("text", int.class);
        patch(1);
        Check.show("patched", Patched.steady(), Patched.changing());
        patch(2);

        Thread reflecting = Await.start(() -> {
            while (!isDone) {
                Class<?>[] thrown = Edition.class.getDeclaredMethod("around", Runnable.class).getExceptionTypes();
                if (thrown[0] != IllegalStateException.class) throw new AssertionError(thrown[0]);
                Thread.yield();
            }
        });
        int texts = 0;
        for (int number = 200; number < 600; number++) {
            publish(number, 100);
            texts = 31 * texts + Edition.text(number).hashCode();
        }
        isDone = true;
        reflecting.join();
        System.gc();

        Check.show("texts", texts, Edition.padding().length());
        RESUMED.release(waiting.size());
        for (Future<String> result : waiting) Check.show("resumed", result.get());
        Check.show("traces", trace.getStackTrace()[0].getMethodName(), frame.toStackTraceElement().getMethodName());
        Check.show("label", labelled.getAnnotation(Label.class).value());
        Check.show("patched", Patched.steady(), Patched.changing());
        threads.shutdown();
        virtual.shutdown();
    }
}
