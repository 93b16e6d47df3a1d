// Math's functions at their special cases and in every tier, and BigInteger's products and shifts.
// options: -Xbatch
import java.math.BigInteger;
import java.util.*;

public class NumberKernels {
    static final double[] SPECIAL = {Double.NaN, Double.NEGATIVE_INFINITY, -2, -1, -0.0, 0, 1, 2, Double.POSITIVE_INFINITY};
    static final Random random = new Random(1);

    static double[] functions(double x) {
        return new double[] {Math.sin(x), Math.cos(x), Math.tan(x), Math.exp(x), Math.log(x), Math.log10(x), Math.pow(x, 1.7)};
    }

    static double[] strictFunctions(double x) {
        return new double[] {
            StrictMath.sin(x), StrictMath.cos(x), StrictMath.tan(x), StrictMath.exp(x), StrictMath.log(x),
            StrictMath.log10(x), StrictMath.pow(x, 1.7),
        };
    }

    static void math() throws Throwable {
        for (double x : SPECIAL) {
            double[] powers = Arrays.stream(SPECIAL).map(y -> Math.pow(x, y)).toArray();
            Check.show("pow " + x, powers, (float) Math.pow(x, 0.5));
            Check.show("functions " + x, Arrays.stream(functions(x)).mapToObj(y -> (float) y).toArray());
            Check.show("exact " + x, Math.sqrt(x), Math.floor(x / 4), Math.ceil(x / 4), Math.fma(x, 0.1, -0.1), Math.fma(0.1f, 10, (float) x));
        }
        Check.show("powers of ten", Math.log10(1e15), Math.log10(1000), Math.pow(10, 15), Math.pow(3, 20));
        double[][] first = new double[200][];
        int changed = 0, far = 0;
        for (int i = 0; i < 4000; i++) {
            double x = (i % first.length + 1) * 0.173;
            double[] results = functions(x), strict = strictFunctions(x);
            if (i < first.length) first[i] = results;
            if (!Arrays.equals(results, first[i % first.length])) changed++;
            for (int j = 0; j < results.length; j++) if (Math.abs(results[j] - strict[j]) > Math.ulp(strict[j])) far++;
        }
        Check.show("changed between tiers, far from StrictMath", changed, far);
        Check.hot("multiplyExact", 6000, i -> {
            try {
                return Math.multiplyExact(random.nextLong() >> 31, random.nextLong() >> (i < 4000 ? 33 : 31));
            } catch (ArithmeticException e) {
                return -1;
            }
        });
    }

    static BigInteger number(int words) {
        BigInteger ones = BigInteger.ONE.shiftLeft(32 * words).subtract(BigInteger.ONE);
        return random.nextInt(4) == 0 ? ones : new BigInteger(32 * words, random);
    }

    static void bigIntegers() throws Throwable {
        Check.hot("products", 2000, i -> {
            BigInteger x = number(i % 100 == 0 ? 300 : i % 45), y = number(i % 13);
            return x.multiply(y).hashCode() + 31L * x.multiply(x).hashCode() + x.pow(i % 4).hashCode();
        });
        Check.hot("shifts", 2000, i -> number(i % 40).shiftLeft(i % 70).hashCode() + number(i % 41).shiftRight(i % 67).hashCode());
        Check.hot("modPow", 100, i -> {
            int words = i == 0 ? 520 : i % 35 + 1;
            return number(words).modPow(number(1), number(words).setBit(i % 5 == 4 ? 1 : 0)).hashCode();
        });
    }

    public static void main(String[] args) throws Throwable {
        math();
        bigIntegers();
    }
}
