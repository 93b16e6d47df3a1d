// Copying, cloning, filling, comparing, hashing and sorting arrays, with overlaps, and errors once the code is compiled.
// options: -Xbatch
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.function.ObjIntConsumer;

public class ArrayKernels {
    static final Random random = new Random(1);

    static int[] ints(int length, int bound) {
        int[] ints = new int[length];
        for (int i = 0; i < length; i++) ints[i] = random.nextInt(bound) - bound / 2;
        return ints;
    }

    static byte[] bytes(int length) {
        byte[] bytes = new byte[length];
        random.nextBytes(bytes);
        return bytes;
    }

    static long digest(long[] values) {
        long digest = 0;
        for (long value : values) digest = Check.mix(digest, value);
        return digest;
    }

    static int copy(int[] from, int start, Object to, int at, int length) {
        System.arraycopy(from, start, to, at, length);
        return length;
    }

    static int fill(char[] chars, int start, int end) {
        Arrays.fill(chars, start, end, '\u1234');
        return Arrays.hashCode(chars);
    }

    static <A> void failsOnceHot(String name, A array, int wrongIndex, ObjIntConsumer<A> action) throws Throwable {
        for (int i = 0; i < Check.HOT; i++) action.accept(array, i % 3);
        Check.fails(name, () -> action.accept(array, wrongIndex));
        Check.show(name, array);
    }

    static Object newArray(Class<?> component, int length) {
        return Array.newInstance(component, length);
    }

    static void copying() throws Throwable {
        int[] ints = ints(90, 1000);
        Check.hot("overlapping copies", 4000, i -> {
            ints[i % 90] = i;
            return copy(ints, i % 7, ints, i % 11, i % 80) + Arrays.hashCode(ints);
        });
        int[][] wrong = {{-1, 0, 1}, {0, -1, 1}, {0, 0, -1}, {1, 0, 90}, {0, 90, 1}, {Integer.MAX_VALUE, 0, 2}, {90, 90, 0}};
        for (int[] range : wrong) Check.attempt("range", () -> copy(ints, range[0], ints, range[1], range[2]));
        for (Object to : new Object[] {null, new float[90], "text"}) Check.fails("target", () -> copy(ints, 0, to, 0, 1));
        Check.hot("clones", 3000, i -> {
            byte[] bytes = bytes(i % 70), clone = bytes.clone();
            long[] longs = new long[i % 100 == 0 ? 5000 : i % 9];
            Arrays.fill(longs, i);
            return Arrays.hashCode(clone) + digest(longs.clone()) + Arrays.hashCode(Arrays.copyOfRange(bytes, i % 70 / 3, 50));
        });
        Class<?>[] components = {String.class, int.class, Runnable.class, long[].class, ArrayKernels.class, double.class};
        Check.hot("reflected arrays", 4000, i -> {
            Object array = newArray(components[i % components.length], i % 5);
            return array.getClass().getName().hashCode() + Array.getLength(array);
        });
        Check.attempt("negative length", () -> newArray(String.class, -1));
        Check.fails("void", () -> newArray(void.class, 1));
        Check.fails("no array", () -> Array.getLength("text"));
    }

