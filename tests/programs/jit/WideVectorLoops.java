// Loops that are long enough for wide vectors and aligned stores, from every start and on overlapping ranges.
// options: -Xbatch
import java.util.Arrays;
import java.util.Random;

public class WideVectorLoops {
    static final int SIZE = 2400;
    static final byte[] bytes = new byte[SIZE];
    static final short[] shorts = new short[SIZE];
    static final char[] chars = new char[SIZE];
    static final int[] ints = new int[SIZE], others = new int[SIZE];
    static final long[] longs = new long[SIZE];
    static final float[] floats = new float[SIZE];
    static final double[] doubles = new double[SIZE];

    interface Loop { long run(int from, int to, int k); }

    static void check(String name, Loop loop) {
        Random random = new Random(1);
        for (int i = 0; i < SIZE; i++) {
            long bits = longs[i] = random.nextLong();
            bytes[i] = (byte) bits;
            shorts[i] = (short) (bits >> 8);
            chars[i] = (char) (bits >> 24);
            ints[i] = (int) (bits >> 5);
            others[i] = (int) (bits >> 32);
            doubles[i] = bits % 9 == 0 ? Double.NaN : shorts[i] / 7.0;
            floats[i] = bits % 7 == 0 ? -0f : chars[i] / 3f;
        }
        long hash = 0;
        for (int i = 0; i < 40; i++) hash = hash * 31 + loop.run(20 + i, i % 8 == 7 ? 90 + i : SIZE - 3 * i - 20, i - 20);
        Check.show(name, hash, Arrays.hashCode(bytes), Arrays.hashCode(shorts), Arrays.hashCode(ints),
            Arrays.hashCode(longs), Arrays.hashCode(floats), Arrays.hashCode(doubles));
    }

    public static void main(String[] args) {
        check("overlapping", (from, to, k) -> { for (int i = from; i < to; i++) ints[i] = ints[i + k] * 3 - k; return 0; });
        check("recurrence", (from, to, k) -> { for (int i = from; i < to; i++) ints[i] += ints[i - 5]; return 0; });
        check("bytes", (from, to, k) -> { for (int i = from; i < to; i++) bytes[i] = (byte) (-bytes[i] ^ k | 4); return 0; });
        check("shorts", (from, to, k) -> {
            for (int i = from; i < to; i++) shorts[i] = (short) ((shorts[i] << 3) * chars[i] + bytes[i] & ~k);
            return 0;
        });
        check("shifts", (from, to, k) -> {
            for (int i = from; i < to; i++) longs[i] = (longs[i] >>> k) + (longs[i] << 7) - (ints[i] >> k ^ others[i] >>> 3);
            return 0;
        });
        check("floats", (from, to, k) -> {
            for (int i = from; i < to; i++) floats[i] = Math.fma(floats[i], 0.5f, k) / ints[i] - floats[i] * floats[i + 20];
            return 0;
        });
        check("doubles", (from, to, k) -> {
            for (int i = from; i < to; i++) doubles[i] = Math.fma(Math.sqrt(doubles[i]), k, ints[i]) + floats[i] / 3.0;
            return 0;
        });
        check("sums", (from, to, k) -> {
            long wide = 0;
            int mixed = 0, least = k, most = k;
            for (int i = from; i < to; i++) {
                wide += ints[i] * k;
                mixed ^= Math.abs(others[i]) + chars[i];
                least = Math.min(least, ints[i]);
                most = Math.max(most, others[i]);
            }
            return ((wide * 31 + mixed) * 31 + least) * 31 + most;
        });
        check("selections", (from, to, k) -> {
            int count = 0;
            for (int i = from; i < to; i++) {
                count += ints[i] >= others[i] ? 1 : 0;
                others[i] = floats[i] < 9000f ? others[i] + k : ints[i];
            }
            return count;
        });
    }
}
