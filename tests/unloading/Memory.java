import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;

/** Follows the resident memory of a long run, and fails the run if its last third needs more than the one before. */
public final class Memory {
    private static final double TOLERANCE = 1.1;

    private final int steps;
    private final long[] peaks = new long[3];

    public Memory(int steps) {
        this.steps = steps;
    }

    public void sample(int step) throws IOException {
        long mebibytes = Long.parseLong(Files.readString(Path.of("/proc/self/statm")).split(" ")[1]) * 4096 >> 20;
        int third = step * 3 / steps;
        peaks[third] = Math.max(peaks[third], mebibytes);
    }

    public void judge(String name) {
        boolean isFlat = peaks[2] <= peaks[1] * TOLERANCE;
        System.out.printf("%s: peak RSS by thirds %d, %d and %d MiB; %d classes unloaded in %.1f s: %s%n", name,
                peaks[0], peaks[1], peaks[2], ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount(),
                ManagementFactory.getRuntimeMXBean().getUptime() / 1000.0, isFlat ? "flat" : "GROWING");
        System.exit(isFlat ? 0 : 1);
    }
}
