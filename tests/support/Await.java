import java.util.function.BooleanSupplier;

/** Waits for what other threads or the collector do. The harness's time limit ends a wait that never would. */
public final class Await {
    public static void until(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) Thread.sleep(1);
    }

    public static void state(Thread thread, Thread.State state) throws InterruptedException {
        until(() -> thread.getState() == state);
    }

    /** Collects until the condition holds, and says whether it ever did. */
    public static boolean collected(BooleanSupplier condition) throws InterruptedException {
        for (int attempt = 0; attempt < 50 && !condition.getAsBoolean(); attempt++) {
            System.gc();
            Thread.sleep(5 + 4 * attempt);
        }
        return condition.getAsBoolean();
    }

    /** Starts a thread that prints, and so fails the test, if the action throws. */
    public static Thread start(Check.Action action) {
        Thread thread = new Thread(() -> {
            try {
                action.run();
            } catch (Throwable thrown) {
                thrown.printStackTrace(System.out);
            }
        });
        thread.start();
        return thread;
    }

    /** Runs the step on several threads at once, giving each its number. */
    public static void inParallel(int count, Check.Step step) throws InterruptedException {
        Thread[] threads = new Thread[count];
        for (int i = 0; i < count; i++) {
            int number = i;
            threads[i] = start(() -> step.run(number));
        }
        for (Thread thread : threads) thread.join();
    }
}
