package shop.orders;

import java.math.BigDecimal;
import java.time.DayOfWeek;
import java.time.LocalDate;
import java.util.Map;
import java.util.Optional;
import shop.money.Money;

public class Checkout {
    public interface Catalogue {
        Optional<Money> price(String article);
    }

    public static final class Bank {
        public boolean charge(String customer, Money amount) {
            throw new IllegalStateException("the bank is closed");
        }
    }

    public record Order(String customer, LocalDate date, Money total) {}

    private final Catalogue catalogue;
    private final Bank bank;

    public Checkout(Catalogue catalogue, Bank bank) {
        this.catalogue = catalogue;
        this.bank = bank;
    }

    /** Mondays are a tenth cheaper. */
    public Optional<Order> place(String customer, Map<String, Integer> basket) {
        Money total = basket.entrySet().stream()
                .map(line -> catalogue.price(line.getKey()).orElseThrow().times(BigDecimal.valueOf(line.getValue())))
                .reduce(Money.euros(0), Money::plus);
        LocalDate today = LocalDate.now();
        if (today.getDayOfWeek() == DayOfWeek.MONDAY) {
            total = total.times(new BigDecimal("0.9"));
        }
        return bank.charge(customer, total) ? Optional.of(new Order(customer, today, total)) : Optional.empty();
    }
}
