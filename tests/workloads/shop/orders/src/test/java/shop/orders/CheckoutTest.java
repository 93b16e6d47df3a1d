package shop.orders;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.mockito.Mockito.CALLS_REAL_METHODS;
import static org.mockito.Mockito.mockStatic;
import static org.mockito.Mockito.verifyNoInteractions;
import static org.mockito.Mockito.when;

import java.time.LocalDate;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.mockito.InjectMocks;
import org.mockito.Mock;
import org.mockito.junit.jupiter.MockitoExtension;
import shop.money.Money;
import shop.money.VmReport;

/** Mocking a final class, and a static method of the JDK, takes an agent that Mockito attaches to the running VM. */
@ExtendWith(MockitoExtension.class)
class CheckoutTest {
    @Mock Checkout.Catalogue catalogue;
    @Mock Checkout.Bank bank;
    @InjectMocks Checkout checkout;

    @BeforeAll
    static void reportVm() {
        VmReport.write(System.getProperty("vm.report"));
    }

    @ParameterizedTest
    @CsvSource({"2024-01-01, 900", "2024-01-02, 1000"})
    void chargesTheDaysPrice(LocalDate today, long cents) {
        when(catalogue.price("tea")).thenReturn(Optional.of(Money.euros(250)));
        when(bank.charge("Ada", Money.euros(cents))).thenReturn(true);
        try (var dates = mockStatic(LocalDate.class, CALLS_REAL_METHODS)) {
            dates.when(LocalDate::now).thenReturn(today);
            assertEquals(Optional.of(new Checkout.Order("Ada", today, Money.euros(cents))), checkout.place("Ada", Map.of("tea", 4)));
        }
    }

    @Test
    void chargesNothingForAnUnknownArticle() {
        assertThrows(NoSuchElementException.class, () -> checkout.place("Ada", Map.of("moon", 1)));
        verifyNoInteractions(bank);
    }
}
