// Handler selection, finally, locals seen by handlers, monitors released by unwinding, and suppressed exceptions.
// options: -Xbatch
public class Exceptions {
    static class Light extends Exception {
        final int code;
        Light(int code) { super(null, null, false, false); this.code = code; }
    }
    static class Lighter extends Light { Lighter(int code) { super(code); } }

    static final Object LOCK = new Object();
    static int finallyCount;

    static int raise(int i) throws Light {
        if (i % 5 == 0) throw new Lighter(i);
        if (i % 7 == 0) throw new Light(i);
        return 1000 / (i % 101);
    }

    static int unwind(int depth, int i) throws Light {
        try {
            synchronized (LOCK) {
                return depth == 0 ? raise(i) : unwind(depth - 1, i) + 1;
            }
        } finally {
            finallyCount++;
        }
    }

    static long select(int i) {
        long progress = 1;
        double half = i / 2.0;
        try {
            try {
                progress = 2;
                progress += raise(i);
                half++;
                progress += unwind(3, i + 1);
            } catch (Lighter e) {
                progress *= 3;
                if (e.code % 2 == 0) throw e;
                progress += raise(i + 2);
            } finally {
                progress += 10;
            }
        } catch (Light | ArithmeticException e) {
            return -progress - (long) half;
        }
        return progress + (long) half;
    }

    @SuppressWarnings("finally")
    static int overridden(int i) {
        for (int k = 0; ; k++) {
            try {
                return raise(i + k);
            } finally {
                if (k < 2) continue;
                return k + i;
            }
        }
    }

    static synchronized int lockedThrow(int i) throws Light { return raise(i); }

    record Resource(String name) implements AutoCloseable {
        public void close() { throw new IllegalStateException(name); }
    }

    public static void main(String[] arguments) throws Throwable {
        Check.hot("select", Exceptions::select);
        Check.hot("overridden", Exceptions::overridden);
        Check.hot("synchronized method", i -> {
            try {
                return lockedThrow(i);
            } catch (Exception e) {
                return Thread.holdsLock(Exceptions.class) ? -1 : -2;
            }
        });
        Check.show("afterwards", finallyCount, Thread.holdsLock(LOCK));
        try (Resource a = new Resource("a"); Resource b = new Resource("b")) {
            throw new Error("body", new RuntimeException("cause"));
        } catch (Error e) {
            e.printStackTrace(System.out);
        }
    }
}
