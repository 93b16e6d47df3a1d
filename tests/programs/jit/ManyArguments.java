// More arguments than registers, of mixed types, through every kind of call and across collections.
// options: -Xbatch
public class ManyArguments {
    interface Target {
        double call(boolean z, long l, Object o, float f, byte b, double d, char c, int[] a, short s, int i, long m,
            String t);
    }

    static double weigh(boolean z, long l, Object o, float f, byte b, double d, char c, int[] a, short s, int i,
            long m, String t) {
        if (i % 15_000 == 0) System.gc();
        return (z ? 1 : 0) + 2 * l + o.hashCode() + 3 * f + 5 * b + 7 * d + 11 * c + a[0] + 13 * s + 17 * i + m
            + t.length();
    }

    static class Direct implements Target {
        public synchronized double call(boolean z, long l, Object o, float f, byte b, double d, char c, int[] a,
                short s, int i, long m, String t) {
            return weigh(z, l, o, f, b, d, c, a, s, i, m, t);
        }
    }

    static class Reordering extends Direct {
        @Override
        public double call(boolean z, long l, Object o, float f, byte b, double d, char c, int[] a, short s, int i,
                long m, String t) {
            return super.call(!z, m, t, (float) d, (byte) s, f, c, a, b, i, l, "other") + m + a[0];
        }
    }

    /** Its initialiser makes calls of its own between the caller's passing the arguments and their use. */
    static class Lazy {
        static final double BIAS = weigh(true, 1, "x", 2, (byte) 3, 4, 'c', new int[1], (short) 5, 0, 6, "");

        static double last(int a, int b, int c, int d, int e, int f, Object g, long h, double i) {
            return BIAS + a + b + c + d + e + f + g.hashCode() + h + i;
        }
    }

    static long rotate(int depth, long a, double b, int c, float d, long e, double f, int g, float h, Integer boxed) {
        if (depth == 0) return a + (long) (2 * b + 4 * d + 6 * f + 8 * h) + 3 * c + 5 * e + 7 * g + boxed;
        return rotate(depth - 1, e, f, g, h, a + 1, b / 2, c ^ depth, -d, boxed + 1000) + c;
    }

    public static void main(String[] arguments) throws Throwable {
        Target[] targets = {new Direct(), new Reordering(), ManyArguments::weigh};
        Check.hot("interface", 45_000, i -> (long) targets[i % 3].call(i % 2 == 0, (long) i << 33, i * 1000, i / 4f,
            (byte) i,
            -i / 8.0, (char) -i, new int[] {i}, (short) (i * 9), i, -7L, "text"));
        Check.hot("recursive", i -> rotate(5, i, 1.5, -i, 0.25f, 1L << 40, -2.5, 7, 3f, i));
        Check.hot("first call", i -> i < Check.HOT - 5
            ? i : (long) Lazy.last(1, 2, 3, 4, 5, 6, i * 1000, 1L << 40, 0.5));
    }
}
