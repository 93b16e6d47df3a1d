import java.math.*;

/** Big numbers. */
public class NumbersGroup {
    @Sizes({30, 1000})
    public static Operation factorial(int n) {
        return () -> {
            BigInteger product = BigInteger.ONE;
            for (int i = 2; i <= n; i++) product = product.multiply(BigInteger.valueOf(i));
            return product.toString().hashCode();
        };
    }

    @Sizes(1024)
    public static Operation modPow(int bits) {
        BigInteger modulus = new BigInteger(1, Inputs.bytes(bits / 8)).setBit(0);
        BigInteger base = modulus.shiftRight(3), exponent = modulus.shiftRight(1);
        return () -> base.modPow(exponent, modulus).longValue();
    }

    @Sizes(360)
    public static Operation decimalInterest(int months) {
        BigDecimal loan = new BigDecimal("250000.00"), payment = new BigDecimal("1300.00");
        BigDecimal rate = new BigDecimal("0.0475");
        return () -> {
            BigDecimal owed = loan;
            for (int month = 0; month < months; month++) {
                BigDecimal interest = owed.multiply(rate).divide(BigDecimal.valueOf(12), 2, RoundingMode.HALF_EVEN);
                owed = owed.add(interest).subtract(payment);
            }
            return owed.unscaledValue().longValue();
        };
    }
}
