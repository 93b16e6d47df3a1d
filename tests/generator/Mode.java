import java.io.IOException;
import java.nio.file.*;
import java.util.*;
import java.util.stream.Stream;

/** The ways in which a batch is run. With `-Xbatch`, code is there in time, and a failure repeats. */
enum Mode {
    XINT("-Xint", "--cache=off"),
    DEFAULT("-Xbatch", "--cache=off"),
    XCOMP("-Xcomp", "--cache=read-only"),
    DEOPT("-Xbatch", "--stress=deopt,seed=1", "--cache=off"),
    THRESHOLDS("-Xbatch", "--stress=thresholds", "--cache=off"),
    /** The second of two runs with one cache. */
    CACHED("-Xbatch", "--cache=on");

    private static final List<String> COMMON = List.of("-Xmx128m", "-XX:CompileCommand=dontinline,*::opaque*");

    /** Without C2, it is quicker and has fewer faults of its own. */
    private static final List<String> HOTSPOT = List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC");

    private final List<String> options;

    Mode(String... options) {
        this.options = List.of(options);
    }

    static List<String> onHotSpot(Batch batch) throws IOException, InterruptedException {
        return batch.run(HOTSPOT, batch.folder, false);
    }

    List<String> command(String vm, String... more) {
        return Stream.of(List.of(vm), options, COMMON, List.of(more)).flatMap(List::stream).toList();
    }

    /** The first batch under `-Xcomp` fills `sharedCache` with the JDK's code, which would take most of the time. */
    List<String> run(Batch batch, String vm, Path sharedCache) throws IOException, InterruptedException {
        if (this == XCOMP) {
            synchronized (this) {
                List<String> filling = command(vm, "--cache=on", "--cache-fill");
                if (Files.notExists(sharedCache)) return batch.run(filling, sharedCache, true);
            }
        }
        if (this != CACHED) return batch.run(command(vm), sharedCache, true);
        Path cache = batch.folder.resolve("cache");
        List<String> cold = batch.run(command(vm, "--cache-fill"), cache, true);
        List<String> warm = batch.run(command(vm), cache, true);
        for (int i = 0; i < warm.size(); i++) {
            if (!warm.get(i).equals(cold.get(i))) warm.set(i, cold.get(i) + ", and then " + warm.get(i));
        }
        return warm;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
