// The bit operations and half-precision conversions of newer releases.
// options: -Xbatch
// release: 21
import java.util.Random;

public class BitKernels {
    public static void main(String[] args) throws Throwable {
        Random random = new Random(1);
        Check.hot("compress and expand", 4000, i -> {
            long value = random.nextLong(), mask = i % 50 == 0 ? -(i % 100 / 50) : random.nextLong();
            return Long.compress(value, mask) + 3 * Long.expand(value, mask)
                + 5L * Integer.compress((int) value, (int) mask) + 7L * Integer.expand((int) value, (int) mask);
        });
        Check.hot("from half", 1 << 16, i -> Float.floatToIntBits(Float.float16ToFloat((short) i)));
        Check.hot("to half", 6000, i -> Float.floatToFloat16(Math.scalb(random.nextInt(8192) - 4096f, i % 60 - 45)));
    }
}
