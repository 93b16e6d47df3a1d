package shop.reports;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.mockito.Mockito.doReturn;
import static org.mockito.Mockito.spy;

import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import shop.money.Money;
import shop.money.VmReport;
import shop.orders.Checkout.Order;

class TurnoverTest {
    private final List<String> lines = new ArrayList<>();

    @BeforeAll
    static void reportVm() {
        VmReport.write(System.getProperty("vm.report"));
    }

    @Test
    void addsUpEachMonth() {
        Turnover turnover = spy(new Turnover());
        var orders = IntStream.rangeClosed(1, 40).mapToObj(day -> new Order("Ada", LocalDate.ofYearDay(2024, day), Money.euros(day)));
        doReturn(orders.toList()).when(turnover).orders();
        turnover.print(lines::add);
        assertEquals(List.of("2024-01     4.96 EUR", "2024-02     3.24 EUR"), lines);
    }

    @Test
    void saysWhenThereIsNothing() {
        new Turnover().print(lines::add);
        assertEquals(List.of("no orders"), lines);
    }
}
