// Pattern switches, which link through SwitchBootstraps, and virtual threads.
// release: 21
import java.util.concurrent.Executors;
import java.util.concurrent.SynchronousQueue;

public class Patterns {
    sealed interface Term {}
    record Literal(int value) implements Term {}
    record Sum(Term left, Term right) implements Term {}
    enum Unit implements Term { ZERO, ONE }

    static int evaluate(Term term) {
        return switch (term) {
            case Literal(int value) when value < 0 -> -value;
            case Literal literal -> literal.value();
            case Sum(Literal(int value), Unit unit) -> value * 100 + unit.ordinal();
            case Sum(Term left, Term right) -> evaluate(left) + evaluate(right);
            case Unit.ZERO -> 0;
            case Unit.ONE -> 1;
        };
    }

    static String describe(Object object) {
        return switch (object) {
            case null -> "null";
            case Integer i when i > 5 -> "large";
            case Number n -> "number " + n;
            case int[] array -> "array of " + array.length;
            default -> "other";
        };
    }

    public static void main(String[] arguments) throws Throwable {
        Check.hot("terms", 10_000, i -> evaluate(new Sum(new Sum(new Literal(i), Unit.ONE), new Literal(50 - i))));
        Check.show("objects", describe(null), describe(9), describe(2.5), describe(new int[2]), describe(Unit.ONE));
        Check.fails("null", () -> evaluate(null));

        SynchronousQueue<Integer> queue = new SynchronousQueue<>();
        try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            var taken = executor.submit(() -> queue.take() + " " + Thread.currentThread().isVirtual());
            executor.submit(() -> { Thread.sleep(5); queue.put(42); return null; });
            Check.show("virtual", taken.get());
        }
    }
}
