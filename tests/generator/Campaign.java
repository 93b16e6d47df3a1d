import java.io.IOException;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.*;

/** Generates methods from a range of seeds, and compares what they do in each mode with what they do on HotSpot. */
public final class Campaign {
    private static final String USAGE = """
            usage: Campaign GRAMMAR VM [--first=SEED] [--methods=COUNT] [--modes=LIST] [--jobs=COUNT] [--reduce=COUNT]
                            [--output=FOLDER]""";
    private static final int BATCH_SIZE = 100;

    private final Grammar grammar;
    private final String vm;
    private final List<Mode> modes;
    private final Path output, scratch = Files.createTempDirectory("campaign");
    private final AtomicInteger reductionsLeft, differences = new AtomicInteger();

    private Campaign(Grammar grammar, String vm, Map<String, String> options) throws IOException {
        this.grammar = grammar;
        this.vm = vm;
        modes = Stream.of(options.get("modes").toUpperCase(Locale.ROOT).split(",")).map(Mode::valueOf).toList();
        output = Path.of(options.get("output"));
        reductionsLeft = new AtomicInteger(Integer.parseInt(options.get("reduce")));
    }

    public static void main(String[] arguments) throws Exception {
        var options = new HashMap<>(Map.of(
                "first", "1", "methods", "20000", "reduce", "3", "output", "target/generated",
                "jobs", String.valueOf(Runtime.getRuntime().availableProcessors()),
                "modes", Stream.of(Mode.values()).map(Mode::toString).collect(Collectors.joining(","))));
        boolean isValid = arguments.length >= 2 && Stream.of(arguments).skip(2).map(option -> option.split("=", 2))
                .allMatch(it -> it.length == 2 && options.replace(it[0].replaceFirst("^--", ""), it[1]) != null);
        if (!isValid) {
            System.err.println(USAGE);
            System.exit(2);
        }
        String vm = Path.of(arguments[1]).toAbsolutePath().toString();
        var campaign = new Campaign(Grammar.read(Path.of(arguments[0])), vm, options);
        int methods = Integer.parseInt(options.get("methods"));
        campaign.run(Long.parseLong(options.get("first")), methods, Integer.parseInt(options.get("jobs")));
        int differences = campaign.differences.get();
        System.out.printf("%d methods in %s: %d differ from HotSpot%n", methods, campaign.modes, differences);
        System.exit(Math.min(differences, 1));
    }

    private void run(long first, int methods, int jobs) throws IOException, InterruptedException, ExecutionException {
        ExecutorService workers = Executors.newFixedThreadPool(jobs);
        try {
            var batches = new ArrayList<Future<?>>();
            for (long start = first, end = first + methods; start < end; start += BATCH_SIZE) {
                long[] seeds = LongStream.range(start, Math.min(end, start + BATCH_SIZE)).toArray();
                batches.add(workers.submit(() -> check(seeds)));
            }
            for (Future<?> batch : batches) System.err.println("checked up to seed " + batch.get());
        } finally {
            workers.shutdownNow();
            Batch.delete(scratch);
        }
    }

    /** Returns the last seed. */
    private long check(long[] seeds) throws IOException, InterruptedException {
        var sources = new LinkedHashMap<String, String>();
        for (long seed : seeds) sources.put("Seed" + seed, new Program(grammar, seed).source("Seed" + seed));
        try (var batch = new Batch(sources)) {
            if (!batch.errors.isEmpty()) throw new IllegalStateException("the grammar is wrong: " + batch.errors);
            List<String> expected = Mode.onHotSpot(batch);
            var reported = new BitSet();
            for (Mode mode : modes) {
                List<String> actual = run(mode, batch);
                for (int i = 0; i < seeds.length; i++) {
                    if (actual.get(i).equals(expected.get(i)) || reported.get(i)) continue;
                    reported.set(i);
                    report(new Program(grammar, seeds[i]), mode, expected.get(i), actual.get(i));
                }
            }
        }
        return seeds[seeds.length - 1];
    }

    private List<String> run(Mode mode, Batch batch) throws IOException, InterruptedException {
        return mode.run(batch, vm, scratch.resolve("cache"));
    }

    private List<String> failures(Mode mode, Batch batch) throws IOException, InterruptedException {
        List<String> expected = Mode.onHotSpot(batch), actual = run(mode, batch);
        var failing = IntStream.range(0, actual.size()).filter(i -> !actual.get(i).equals(expected.get(i)));
        return failing.mapToObj(batch.names::get).toList();
    }

    private void report(Program program, Mode mode, String expected, String actual)
            throws IOException, InterruptedException {
        differences.incrementAndGet();
        String name = "Seed" + program.seed;
        Path file = Files.createDirectories(output).resolve(name + ".java");
        Files.writeString(file, program.source(name));
        String beginning = actual.lines().limit(8).collect(Collectors.joining("\n"));
        String options = String.join(" ", mode.command(""));
        System.out.printf("%s, with%s: expected %s, got %s%n", file, options, expected, beginning);
        if (reductionsLeft.getAndDecrement() <= 0) return;
        boolean isReduced = Reducer.reduce(program, batch -> failures(mode, batch));
        Files.writeString(file, program.source(name));
        System.out.println(file + (isReduced ? " is reduced" : " fails only after the others of its batch"));
    }
}
