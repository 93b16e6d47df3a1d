import static org.mockito.Mockito.*;

import java.util.*;
import org.mockito.exceptions.verification.TooFewActualInvocations;

/** Mocks final classes, static methods and constructors that compiled code has already inlined. */
public class Mocking {
    static final class Meter {
        int read(int channel) { return channel + 1; }
        static String unit() { return "kWh"; }
    }

    static long sum(Meter meter, int times) {
        long sum = 0;
        for (int i = 0; i < times; i++) sum += meter.read(i % 3) + Meter.unit().length();
        return sum;
    }

    public static void main(String[] arguments) {
        System.out.println(sum(new Meter(), 5_000_000));
        Meter mock = mock(Meter.class);
        when(mock.read(2)).thenReturn(100);
        System.out.println(sum(mock, 30) + " " + sum(new Meter(), 100_000));
        verify(mock, times(10)).read(2);
        try {
            verify(mock, times(11)).read(1);
        } catch (TooFewActualInvocations failure) {
            System.out.println(failure.getMessage().lines().limit(6).toList());
        }
        try (var statics = mockStatic(Meter.class)) {
            statics.when(Meter::unit).thenReturn("joules");
            System.out.println(Meter.unit());
        }
        try (var made = mockConstruction(Meter.class, (meter, context) -> when(meter.read(anyInt())).thenReturn(-1))) {
            System.out.println(new Meter().read(5) + " " + made.constructed().size());
        }
        UUID id = mock(UUID.class);
        when(id.version()).thenReturn(9);
        List<String> spied = spy(new ArrayList<>(List.of("a")));
        doReturn(7).when(spied).size();
        System.out.println(id.version() + " " + spied.size() + " " + spied.get(0) + " " + Meter.unit());
    }
}
