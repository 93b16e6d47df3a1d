// The dump of all threads, with what virtual ones hold and wait for.
// release: 25
import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.concurrent.locks.LockSupport;

public class ThreadDumps {
    static final Object lock = new int[0];

    static void hold() {
        synchronized (lock) { while (true) LockSupport.park("reason"); }
    }

    public static void main(String[] arguments) throws Throwable {
        Await.state(Thread.ofVirtual().name("my holder").start(ThreadDumps::hold), Thread.State.WAITING);
        Await.state(Thread.ofVirtual().name("my virtual rival").start(ThreadDumps::hold), Thread.State.BLOCKED);
        Await.state(Thread.ofPlatform().daemon().name("my rival").start(ThreadDumps::hold), Thread.State.BLOCKED);
        Path file = Path.of("threads.txt").toAbsolutePath();
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
            .dumpThreads(file.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
        Files.readString(file).replaceAll("(?m)^#\\d+ | \\d+-\\S+Z$|@\\p{XDigit}+", "").replace("\n ", "").lines()
            .filter(line -> line.startsWith("\"my ")).sorted().forEach(System.out::println);
    }
}
