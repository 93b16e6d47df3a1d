import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** Follows the resident memory of a long run, and fails the run if its last third needs more than the one before. */
public final class Memory {
    private static final double TOLERANCE = 1.1;

    /** Its size follows the timing of pauses, so it may double at any point of a run. Nothing that leaks stays in it. */
    private final MemoryPoolMXBean eden = ManagementFactory.getMemoryPoolMXBeans().stream()
            .filter(pool -> pool.getName().contains("Eden")).findFirst().orElseThrow();
    private final List<Long> mebibytes = new ArrayList<>();
    private long largestEden;

    public void sample() throws IOException {
        long resident = Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]) * 4096;
        long edenSize = eden.getUsage().getCommitted();
        mebibytes.add((resident - edenSize) >> 20);
        largestEden = Math.max(largestEden, edenSize);
    }

    /** Memory rises and falls with each marking, and higher while freeing waits for a long compilation. */
    private long medianOf(int third) {
        var part = new ArrayList<>(mebibytes.subList(mebibytes.size() * third / 3, mebibytes.size() * (third + 1) / 3));
        Collections.sort(part);
        return part.isEmpty() ? 0 : part.get(part.size() / 2);
    }

    public void judge(String name) {
        boolean isFlat = medianOf(2) <= medianOf(1) * TOLERANCE;
        System.out.printf("%s: median RSS less eden by thirds %d, %d and %d MiB, peak %d; eden up to %d; "
                        + "%d classes unloaded in %.1f s: %s%n",
                name, medianOf(0), medianOf(1), medianOf(2), Collections.max(mebibytes), largestEden >> 20,
                ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount(),
                ManagementFactory.getRuntimeMXBean().getUptime() / 1000.0, isFlat ? "flat" : "GROWING");
        System.exit(isFlat ? 0 : 1);
    }
}
