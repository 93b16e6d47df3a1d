import java.lang.management.*;
import java.nio.file.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/** Parks many virtual threads, and reports the memory that they take and the nursery's pauses before and after. */
public class ParkedThreads {
    static volatile boolean isReleased;
    static Object garbage;

    /** The mean, in milliseconds, while this thread allocates. */
    static double nurseryPause() {
        GarbageCollectorMXBean nursery = ManagementFactory.getGarbageCollectorMXBeans().get(0);
        long count = nursery.getCollectionCount(), millis = nursery.getCollectionTime();
        for (int i = 0; i < 6_000_000; i++) garbage = new byte[1000];
        return (double) (nursery.getCollectionTime() - millis) / (nursery.getCollectionCount() - count);
    }

    static String status(String key) throws Exception {
        try (var lines = Files.lines(Path.of("/proc/self/status"))) {
            return Long.parseLong(lines.filter(line -> line.startsWith(key)).findFirst().orElseThrow().replaceAll("\\D", "")) / 1024 + " MB";
        }
    }

    public static void main(String[] arguments) throws Exception {
        Thread[] threads = new Thread[arguments.length > 0 ? Integer.parseInt(arguments[0]) : 1_000_000];
        var started = new CountDownLatch(threads.length);
        long start = System.nanoTime();
        for (int i = 0; i < threads.length; i++) {
            threads[i] = Thread.startVirtualThread(() -> {
                started.countDown();
                while (!isReleased) LockSupport.park();
            });
        }
        started.await();
        System.out.println("time to start them: " + (System.nanoTime() - start) / 1_000_000 + " ms");
        System.out.println("peak resident memory: " + status("VmHWM"));
        System.gc();
        System.out.println("live heap: " + (ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() >> 20) + " MB");
        System.out.printf("nursery pause with them: %.3f ms%n", nurseryPause());
        isReleased = true;
        for (Thread thread : threads) LockSupport.unpark(thread);
        for (Thread thread : threads) thread.join();
        java.util.Arrays.fill(threads, null);
        System.gc();
        System.out.printf("nursery pause without: %.3f ms%n", nurseryPause());
    }
}
