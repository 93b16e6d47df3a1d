// Endless recursion ends in StackOverflowError wherever it happens, and the thread carries on.
import java.lang.reflect.InvocationTargetException;
import java.util.concurrent.locks.ReentrantLock;

public class StackOverflow {
    static int entered, left;

    static int endless(int n) { return endless(n + 1) + 1; }
    static long ping(long a, double b, Object c) { return pong(a + 1, b, c) + a; }
    static long pong(long a, double b, Object c) { return ping(a, b * 2, c) - a; }
    static int finite(int n) { return n == 0 ? 0 : finite(n - 1) + 1; }

    static synchronized void locked() {
        entered++;
        try {
            locked();
        } finally {
            left++;
        }
    }

    static void reflective() throws Throwable {
        try {
            StackOverflow.class.getDeclaredMethod("reflective").invoke(null);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    static class Nested {
        final Nested next = new Nested();
    }

    public static void main(String[] arguments) throws Throwable {
        Check.show("finite", finite(8000));
        for (int round = 0; round < 4; round++) Check.attempt("direct", () -> endless(0));
        Check.attempt("mutual", () -> ping(0, 1, "x"));
        Check.attempt("constructor", Nested::new);
        Check.fails("locked", StackOverflow::locked);
        Check.show("unwound", entered == left, entered > 1000, Thread.holdsLock(StackOverflow.class));
        try {
            endless(0);
        } catch (StackOverflowError e) {
            Check.show("trace", e.getStackTrace().length, e.getStackTrace()[5].getMethodName());
        }
        ReentrantLock lock = new ReentrantLock();
        lock.lock();
        Thread small = new Thread(null, () -> {
            Check.fails("reflective", StackOverflow::reflective);
            Check.show("lock is still held", !lock.tryLock());
        }, "small", 256 << 10);
        small.start();
        small.join();
        Thread large = new Thread(null, () -> Check.show("large stack", finite(200_000)), "large", 64 << 20);
        large.start();
        large.join();
    }
}
