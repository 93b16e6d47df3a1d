import java.util.Arrays;

/** Prints what a test observes. It uses no invokedynamic, so that a test of plain bytecode needs none. */
public final class Check {
    /** Calls enough for a method to get full code, even if it first gets provisional code for the cache. */
    public static final int HOT = 40_000;

    public interface Action { void run() throws Throwable; }
    public interface Value { Object get() throws Throwable; }
    public interface Step { long run(int index) throws Throwable; }

    public static void show(String label, Object... values) {
        System.out.println(new StringBuilder(label).append(": ").append(Arrays.deepToString(values)));
    }

    /** Shows the value, or the exception with its message. */
    public static void attempt(String label, Value value) {
        try {
            show(label, value.get());
        } catch (Throwable thrown) {
            show(label, thrown);
        }
    }

    /** Shows the value, or the exception and its causes with their messages, less any addresses and hash codes. */
    public static void explain(String label, Value value) {
        StringBuilder text = new StringBuilder();
        try {
            text.append(Arrays.deepToString(new Object[] {value.get()}));
        } catch (Throwable thrown) {
            text.append(thrown);
            while ((thrown = thrown.getCause()) != null) text.append(" < ").append(thrown);
        }
        System.out.println(label.concat(": ").concat(text.toString().replaceAll("(@|@0x|/0x)\\p{XDigit}+\\b", "$1")));
    }

    /** Shows only the classes of the exception and its causes, where a message would be HotSpot's own. */
    public static void fails(String label, Action action) {
        StringBuilder chain = new StringBuilder();
        try {
            action.run();
            chain.append("nothing thrown");
        } catch (Throwable thrown) {
            chain.append(thrown.getClass().getName());
            while ((thrown = thrown.getCause()) != null) chain.append(" < ").append(thrown.getClass().getName());
        }
        show(label, chain);
    }

    public static void hot(String label, Step step) throws Throwable {
        hot(label, HOT, step);
    }

    /** Shows a digest of the results of many calls. */
    public static void hot(String label, int times, Step step) throws Throwable {
        long digest = 0;
        for (int i = 0; i < times; i++) digest = mix(digest, step.run(i));
        show(label, digest);
    }

    /** Runs each case in every round, and shows a result whenever it differs from that of the round before. */
    public static void rounds(int rounds, String[] cases, Step step) throws Throwable {
        long[] previous = new long[cases.length];
        for (int round = 0; round < rounds; round++) {
            for (int i = 0; i < cases.length; i++) {
                long result = step.run(i);
                if (round == 0 || result != previous[i]) show(cases[i], round, result);
                previous[i] = result;
            }
        }
    }

    public static long mix(long digest, long value) {
        long product = (digest + value + 1) * 0x9E3779B97F4A7C15L;
        return product ^ product >>> 29;
    }

    /** The class, method and line of each frame, down to the first of this class. */
    public static String frames(Throwable thrown) {
        StringBuilder text = new StringBuilder();
        for (StackTraceElement frame : thrown.getStackTrace()) {
            if (frame.getClassName().equals("Check")) break;
            text.append(frame.getClassName()).append('.').append(frame.getMethodName());
            text.append(':').append(frame.getLineNumber()).append(' ');
        }
        return text.toString().trim();
    }
}
