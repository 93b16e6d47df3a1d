// The basic management beans, and the properties that describe the platform.
// options: -Xmx64m -Dcolour=blue
import java.lang.management.*;
import javax.management.ObjectName;

public class Management {
    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(bean -> bean.getCollectionCount())
            .sum();
    }

    public static void main(String[] arguments) throws Throwable {
        RuntimeMXBean runtime = ManagementFactory.getRuntimeMXBean();
        Check.show("runtime", runtime.getInputArguments().contains("-Dcolour=blue"), runtime.getUptime() >= 0,
            runtime.getStartTime() <= System.currentTimeMillis(), runtime.getPid() == ProcessHandle.current().pid(),
            runtime.getSpecVersion(), runtime.getSpecName());
        for (String name : "colour java.home java.version java.class.version os.arch file.encoding sun.java.command".split(" ")) {
            Check.show(name, System.getProperty(name));
        }

        MemoryUsage heap = ManagementFactory.getMemoryMXBean().getHeapMemoryUsage();
        long before = collections();
        System.gc();
        Check.show("memory", heap.getUsed() <= heap.getCommitted(), heap.getMax() <= 64 << 20, collections() > before,
            ManagementFactory.getMemoryPoolMXBeans().stream().anyMatch(pool -> pool.getType() == MemoryType.HEAP),
            ManagementFactory.getMemoryMXBean().getNonHeapMemoryUsage().getUsed() > 0);
        Check.show("others", ManagementFactory.getClassLoadingMXBean().getLoadedClassCount() > 100,
            ManagementFactory.getOperatingSystemMXBean().getAvailableProcessors() == Runtime.getRuntime()
            .availableProcessors());

        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        Object lock = new Object();
        synchronized (lock) {
            Thread blocked = Await.start(() -> { synchronized (lock) {} });
            Await.state(blocked, Thread.State.BLOCKED);
            ThreadInfo info = threads.getThreadInfo(blocked.getId(), 1);
            Check.show("threads", info.getThreadState(), info.getLockOwnerName(), info.getLockInfo().getClassName(),
                info.getStackTrace()[0].getClassName(), threads.getThreadCount() >= 2,
                threads.getCurrentThreadCpuTime() > 0);
        }
        Check.show("server", ManagementFactory.getPlatformMBeanServer()
            .getAttribute(new ObjectName("java.lang:type=Runtime"), "SpecVersion"));
    }
}
