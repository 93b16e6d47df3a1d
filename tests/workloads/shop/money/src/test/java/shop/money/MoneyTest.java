package shop.money;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.math.BigDecimal;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Disabled;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MoneyTest {
    @BeforeAll
    static void reportVm() {
        VmReport.write(System.getProperty("vm.report"));
    }

    @ParameterizedTest
    @CsvSource({"100, 0.125, 0.12 EUR", "100, 0.135, 0.14 EUR", "-250, 2, -5.00 EUR"})
    void roundsToEven(long cents, BigDecimal factor, String expected) {
        assertEquals(expected, Money.euros(cents).times(factor).toString());
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 7, 1001})
    void splittingLosesNothing(int shares) {
        assertEquals(Money.euros(1000), Money.euros(1000).split(shares).stream().reduce(Money::plus).orElseThrow());
    }

    @Test
    void refusesBadSums() {
        assertThrows(IllegalArgumentException.class, () -> Money.euros(1).plus(new Money(1, "USD")));
        assertThrows(ArithmeticException.class, () -> Money.euros(Long.MAX_VALUE).plus(Money.euros(1)));
    }

    @Test
    @Disabled("so that the reports have a skipped test")
    void splitsDebts() {
        assertEquals(Money.euros(-2), Money.euros(-3).split(2).get(0));
    }
}