    static void scanning() throws Throwable {
        Check.hot("fill", 3000, i -> {
            short[] shorts = new short[i % 130];
            byte[] bytes = new byte[i % 300];
            double[] doubles = new double[i % 40];
            boolean[] flags = new boolean[i % 5];
            Arrays.fill(shorts, (short) -i);
            Arrays.fill(bytes, bytes.length / 3, bytes.length, (byte) i);
            Arrays.fill(doubles, i / 3.0);
            Arrays.fill(flags, i % 2 == 0);
            return Arrays.hashCode(shorts) + Arrays.hashCode(bytes) + Arrays.hashCode(doubles) + Arrays.hashCode(flags)
                + fill(new char[100], i % 9, 9 + i % 92);
        });
        Check.hot("tiny fills", 4000, i -> {
            int count = i % 7, start = i % 3;
            int[] ints = ints(8, 1000);
            byte[] bytes = new byte[count + 1];
            long[] triple = new long[3];
            float[] floats = new float[count];
            boolean[] flags = new boolean[count + 1];
            long before = ints[2] + bytes[0] + triple[1] + (flags[0] ? 1 : 0);
            Arrays.fill(ints, start, start + count, -i);
            Arrays.fill(bytes, (byte) i);
            Arrays.fill(triple, (long) i << 33);
            Arrays.fill(floats, i / 7f);
            Arrays.fill(flags, i % 2 == 0);
            Arrays.fill(flags, 1, flags.length, i % 4 == 0);
            long after = ints[2] + bytes[0] + triple[i % 3] + (flags[0] ? 1 : 0);
            return before * 31 + after + Arrays.hashCode(ints) + Arrays.hashCode(bytes) + Arrays.hashCode(floats)
                + Arrays.hashCode(flags) + fill(new char[8], start, start + count);
        });
        // One exception ends the expansion at its site, so each has a site of its own.
        failsOnceHot("range that wraps", new short[4], Integer.MAX_VALUE, (a, at) -> Arrays.fill(a, at, at + 2, (short) -3));
        failsOnceHot("past the end", new long[4], 3, (a, at) -> Arrays.fill(a, at, at + 2, -1L));
        failsOnceHot("before the start", new double[4], -1, (a, at) -> Arrays.fill(a, at, at + 2, 0.5));
        failsOnceHot("no array", new int[][] {{7}, {7, 7}, {7, 7, 7}, null}, 3, (a, at) -> Arrays.fill(a[at], at));
        Check.attempt("reversed range", () -> fill(new char[4], 3, 2));
        Check.attempt("long range", () -> fill(new char[4], 0, 5));
        Check.fails("null", () -> fill(null, 0, 0));
        ByteBuffer direct = ByteBuffer.allocateDirect(200);
        Check.hot("mismatch", 3000, i -> {
            byte[] bytes = bytes(i % 150 + 1), other = bytes.clone();
            int[] ints = ints(bytes.length, 1000), others = ints.clone();
            int at = random.nextInt(bytes.length);
            other[at] ^= i % 2;
            others[at] ^= i % 2 << 24;
            return Arrays.mismatch(bytes, other) + 200 * Arrays.compare(ints, others)
                + (Arrays.equals(bytes, other) ? 1000 : 0) + (Arrays.equals(ints, others) ? 2000 : 0)
                + 4000L * direct.clear().put(bytes).flip().mismatch(ByteBuffer.wrap(other));
        });
        Check.show("null arrays", Arrays.equals((byte[]) null, null), Arrays.equals(new char[0], null), Arrays.hashCode((int[]) null));
    }

    static void sorting() throws Throwable {
        double[] special = {Double.NaN, -0.0, 0.0, Double.NEGATIVE_INFINITY, Double.MIN_VALUE};
        Check.hot("sort", 320, i -> {
            int length = i < 315 ? i : 6000;
            int[] ints = ints(length, i % 2 == 0 ? 5 : Integer.MAX_VALUE);
            long[] longs = new long[length];
            double[] doubles = new double[length];
            float[] floats = new float[length];
            for (int j = 0; j < length; j++) {
                longs[j] = ints[j] * 0x1_0000_0001L;
                doubles[j] = j % 9 == 0 ? special[random.nextInt(special.length)] : ints[j] / 7.0;
                floats[j] = (float) doubles[j];
            }
            Arrays.sort(ints, length / 8, length - length / 7);
            Arrays.parallelSort(longs);
            Arrays.sort(doubles);
            Arrays.sort(floats);
            return Arrays.hashCode(ints) + digest(longs) + Arrays.hashCode(doubles) + Arrays.hashCode(floats);
        });
    }

    public static void main(String[] args) throws Throwable {
        copying();
        scanning();
        sorting();
    }
}
