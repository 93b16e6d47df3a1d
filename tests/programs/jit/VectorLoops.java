// Element-wise loops and reductions, at every length of tail, on overlapping ranges, and with the awkward values.
// options: -Xbatch
import java.util.Arrays;
import java.util.Random;

public class VectorLoops {
    static final int SIZE = 200;
    static final double[] AWKWARD = {Double.NaN, -0.0, 0.0, Double.NEGATIVE_INFINITY, 3e9, -3e9, 1e-42, 1e300};
    static final byte[] bytes = new byte[SIZE];
    static final short[] shorts = new short[SIZE];
    static final char[] chars = new char[SIZE];
    static final int[] ints = new int[SIZE], others = new int[SIZE];
    static final long[] longs = new long[SIZE];
    static final float[] floats = new float[SIZE];
    static final double[] doubles = new double[SIZE];

    interface Loop { long run(int n, int k); }

    static long add(int[] to, int[] from, int n, int k) {
        for (int i = 8; i < n; i++) to[i] = from[i + k] * 3 + i;
        return 0;
    }

    static long addDownwards(int[] to, int[] from, int n, int k) {
        for (int i = n; i >= 8; i--) to[i] = Math.max(to[i], from[i + k] - i);
        return 0;
    }

    static void fill(Random random) {
        for (int i = 0; i < SIZE; i++) {
            long bits = longs[i] = random.nextLong();
            bytes[i] = (byte) bits;
            shorts[i] = (short) (bits >> 8);
            chars[i] = (char) (bits >> 24);
            ints[i] = (int) (bits >> 5);
            others[i] = (int) (bits >> 32);
            doubles[i] = bits % 5 == 0 ? AWKWARD[bytes[i] & 7] : shorts[i] / 7.0;
            floats[i] = (float) (bits % 7 == 0 ? AWKWARD[chars[i] & 7] : chars[i] / 3.0);
        }
    }

    static void check(String name, Loop loop) {
        Random random = new Random(1);
        long hash = 0;
        for (int i = 0; i < 260; i++) {
            if (i % 130 == 0 || i > 180) fill(random);
            hash = hash * 31 + loop.run(i < 180 ? 180 : (i - 180) * 2 + i % 2, i % 17 - 8);
            if (i < 180) continue;
            hash += Arrays.hashCode(bytes) + Arrays.hashCode(shorts) + Arrays.hashCode(chars) + Arrays.hashCode(ints);
            hash += Arrays.hashCode(longs) + Arrays.hashCode(floats) + Arrays.hashCode(doubles);
        }
        Check.show(name, hash);
    }

    public static void main(String[] args) {
        check("apart", (n, k) -> add(ints, others, n, k));
        check("overlapping", (n, k) -> add(ints, ints, n, k));
        check("overlapping downwards", (n, k) -> addDownwards(ints, ints, n, k));
        check("recurrence", (n, k) -> { for (int i = 2; i < n; i++) ints[i] += ints[i - 2]; return 0; });
        check("bytes", (n, k) -> { for (int i = 0; i < n; i++) bytes[i] = (byte) ((bytes[i] << 2 ^ k) - i); return 0; });
        check("narrowing", (n, k) -> {
            for (int i = 0; i < n; i++) bytes[i] = (byte) ((chars[i] * shorts[i] >>> k) + (int) (longs[i] >> 40));
            return 0;
        });
        check("widening", (n, k) -> {
            for (int i = 0; i < n; i++) longs[i] += bytes[i] * (long) chars[i] + (short) ints[i] + (char) others[i];
            return 0;
        });
        check("floats", (n, k) -> {
            for (int i = 0; i < n; i++) floats[i] = Math.min(Math.abs(floats[i] * k) / ints[i], (float) -doubles[i]);
            return 0;
        });
        check("doubles", (n, k) -> {
            for (int i = 0; i < n; i++) doubles[i] = Math.max(Math.sqrt(doubles[i]) + ints[i], floats[i] * 0.1 - i);
            return 0;
        });
        check("truncation", (n, k) -> { for (int i = 0; i < n; i++) ints[i] = (int) floats[i] / 4; return 0; });
        check("sums", (n, k) -> {
            int sum = k, mixed = 1;
            long wide = 0;
            for (int i = 0; i < n; i++) { sum -= ints[i] * others[i]; mixed ^= shorts[i]; wide += bytes[i] & 0xff; }
            return sum * 31L + mixed + (wide << 20);
        });
        check("extremes", (n, k) -> {
            int least = Integer.MAX_VALUE;
            long most = k, product = 1;
            for (int i = 0; i < n; i++) {
                least = Math.min(least, Math.abs(ints[i]));
                most = Math.max(most, longs[i]);
                product *= longs[i] | 1;
            }
            return least + most + product;
        });
        check("floating extremes", (n, k) -> {
            float least = k;
            double most = -0.0;
            for (int i = 0; i < n; i++) {
                least = Math.min(least, ints[i] * 0f);
                most = Math.max(most, doubles[i]);
            }
            return Float.floatToIntBits(least) + Double.doubleToLongBits(most);
        });
        check("rotations", (n, k) -> {
            for (int i = 0; i < n; i++) longs[i] = Long.rotateRight(longs[i], 9) + (ints[i] << 7 | ints[i] >>> 25);
            int bits = k;
            for (int i = 0; i < n; i++) bits += Integer.bitCount(ints[i] << k | ints[i] >>> 32 - k) * (others[i] << i | others[i] >>> -i);
            return bits;
        });
        check("conditions", (n, k) -> {
            int count = 0, sum = 0;
            for (int i = 0; i < n; i++) {
                if (bytes[i] > 10) count++;
                if (floats[i] < 9000) sum += ints[i];
                shorts[i] = chars[i] > 30_000 ? shorts[i] : (short) k;
            }
            return count * 31L + sum;
        });
        check("floats stay in order", (n, k) -> {
            float sum = 0;
            for (int i = 0; i < n; i++) sum += ints[i] * 0.1f;
            return Float.floatToIntBits(sum);
        });
    }
}
