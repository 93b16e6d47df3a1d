// float and double instructions and conversions on NaN, zeros, infinities, subnormals and the edges of int and long.
// options: -Xbatch
public class Floats implements Check.Step {
    static final String[] CASES = ("add sub mul div rem neg compare to-int to-long to-small resize from-int from-long "
        + "identities min-max rounding sqrt-abs unfused").split(" ");
    static final double[] VALUES = {0.0, -0.0, 1, -1, 0.1, 2.5, -3.5, Double.NaN, Double.POSITIVE_INFINITY,
        Double.NEGATIVE_INFINITY, Double.MIN_VALUE, Double.MAX_VALUE, Float.MIN_VALUE, Float.MAX_VALUE, 16777217,
        2147483647.5, -2147483649.0, 0x1p63, -0x1p63, 70000.9};

    static long bits(float value) { return Float.floatToIntBits(value); }
    static long bits(double value) { return Double.doubleToLongBits(value); }

    static long apply(int operation, float a, float b) {
        switch (operation) {
            case 0: return bits(a + b);
            case 1: return bits(a - b);
            case 2: return bits(a * b);
            case 3: return bits(a / b);
            case 4: return bits(a % b);
            case 5: return bits(-a);
            case 6: return (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a == b ? 4 : 0) | (a != b ? 8 : 0) | (a > b ? 16 : 0)
                | (a >= b ? 32 : 0) | (!(a < b) ? 64 : 0) | (!(a >= b) ? 128 : 0) | (a == a ? 256 : 0);
            case 7: return (int) a;
            case 8: return (long) a;
            case 9: return (byte) a + 3 * (short) a + 5 * (char) a;
            case 10: return bits((double) a);
            case 11: return bits((float) ((int) a + 1));
            // Rounding this through double would round twice.
            case 12: return bits((float) ((long) a + 0x4000004000000001L));
            case 13: return bits(a + 0f) + 3 * bits(a * 0f) + 5 * bits(0f - a) + 7 * bits(a - a) + bits(a / 3f * 2f);
            case 14: return bits(Math.min(a, b)) + 3 * bits(Math.max(a, b)) + Float.compare(a, b);
            case 15: return Math.round(a) + bits(Math.signum(a));
            case 16: return bits((float) Math.sqrt(a)) + 3 * bits(Math.abs(b));
            default: return bits(a * b + 1f);
        }
    }

    static long apply(int operation, double a, double b) {
        switch (operation) {
            case 0: return bits(a + b);
            case 1: return bits(a - b);
            case 2: return bits(a * b);
            case 3: return bits(a / b);
            case 4: return bits(a % b);
            case 5: return bits(-a);
            case 6: return (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a == b ? 4 : 0) | (a != b ? 8 : 0) | (a > b ? 16 : 0)
                | (a >= b ? 32 : 0) | (!(a < b) ? 64 : 0) | (!(a >= b) ? 128 : 0) | (a == a ? 256 : 0);
            case 7: return (int) a;
            case 8: return (long) a;
            case 9: return (byte) a + 3 * (short) a + 5 * (char) a;
            case 10: return bits((float) a);
            case 11: return bits((double) ((int) a + 1));
            case 12: return bits((double) ((long) a - 513));
            case 13: return bits(a + 0.0) + 3 * bits(a * 0.0) + 5 * bits(0.0 - a) + 7 * bits(a - a) + bits(a / 3 * 1.0);
            case 14: return bits(Math.min(a, b)) + 3 * bits(Math.max(a, b)) + Double.compare(a, b);
            case 15: return Math.round(a) + bits(Math.floor(a)) + 3 * bits(Math.ceil(a)) + 5 * bits(Math.rint(a));
            case 16: return bits(Math.sqrt(a)) + 3 * bits(Math.abs(b));
            default: return bits(a * b - 0.25);
        }
    }

    public long run(int operation) {
        long digest = 0;
        for (double a : VALUES) {
            for (double b : VALUES) {
                digest = Check.mix(Check.mix(digest, apply(operation, (float) a, (float) b)), apply(operation, a, b));
            }
        }
        return digest;
    }

    public static void main(String[] arguments) throws Throwable {
        Check.rounds(50, CASES, new Floats());
        Check.show("text", 0.1 + VALUES[4], (float) VALUES[4], VALUES[1], VALUES[10], Double.parseDouble("1e-320"));
        Check.show("strict", StrictMath.sin(1), StrictMath.log(10), StrictMath.pow(2.5, 3.3), Math.fma(0.1, 10, -1));
    }
}
