package shop.reports;

import java.time.YearMonth;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import shop.money.Money;
import shop.orders.Checkout.Order;

public class Turnover {
    public List<Order> orders() {
        return List.of();
    }

    public void print(Consumer<String> printer) {
        var months = orders().stream().collect(Collectors.toMap(order -> YearMonth.from(order.date()), Order::total, Money::plus, TreeMap::new));
        if (months.isEmpty()) {
            printer.accept("no orders");
        }
        months.forEach((month, total) -> printer.accept("%s %12s".formatted(month, total)));
    }
}
