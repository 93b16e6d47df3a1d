// The management beans, their notifications and commands, and the properties that describe the platform.
// options: -Xmx64m -XX:+UseSerialGC -Dcolour=blue
import com.sun.management.*;
import java.io.*;
import java.lang.management.*;
import java.lang.management.ThreadMXBean;
import java.util.*;
import java.util.concurrent.*;
import javax.management.*;
import javax.management.openmbean.CompositeData;

public class Management {
    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(bean -> bean.getCollectionCount())
            .sum();
    }

    static MonitorInfo[] monitorsAtBottom(int depth, Object lock) {
        synchronized (lock) {
            return depth > 0 ? monitorsAtBottom(depth - 1, new int[0]) : ownMonitors();
        }
    }

    static synchronized MonitorInfo[] ownMonitors() {
        long[] id = {Thread.currentThread().getId()};
        return ManagementFactory.getThreadMXBean().getThreadInfo(id, true, false)[0].getLockedMonitors();
    }

    static void notifications() throws Exception {
        var received = new LinkedBlockingQueue<Notification>();
        NotificationListener listener = (notification, handback) -> received.add(notification);
        var collectors = ManagementFactory.getGarbageCollectorMXBeans();
        for (var collector : collectors) ((NotificationEmitter) collector).addNotificationListener(listener, null, null);
        System.gc();
        GarbageCollectionNotificationInfo info;
        do {
            info = GarbageCollectionNotificationInfo.from((CompositeData) received.take().getUserData());
        } while (!info.getGcAction().contains("major") || !info.getGcCause().equals("System.gc()"));
        Check.show("collection", info.getGcName(), info.getGcAction(), info.getGcInfo().getDuration() >= 0,
            info.getGcInfo().getMemoryUsageAfterGc().get("Tenured Gen").getUsed() > 0);
        for (var collector : collectors) ((NotificationEmitter) collector).removeNotificationListener(listener);

        var crossed = new ConcurrentSkipListSet<String>();
        ((NotificationEmitter) ManagementFactory.getMemoryMXBean()).addNotificationListener((notification, handback) ->
            crossed.add(notification.getType()), null, null);
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (!pool.getName().equals("Tenured Gen")) continue;
            pool.setUsageThreshold(1);
            pool.setCollectionUsageThreshold(1);
            Await.collected(() -> crossed.size() == 2);
            Check.show("thresholds", crossed, pool.getUsageThresholdCount(), pool.getCollectionUsageThresholdCount() > 0);
        }
    }

    static void diagnostics() throws Exception {
        var bean = ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class);
        bean.setVMOption("HeapDumpPath", "dumps");
        bean.setVMOption("HeapDumpOnOutOfMemoryError", "true");
        for (String flag : List.of("HeapDumpPath", "HeapDumpOnOutOfMemoryError", "MaxHeapSize")) {
            Check.show(flag, bean.getVMOption(flag));
        }
        Check.fails("read-only", () -> bean.setVMOption("MaxHeapSize", "1"));
        bean.dumpHeap("heap.hprof", true);
        Check.show("dump", new String(new FileInputStream("heap.hprof").readNBytes(18)));
        Check.explain("again", () -> { bean.dumpHeap("heap.hprof", true); return "overwritten"; });

        var name = new ObjectName("com.sun.management:type=DiagnosticCommand");
        String[] signature = {String[].class.getName()};
        for (String[] call : new String[][] {{"threadPrint", "-l", "Management.diagnostics"},
                {"gcClassHistogram", "-all", "java.lang.String"}, {"help", "GC.run", "Impact"}}) {
            Object[] values = {new String[] {call[1]}};
            String text = (String) ManagementFactory.getPlatformMBeanServer().invoke(name, call[0], values, signature);
            Check.show(call[0], text.contains(call[2]));
        }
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
        for (MonitorInfo monitor : monitorsAtBottom(1, new Object())) {
            Check.show("monitor", monitor.getClassName(), monitor.getLockedStackFrame());
        }
        notifications();
        diagnostics();
        Check.show("server", ManagementFactory.getPlatformMBeanServer()
            .getAttribute(new ObjectName("java.lang:type=Runtime"), "SpecVersion"));
    }
}
