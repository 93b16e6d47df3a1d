// Hot code meets what it has never seen, with live values of every type, inside inlined frames and held monitors.
// options: -Xbatch
public class Deoptimization {
    static final int WARM = 150_000;

    static class Shape { int sides() { return 3; } }
    static class Square extends Shape { @Override int sides() { return 4; } }
    static class Line extends Shape { @Override int sides() { return 1; } }

    static final class Pair {
        final long first; final Object second;
        Pair(long first, Object second) { this.first = first; this.second = second; }
    }

    static Object escaped;
    static int effects;

    static long rare(int i) {
        effects++;
        if (i == WARM) {
            System.gc();
            return -1L << 40;
        }
        return i;
    }

    static double middle(float f, int i, String s) { return f * 2 + rare(i) + s.length(); }

    /** The operand stack is full at the call, and the new Pair is not yet initialised. */
    static long liveValues(int i) {
        long wide = i * 0x100000001L;
        double real = i / 3.0;
        int[] array = {i, -i};
        return wide + (long) (real * new Pair((long) middle(i, i, "abc"), array).first) + array[1];
    }

    static synchronized long innerLock(Object outer, int i) {
        if (i == WARM) Check.show("held", Thread.holdsLock(outer), Thread.holdsLock(Deoptimization.class));
        return i;
    }

    static long locked(int i) {
        Object lock = new Object();
        synchronized (lock) {
            synchronized (lock) { return innerLock(lock, i) + 1; }
        }
    }

    /** Only the outermost method takes the lock in compiled code. */
    static final class Nested {
        synchronized long outer(int i) { return middle(i) + (Thread.holdsLock(this) ? 1 : 0); }
        synchronized long middle(int i) { return inner(i) + 2; }
        synchronized long inner(int i) { return 1_000_000 / (i - WARM - 5) + (i == WARM ? 7 : 0); }
    }

    static long nested(Nested shared, int i) {
        try {
            return shared.outer(i) + new Nested().outer(i);
        } catch (ArithmeticException e) {
            return Thread.holdsLock(shared) ? -1 : -2;
        }
    }

    static int follow(Pair pair) { return ((int[]) pair.second).length + (int) pair.first; }

    static long escapes(int i) {
        Pair inner = new Pair(i, null), outer = new Pair(-i, inner);
        if (i == WARM) escaped = outer;
        return outer.first * 3 + inner.first + (escaped == outer ? 1 : 0);
    }

    static int risky(int[] array, int index, Object number, int divisor) {
        try {
            effects++;
            return array[index] / divisor + (Integer) number;
        } catch (RuntimeException e) {
            return e.getClass().getName().length();
        }
    }

    public static void main(String[] arguments) throws Throwable {
        int times = WARM + 100;
        Check.hot("rare branch", times, Deoptimization::liveValues);
        Check.hot("monitors", times, Deoptimization::locked);
        Nested shared = new Nested();
        Check.hot("nested locks", times, i -> nested(shared, i));
        Pair whole = new Pair(1, new int[2]);
        Check.hot("before null", WARM, i -> follow(whole));
        Check.attempt("null", () -> follow(null));
        Check.hot("escape", times, Deoptimization::escapes);
        Check.show("escaped", ((Pair) ((Pair) escaped).second).first, Thread.holdsLock(Deoptimization.class));
        Shape[] shapes = {new Shape(), new Square(), new Line()};
        Check.hot("receivers", 3 * WARM, i -> shapes[i % (1 + i / WARM)].sides());
        int[] array = {84};
        Check.hot("first exceptions", times, i -> risky(i == WARM ? null : array, i == WARM + 10 ? 1 : 0,
            i == WARM + 20 ? "text" : i == WARM + 30 ? null : (Object) 1, i == WARM + 40 ? 0 : 2));
        Check.hot("switch case", times, i -> switch (i < WARM ? i & 1 : i & 3) { case 0 -> 5; case 1 -> 6; case 2 ->
            7; default -> i; });
        Check.show("each effect happened once", effects);
    }
}
