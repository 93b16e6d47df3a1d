import java.io.*;
import java.lang.management.*;
import java.util.*;
import java.util.function.LongSupplier;

/** One fork: warms up and measures one benchmark, then prints a line of JSON. */
public final class Harness {
    private static final String USAGE = "usage: Harness NAME wall|cpu ITERATION_MILLIS ITERATIONS WARM_UP_CAP_MILLIS";
    /** Warm-up ends after this many iterations in a row with little gain in speed, compilation or new memory. */
    private static final int CALM_ITERATIONS = 4;
    private static final double GAIN = 0.03, COMPILING_SHARE = 0.1, MEMORY_GROWTH = 0.02;
    /** Batches grow to this length, so that reading the clock costs next to nothing. */
    private static final long BATCH_NANOS = 500_000;

    /** Volatile, so that the operation's inputs are never constants and none of its work leaves the loop. */
    private volatile Operation operation;
    private final long checksum;
    private final LongSupplier clock;
    private final long iterationNanos;
    private int batchSize = 1;

    private Harness(Operation operation, LongSupplier clock, long iterationNanos) throws Throwable {
        this.operation = operation;
        this.clock = clock;
        this.iterationNanos = iterationNanos;
        checksum = operation.run();
    }

    public static void main(String[] arguments) throws Throwable {
        if (arguments.length != 5) throw new IllegalArgumentException(USAGE);
        LongSupplier clock = switch (arguments[1]) {
            case "wall" -> System::nanoTime;
            case "cpu" -> ManagementFactory.getThreadMXBean()::getCurrentThreadCpuTime;
            default -> throw new IllegalArgumentException(USAGE);
        };
        var harness = new Harness(Catalogue.setUp(arguments[0]), clock, Long.parseLong(arguments[2]) * 1_000_000);

        long start = System.nanoTime();
        boolean steady = harness.warmUp(start + Long.parseLong(arguments[4]) * 1_000_000);
        long warmUpMillis = (System.nanoTime() - start) / 1_000_000;
        double[] nanos = new double[Integer.parseInt(arguments[3])];
        for (int i = 0; i < nanos.length; i++) nanos[i] = harness.iteration();

        System.out.println("{\"checksum\": " + harness.checksum + ", \"steady\": " + steady + ", \"warm_up_millis\": "
                + warmUpMillis + ", \"nanos\": " + Arrays.toString(nanos) + "}");
    }

    /** Whether the speed settled before the deadline. */
    private boolean warmUp(long deadline) throws Throwable {
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        double best = Double.MAX_VALUE;
        for (int calm = 0; calm < CALM_ITERATIONS; ) {
            if (System.nanoTime() - deadline > 0) return false;
            long compilingBefore = compilingNanos(compiler), pagesBefore = residentPages();
            double nanos = iteration();
            boolean compiling = compilingNanos(compiler) - compilingBefore > COMPILING_SHARE * iterationNanos;
            boolean growing = residentPages() > pagesBefore * (1 + MEMORY_GROWTH);
            calm = compiling || growing || nanos < best * (1 - GAIN) ? 0 : calm + 1;
            best = Math.min(best, nanos);
        }
        return true;
    }

    /** A VM that only interprets has no compiler's bean. */
    private static long compilingNanos(CompilationMXBean compiler) {
        boolean timed = compiler != null && compiler.isCompilationTimeMonitoringSupported();
        return timed ? compiler.getTotalCompilationTime() * 1_000_000 : 0;
    }

    private static long residentPages() throws IOException {
        try (var sizes = new FileInputStream("/proc/self/statm")) {
            return Long.parseLong(new String(sizes.readAllBytes()).split(" ")[1]);
        }
    }

    /** Nanoseconds per operation: the mean, so that collections count. */
    private double iteration() throws Throwable {
        long operations = 0, start = clock.getAsLong();
        long now = System.nanoTime(), end = now + iterationNanos;
        do {
            long batchStart = now;
            runBatch(batchSize);
            operations += batchSize;
            now = System.nanoTime();
            if (now - batchStart < BATCH_NANOS) batchSize *= 2;
        } while (now - end < 0);
        return (double) (clock.getAsLong() - start) / operations;
    }

    private void runBatch(int count) throws Throwable {
        for (int i = 0; i < count; i++) {
            long result = operation.run();
            if (result != checksum) throw new AssertionError("the checksum changed from " + checksum + " to " + result);
        }
    }
}
