// int and long instructions on edge values, with variable and constant operands.
// options: -Xbatch
public class Integers implements Check.Step {
    static final String[] CASES = ("add sub mul div rem neg shl shr ushr and or xor compare "
        + "div-constant rem-constant shift-constant mul-constant narrow increment bits").split(" ");
    static final long[] VALUES = {0, 1, -1, 2, 7, -7, 31, 32, 33, 63, 64, 128, 0xFFFF, Integer.MAX_VALUE,
        Integer.MIN_VALUE, 1L << 32, 0x123456789ABCDEFL, Long.MAX_VALUE, Long.MIN_VALUE};

    static int apply(int operation, int a, int b) {
        switch (operation) {
            case 0: return a + b;
            case 1: return a - b;
            case 2: return a * b;
            case 3: return b == 0 ? 0 : a / b;
            case 4: return b == 0 ? 0 : a % b;
            case 5: return -a;
            case 6: return a << b;
            case 7: return a >> b;
            case 8: return a >>> b;
            case 9: return a & b;
            case 10: return a | b;
            case 11: return a ^ ~b;
            case 12: return (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a == b ? 4 : 0) | (a != b ? 8 : 0) | (a > b ? 16 : 0)
                | (a >= b ? 32 : 0) | (a < 0 ? 64 : 0) | (a <= 0 ? 128 : 0) | (a > 0 ? 256 : 0) | (a >= 0 ? 512 : 0)
                | (a + 1 > a ? 1024 : 0) | (a - b < 0 ? 2048 : 0);
            case 13: return a / 1 + 3 * (a / -1) + 5 * (a / 2) + 7 * (a / -8) + 11 * (a / 7) + a / Integer.MIN_VALUE;
            case 14: return a % 1 + 3 * (a % -1) + 5 * (a % 2) + 7 * (a % -8) + 11 * (a % 7) + a % Integer.MIN_VALUE;
            case 15: return (a << 32) + (a >> 33) + (a >>> -1) + (a << 24 >> 24) + (a >>> 5 | a << 27);
            case 16: return a * 0 + (a * -1 ^ a * 8 ^ a * 31 ^ a * Integer.MIN_VALUE) + a * 2 / 2;
            case 17: return (byte) a + 3 * (short) a + 5 * (char) b;
            case 18: a += 127; a -= 128; b += 32767; b -= 1000; return a++ * --b + a;
            default: return Integer.bitCount(a) + 33 * Integer.numberOfLeadingZeros(a) + Integer.reverseBytes(b)
                + 77 * Integer.numberOfTrailingZeros(b) + Integer.rotateLeft(a, b) + Integer.compareUnsigned(a, b)
                + Math.abs(a) + Math.min(a, b) - Math.max(a, b);
        }
    }

    static long apply(int operation, long a, long b) {
        switch (operation) {
            case 0: return a + b;
            case 1: return a - b;
            case 2: return a * b;
            case 3: return b == 0 ? 0 : a / b;
            case 4: return b == 0 ? 0 : a % b;
            case 5: return -a;
            case 6: return a << b;
            case 7: return a >> b;
            case 8: return a >>> b;
            case 9: return a & b;
            case 10: return a | b;
            case 11: return a ^ ~b;
            case 12: return (a < b ? 1 : 0) | (a <= b ? 2 : 0) | (a == b ? 4 : 0) | (a > b ? 8 : 0) | (a >= b ? 16 : 0);
            case 13: return a / 1 + 3 * (a / -1) + 5 * (a / 2) + 7 * (a / -8) + 11 * (a / 7) + a / Long.MIN_VALUE;
            case 14: return a % 1 + 3 * (a % -1) + 5 * (a % 2) + 7 * (a % -8) + 11 * (a % 7) + a % Long.MIN_VALUE;
            case 15: return (a << 64) + (a >> 65) + (a >>> -1) + (a << 32 >> 32) + (a >>> 5 | a << 59);
            case 16: return a * 0 + (a * -1 ^ a * 8 ^ a * 0x100000001L ^ a * Long.MIN_VALUE) + a * 2 / 2;
            case 17: return (int) a + 3L * (char) a + 5 * ((int) b & 0xFFFFFFFFL) + ((int) a + (int) b);
            case 18: return a++ * --b + a;
            default: return Long.bitCount(a) + 65 * Long.numberOfLeadingZeros(a) + Long.reverseBytes(b)
                + 77 * Long.numberOfTrailingZeros(b) + Long.rotateRight(a, (int) b) + Long.compareUnsigned(a, b)
                + Math.abs(a) + Math.multiplyHigh(a, b) + Math.min(a, b) - Math.max(a, b);
        }
    }

    public long run(int operation) {
        long digest = 0;
        for (long a : VALUES) {
            for (long b : VALUES) {
                digest = Check.mix(digest, apply(operation, (int) a, (int) b) + 31 * apply(operation, a, b));
            }
        }
        return digest;
    }

    public static void main(String[] arguments) throws Throwable {
        Check.rounds(80, CASES, new Integers());
    }
}
