package shop.money;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.List;
import java.util.stream.IntStream;

public record Money(long cents, String currency) {
    public static Money euros(long cents) {
        return new Money(cents, "EUR");
    }

    public Money plus(Money other) {
        if (!currency.equals(other.currency)) {
            throw new IllegalArgumentException("currencies differ");
        }
        return new Money(Math.addExact(cents, other.cents), currency);
    }

    public Money times(BigDecimal factor) {
        return new Money(factor.multiply(BigDecimal.valueOf(cents)).setScale(0, RoundingMode.HALF_EVEN).longValueExact(), currency);
    }

    /** The first shares take the cents that are left over. */
    public List<Money> split(int shares) {
        return IntStream.range(0, shares).mapToObj(share -> new Money(cents / shares + (share < cents % shares ? 1 : 0), currency)).toList();
    }

    @Override
    public String toString() {
        return BigDecimal.valueOf(cents, 2) + " " + currency;
    }
}
